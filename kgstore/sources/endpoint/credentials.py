"""Resolves the credentials that are sent to an endpoint. `.netrc` is never read."""

import base64
import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from kgstore.errors import UsageError

_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Credentials:
    user: str = ""
    password: str = field(default="", repr=False)
    token: str = field(default="", repr=False)

    @property
    def basic(self) -> str:
        """The user and password, encoded for a Basic header."""
        return base64.b64encode(os.fsencode(f"{self.user}:{self.password}")).decode() if self.user else ""


def can_use_environment(url: str, trusted: bool) -> bool:
    """Return whether `url` has the origin `KGSTORE_ORIGIN` or, if that is unset, is `trusted`."""
    if allowed_origin := os.environ.get("KGSTORE_ORIGIN", "").strip():
        return _parse_origin(allowed_origin) == _parse_origin(url)
    return trusted


def resolve_credentials(url: str, user_in_url: str, trusted: bool) -> Credentials:
    """Return the credentials from `user_in_url` (`user:password`), or else from the environment."""
    environment = os.environ if can_use_environment(url, trusted) else {}
    user, password, token = (environment.get(f"KGSTORE_{name}", "") for name in ("USER", "PASSWORD", "TOKEN"))
    if user_in_url:
        url_user, _, url_password = user_in_url.partition(":")
        return Credentials(unquote(url_user), unquote(url_password) or password)
    token = token.strip().removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]*", token):
        raise UsageError("KGSTORE_TOKEN must contain only printable ASCII characters, without spaces.")
    return Credentials(user, password, token)


def format_credentials_hint(url: str, trusted: bool) -> str:
    hint = "Set KGSTORE_USER and KGSTORE_PASSWORD, or KGSTORE_TOKEN."
    if can_use_environment(url, trusted):
        return hint
    parts = urlsplit(url)
    reason = "They are sent only to KGSTORE_ORIGIN" if trusted else "An experiment file's URL is untrusted"
    return f"{hint} {reason}: if you trust this server, set KGSTORE_ORIGIN={parts.scheme}://{parts.netloc}."


def _parse_origin(url: str) -> tuple[str, str | None, int | None]:
    try:
        parts = urlsplit(url)
        if parts.scheme in _DEFAULT_PORTS:
            return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS[parts.scheme]
    except ValueError:
        pass
    raise UsageError("KGSTORE_ORIGIN must be a scheme and a host, such as https://kg.example.org.")
