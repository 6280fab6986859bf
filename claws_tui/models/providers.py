"""Making the SDK's client."""

import functools
import os
import ssl
from typing import Any

import anthropic
import httpx2

from claws_tui.errors import ClawsError

# The API sends pings while a model thinks, so a stream that is silent for this long is dead.
TIMEOUT = httpx2.Timeout(300, connect=15)


@functools.cache
def trust_store() -> ssl.SSLContext:
    """Loading it takes tens of milliseconds and a megabyte, so the fork server does it once for all."""
    return httpx2.create_ssl_context()


def make_client(
    provider: str, agent_header: str, key_variable: str | None = None, **http: Any
) -> anthropic.AsyncAnthropic:
    """The SDK's retries are off: the agent's own can be seen, shared and interrupted."""
    if provider != "anthropic":
        raise ClawsError(f"The provider '{provider}' is not supported.")
    own_key = os.environ.get(key_variable) if key_variable else None
    return anthropic.AsyncAnthropic(
        api_key=own_key or None,
        max_retries=0,
        timeout=TIMEOUT,
        default_headers={"X-Claws-Agent": agent_header},
        http_client=anthropic.DefaultAsyncHttpxClient(verify=trust_store(), **http),
    )
