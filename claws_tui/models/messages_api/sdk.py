"""Making the Anthropic SDK's client for a provider, and opening a stream with it."""

import importlib.util
import json
import os
from typing import Any

import anthropic

from claws_tui.config.providers import Api, Provider
from claws_tui.errors import ClawsError
from claws_tui.models.http import make_http_client, unsent_headers
from claws_tui.state.atomic_io import Json

Sdk = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex
# With `object`, the SDK hands on each event's JSON, and builds no pydantic model of it.
_JsonStream = anthropic.AsyncStream[object]

# The API sends pings while a model thinks, so a stream that is silent for this long is dead.
SILENT_SECONDS = 300


def make_sdk(provider: Provider, agent_header: str, own_key: str | None) -> Sdk:
    """Returns the SDK's client. Its retries are off: the agent's own can be seen, shared and interrupted."""
    http = make_http_client(anthropic.DefaultAsyncHttpxClient, SILENT_SECONDS)
    headers: dict[str, Any] = {"X-Claws-Agent": agent_header}
    common: dict[str, Any] = {
        "max_retries": 0,
        "timeout": http.timeout,
        "default_headers": headers,
        "http_client": http,
    }
    if not provider.is_built_in:
        headers |= dict.fromkeys(unsent_headers("ANTHROPIC_CUSTOM_HEADERS"), anthropic.omit)
        # With no key at all, the SDK would send Anthropic's.
        return anthropic.AsyncAnthropic(api_key=own_key or "none", base_url=provider.url, **common)
    if provider.api is Api.BEDROCK:
        _require_extra("bedrock", "botocore")
        try:
            return anthropic.AsyncAnthropicBedrock(api_key=own_key, **common)
        except ValueError as error:
            raise ClawsError("Bedrock needs a region. Set AWS_REGION, or give your AWS profile one.") from error
    if provider.api is Api.VERTEX:
        if not os.environ.get("CLOUD_ML_REGION"):
            raise ClawsError("Vertex needs a region. Set CLOUD_ML_REGION (such as global).")
        if not (project := os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")):
            raise ClawsError("Vertex needs a project. Set ANTHROPIC_VERTEX_PROJECT_ID.")
        if own_key is None:
            _require_extra("vertex", "google.auth")
        return anthropic.AsyncAnthropicVertex(project_id=project, access_token=own_key, **common)
    # The SDK knows best what to do with the usual variables, and with a profile.
    return anthropic.AsyncAnthropic(api_key=None if own_key == provider.key() else own_key, **common)


async def open_stream(sdk: Sdk, body: Json) -> anthropic.AsyncStream[Any]:
    if not isinstance(sdk, anthropic.AsyncAnthropic):
        # The clouds' clients rewrite the body.
        return await sdk.messages.create(**body, stream=True)
    # `messages.create` would first copy the whole conversation, which in a long one costs more than all else.
    content = json.dumps(body | {"stream": True}, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return await sdk.post("/v1/messages", content=content.encode(), cast_to=object, stream=True, stream_cls=_JsonStream)


def as_json(event: Any) -> Json:
    """Returns an event of a stream as the server sent it. The clouds' clients have made a model of it."""
    plain: Json = event if isinstance(event, dict) else event.to_dict(warnings=False)
    return plain


def _require_extra(extra: str, module: str) -> None:
    try:
        found = importlib.util.find_spec(module)
    except ImportError:
        found = None
    if found is None:
        raise ClawsError(f"The provider {extra} needs more packages. Install claws with its extra: claws-tui[{extra}].")
