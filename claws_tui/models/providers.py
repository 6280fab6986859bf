"""Making the SDK's client for a provider, and naming a model as that provider does."""

import functools
import importlib.util
import os
import ssl
from typing import Any

import anthropic
import httpx2

from claws_tui.config.models import FAMILIES, resolve_alias
from claws_tui.errors import ClawsError

Sdk = anthropic.AsyncAnthropic | anthropic.AsyncAnthropicBedrock | anthropic.AsyncAnthropicVertex

# The API sends pings while a model thinks, so a stream that is silent for this long is dead.
TIMEOUT = httpx2.Timeout(300, connect=15)


@functools.cache
def trust_store() -> ssl.SSLContext:
    """Returns the TLS context. It takes tens of milliseconds and a megabyte, so it is loaded before the fork."""
    return httpx2.create_ssl_context()


def model_id(provider: str, name: str) -> str:
    """Returns the provider's id for a model. ANTHROPIC_DEFAULT_SONNET_MODEL and its like override an alias."""
    if name in FAMILIES and (chosen := os.environ.get(f"ANTHROPIC_DEFAULT_{name.upper()}_MODEL")):
        return chosen
    full = resolve_alias(name)
    return f"global.anthropic.{full}" if provider == "bedrock" and full.startswith("claude-") else full


def make_client(provider: str, agent_header: str, key_variable: str | None = None, **http: Any) -> Sdk:
    """Returns the SDK's client. Its retries are off: the agent's own can be seen, shared and interrupted."""
    own_key = (os.environ.get(key_variable) if key_variable else None) or None
    common: dict[str, Any] = {
        "max_retries": 0,
        "timeout": TIMEOUT,
        "default_headers": {"X-Claws-Agent": agent_header},
        "http_client": anthropic.DefaultAsyncHttpxClient(verify=trust_store(), **http),
    }
    if provider == "bedrock":
        _require_extra("bedrock", "botocore")
        try:
            return anthropic.AsyncAnthropicBedrock(api_key=own_key, **common)
        except ValueError as error:
            raise ClawsError("Bedrock needs a region. Set AWS_REGION, or give your AWS profile one.") from error
    if provider == "vertex":
        if not os.environ.get("CLOUD_ML_REGION"):
            raise ClawsError("Vertex needs a region. Set CLOUD_ML_REGION (such as global).")
        if not (project := os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")):
            raise ClawsError("Vertex needs a project. Set ANTHROPIC_VERTEX_PROJECT_ID.")
        if own_key is None:
            _require_extra("vertex", "google.auth")
        return anthropic.AsyncAnthropicVertex(project_id=project, access_token=own_key, **common)
    return anthropic.AsyncAnthropic(api_key=own_key, **common)


def _require_extra(extra: str, module: str) -> None:
    try:
        found = importlib.util.find_spec(module)
    except ImportError:
        found = None
    if found is None:
        raise ClawsError(f"The provider {extra} needs more packages. Install claws with its extra: claws-tui[{extra}].")
