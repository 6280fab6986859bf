"""Removes what looks like a credential from text."""

import re

_SECRETS = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|\b(?:sk|pk|rk)[-_][\w-]{16,}|\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|npm_|hf_|AIza)[\w-]{16,}"
    r"|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    re.DOTALL,
)
_LABELLED_SECRETS = re.compile(
    r"(\b(?:Bearer|Basic)\s+(?=\S{12})|(?:key|token|secret|passw(?:or)?d)\\?[\"']?\s*[:=]\s*\\?[\"']?|://[^\s/:@]+:(?=\S+@))"
    r"[^\s\"'\\,;@]{6,}",
    re.IGNORECASE,
)


def without_secrets(text: str) -> str:
    """Replaces keys of a well-known shape, and values that are labelled as a key, token or password."""
    return _LABELLED_SECRETS.sub(r"\1[redacted]", _SECRETS.sub("[redacted]", text))
