"""What went wrong with a request, in terms of what to do about it."""

import contextlib
import email.utils
import re
import time
from collections.abc import Mapping
from enum import Enum, auto

import anthropic

from claws_tui.config.models import CREDENTIALS_HELP
from claws_tui.errors import ClawsError, describe
from claws_tui.text import one_line


class Remedy(Enum):
    WAIT = auto()
    COMPACT = auto()
    DROP_THINKING = auto()
    DROP_IMAGES = auto()
    OTHER_MODEL = auto()
    # Nothing that the agent can do: the user must fix something.
    NONE = auto()


class Fault(ClawsError):
    """A request failed for a reason outside claws."""

    def __init__(self, remedy: Remedy, message: str, retry_after: float | None = None, *, shared: bool = False) -> None:
        super().__init__(message)
        self.remedy = remedy
        self.retry_after = retry_after
        # The provider itself asked for less traffic, so the whole team should wait.
        self.shared = shared
        # The provider does not have the model, or named it in its refusal.
        self.blames_model = remedy is Remedy.OTHER_MODEL


_TOO_LONG = re.compile(r"too long|too large|exceed_context|context[ _](window|length|size|limit)|too many tokens", re.I)
_OUT_OF_MONEY = re.compile(r"spend_limit|credit balance|billing_error|usage limits", re.I)
_TEMPORARY_CAUSES = {"overloaded_error": "the API is overloaded", "rate_limit_error": "rate limited"}


def garbled_reply() -> Fault:
    """Returns the fault for a stream that does not follow the API's format."""
    return Fault(Remedy.WAIT, "the API's reply was garbled")


def classify(error: Exception, model: str, *, in_stream: bool) -> Fault:
    """Returns the fault for an exception from the SDK. `in_stream` says whether the reply had begun."""
    if isinstance(error, anthropic.APIStatusError):
        fault = _from_status(error, model)
        fault.blames_model |= model in error.message
        return fault
    if isinstance(error, anthropic.APITimeoutError):
        return Fault(Remedy.WAIT, "the API timed out")
    if isinstance(error, anthropic.APIConnectionError) or type(error).__module__.startswith(("httpx", "httpcore")):
        return Fault(Remedy.WAIT, "the connection to the API failed")
    if isinstance(error, TypeError) and "authentication" in str(error).lower():
        return Fault(Remedy.NONE, CREDENTIALS_HELP)
    is_unreadable = in_stream and isinstance(error, ValueError | LookupError | AttributeError | TypeError)
    if is_unreadable or isinstance(error, anthropic.APIResponseValidationError):
        return garbled_reply()
    return Fault(Remedy.NONE, one_line(describe(error), 300))


def _from_status(error: anthropic.APIStatusError, model: str) -> Fault:
    status = error.status_code
    said = one_line(str(error.api_message or error.message), 300).rstrip(".") + "."
    clues = f"{error.error_code} {error.type} {said}"
    if status == 402 or _OUT_OF_MONEY.search(clues):
        return Fault(Remedy.NONE, f"The account's spend limit is reached, and waiting will not help: {said}")
    # An error in mid-stream comes with the status 200 of the stream that it broke.
    in_stream = status == 200 and error.type not in (
        "invalid_request_error",
        "authentication_error",
        "permission_error",
    )
    if in_stream or status in (408, 409, 429) or (status >= 500 and status != 501):
        cause = _TEMPORARY_CAUSES.get(str(error.type)) or {429: "rate limited"}.get(status)
        return Fault(
            Remedy.WAIT, cause or f"API error {status}", _retry_after(error.response.headers), shared=bool(cause)
        )
    if status in (401, 403):
        return Fault(Remedy.NONE, f"The API refused the key ({status}): {said}")
    if status == 404:
        return Fault(Remedy.OTHER_MODEL, f"The API has no model '{model}' (404): {said}")
    message = f"The API refused the request ({status}): {said}"
    if "signature" in said.lower() or ("thinking" in said and "block" in said):
        return Fault(Remedy.DROP_THINKING, message)
    if "image" in said.lower():
        return Fault(Remedy.DROP_IMAGES, message)
    return Fault(Remedy.COMPACT if status == 413 or _TOO_LONG.search(clues) else Remedy.NONE, message)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            seconds = float(headers[header]) * scale
            if 0 <= seconds < float("inf"):
                return seconds
    date = email.utils.parsedate_tz(headers.get("retry-after", ""))
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else None
