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


class Recovery(Enum):
    WAIT = auto()
    COMPACT = auto()
    DROP_THINKING = auto()
    DROP_IMAGES = auto()
    OTHER_MODEL = auto()
    # Nothing that the agent can do: the user must fix something.
    NONE = auto()


class ModelError(ClawsError):
    """A request failed for a reason outside claws."""

    def __init__(
        self, recovery: Recovery, message: str, retry_after: float | None = None, *, shared: bool = False
    ) -> None:
        super().__init__(message)
        self.recovery = recovery
        self.retry_after = retry_after
        # The provider itself asked for less traffic, so the whole team should wait.
        self.shared = shared
        # The provider does not have the model, or named it in its refusal.
        self.blames_model = recovery is Recovery.OTHER_MODEL


_TOO_LONG = re.compile(r"too long|too large|exceed_context|context[ _](window|length|size|limit)|too many tokens", re.I)
_OUT_OF_MONEY = re.compile(r"spend_limit|credit balance|billing_error|usage limits", re.I)
_TEMPORARY_CAUSES = {"overloaded_error": "the API is overloaded", "rate_limit_error": "rate limited"}


def garbled_reply() -> ModelError:
    """Returns the `ModelError` for a stream that does not follow the API's format."""
    return ModelError(Recovery.WAIT, "the API's reply was garbled")


def classify(error: Exception, model: str, *, in_stream: bool) -> ModelError:
    """Returns the `ModelError` for an exception from the SDK. `in_stream` says whether the reply had begun."""
    if isinstance(error, anthropic.APIStatusError):
        failure = _from_status(error, model)
        failure.blames_model |= model in error.message
        return failure
    if isinstance(error, anthropic.APITimeoutError):
        return ModelError(Recovery.WAIT, "the API timed out")
    if isinstance(error, anthropic.APIConnectionError) or type(error).__module__.startswith(("httpx", "httpcore")):
        return ModelError(Recovery.WAIT, "the connection to the API failed")
    if isinstance(error, TypeError) and "authentication" in str(error).lower():
        return ModelError(Recovery.NONE, CREDENTIALS_HELP)
    is_unreadable = in_stream and isinstance(error, ValueError | LookupError | AttributeError | TypeError)
    if is_unreadable or isinstance(error, anthropic.APIResponseValidationError):
        return garbled_reply()
    return ModelError(Recovery.NONE, one_line(describe(error), 300))


def _from_status(error: anthropic.APIStatusError, model: str) -> ModelError:
    status = error.status_code
    said = one_line(str(error.api_message or error.message), 300).rstrip(".") + "."
    clues = f"{error.error_code} {error.type} {said}"
    if status == 402 or _OUT_OF_MONEY.search(clues):
        return ModelError(Recovery.NONE, f"The account's spend limit is reached, and waiting will not help: {said}")
    # An error in mid-stream comes with the status 200 of the stream that it broke.
    in_stream = status == 200 and error.type not in (
        "invalid_request_error",
        "authentication_error",
        "permission_error",
    )
    if in_stream or status in (408, 409, 429) or (status >= 500 and status != 501):
        cause = _TEMPORARY_CAUSES.get(str(error.type)) or {429: "rate limited"}.get(status)
        return ModelError(
            Recovery.WAIT, cause or f"API error {status}", _retry_after(error.response.headers), shared=bool(cause)
        )
    if status in (401, 403):
        return ModelError(Recovery.NONE, f"The API refused the key ({status}): {said}")
    if status == 404:
        return ModelError(Recovery.OTHER_MODEL, f"The API has no model '{model}' (404): {said}")
    message = f"The API refused the request ({status}): {said}"
    if "signature" in said.lower() or ("thinking" in said and "block" in said):
        return ModelError(Recovery.DROP_THINKING, message)
    if "image" in said.lower():
        return ModelError(Recovery.DROP_IMAGES, message)
    return ModelError(Recovery.COMPACT if status == 413 or _TOO_LONG.search(clues) else Recovery.NONE, message)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for header, scale in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            seconds = float(headers[header]) * scale
            if 0 <= seconds < float("inf"):
                return seconds
    date = email.utils.parsedate_tz(headers.get("retry-after", ""))
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else None
