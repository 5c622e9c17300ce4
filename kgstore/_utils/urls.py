"""Parses endpoint URLs, and redacts their secrets for display and storage.

`urllib.parse` is unsuitable, because users enter unescaped passwords and omit the scheme.
"""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

MASK = "***"

_HTTP = re.compile(r"https?://", re.IGNORECASE)
# A URL that was normalised as a path has one slash after its scheme, and may have a directory prefix.
_SCHEME = re.compile(r"[^:?#]*?(?:://|\b(?:https?|ftps?)://?)", re.IGNORECASE)
_HOST = r"(?:\[[\da-fA-F:.]+\]|[^\s:/?#@\[]+)"
_HOST_AND_PORT = re.compile(rf"{_HOST}(?::\d*)?(?=[/?#]|$)")
_UNAMBIGUOUS_HOST = re.compile(r"(?:localhost|\[[\da-fA-F:.]+\]|[\w-]+(?:\.[\w-]+)+)(?::\d+)?(?=[/?#]|$)")
_USER = re.compile(r"(?:[^/?#@]*@)*[^/?#@:]*(?::[^@]*(?:@[^/?#@]*)*)?@")
_AFTER_USER = re.compile(r"(?P<host>[^/?#]*)(?P<path>[^?#]*)\??(?P<query>[^#]*)#?(?P<fragment>.*)", re.DOTALL)
_START_WITHOUT_SCHEME = re.compile(
    r"""  [^/]*:.*@                                                      # user:password@
        | [^/]+@[^/]+\.[^/]+/                                            # token@example.org/
        | (?:localhost|[\w.-]+:\d+|[\w.-]+\.[a-z]{2,}|[\d.]{7,})(?:/.|\#)  # example.org/path
        | [^/]*\?                                                        # sparql?key
    """,
    re.VERBOSE | re.DOTALL,
)
_SCHEME_AT_START = re.compile(r"[a-z][\w+.-]*:/", re.IGNORECASE)
_SECRET_WITHOUT_SCHEME = re.compile(r"(?!mailto:)[\w.-]+(:\S*@|[:/]\S*\?)\S+")
_USER_IN_TEXT = re.compile(r"://[^\s/?#<>]*@")
_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_PUBLIC_PARAMETER = re.compile(r"(?:default|named)-graph-uri=.*|(?:infer|includeInferred)=(?:true|false)|")

# The masking rule, which docs/endpoints.md states: a name is shown only if it is short or a standard word.
_SHORT_NAME = re.compile(r"[\w.-]{1,7}", re.ASCII)
_SERVICE_WORD = re.compile(
    r"sparql|sparql-auth|query|endpoint|repositories|namespace|datasets|services|blazegraph|rdf4j-server",
    re.IGNORECASE,
)
_KEY_LABEL = re.compile(r"(?:(?:api|access)[-_]?)?(?:keys?|tokens?|secret)|auth|password", re.IGNORECASE)


@dataclass(frozen=True)
class Url:
    """The undecoded components of a URL. `scheme` includes its slashes, and `user` any `:password`."""

    scheme: str
    user: str
    host: str
    path: str
    parameters: list[str]
    fragment: str
    is_ambiguous: bool
    """Whether a later `@` could be the end of a password, as in `ann:12/34@host`."""


def is_url(location: Any) -> bool:
    return isinstance(location, str) and bool(_HTTP.match(location))


def parse(url: str) -> Url:
    """Split `url` into its components. Accepts any string and never raises."""
    scheme = match[0] if (match := _SCHEME.match(url)) else ""
    remainder = url.removeprefix(scheme)
    user = ""
    if not _HOST_AND_PORT.match(remainder) and (match := _USER.match(remainder)):
        user = match[0].removesuffix("@")
        remainder = remainder[match.end() :]
    parts = _AFTER_USER.fullmatch(remainder)
    assert parts  # every part is optional
    host, path, query, fragment = parts.groups()
    if _UNAMBIGUOUS_HOST.match(host):  # an @ at a segment's start or in a value is legitimate
        has_unescaped_at = "@" in path.replace("/@", "/") + re.sub(r"=[^&]*", "", query) + fragment
    else:
        has_unescaped_at = "@" in remainder
    is_ambiguous = has_unescaped_at and (":" in user + host or not _UNAMBIGUOUS_HOST.match(host))
    return Url(scheme, user, host, path, query.split("&") if query else [], fragment, is_ambiguous)


def redact_url(location: Any) -> str:
    """Redact the URL or path `location` for display or storage.

    User, password and fragment are omitted, and parameter values become `***`. So does the path, except for
    standard words, from the first segment that is longer than 7 characters or follows a label such as `key`.
    The path of a file is unchanged.
    """
    text = str(location)
    if "://" not in text and os.path.lexists(text):
        return text
    directory, address = _split_directory(text)
    if not address:
        return text
    url = parse(address)
    start = directory + re.sub(":/$", "://", url.scheme)
    if url.is_ambiguous or (url.host and not _HOST_AND_PORT.fullmatch(url.host)):
        return start + MASK
    query = "&".join(map(_mask_parameter, url.parameters))
    path = "/".join(_mask_segments(url.path.split("/")))
    return start + url.host + path + (f"?{query}" if query else "")


def redact_iri(iri: str) -> str:
    """Redact `iri` if it has the form of an endpoint URL; otherwise return it unchanged."""
    return redact_url(iri) if _has_endpoint_form(iri) else iri


def _has_endpoint_form(iri: str) -> bool:
    """Whether `iri` has credentials, parameters, or a path segment such as `sparql` or `key`."""
    url = parse(iri)
    has_standard_word = any(map(_is_standard_word, url.path.split("/")))
    return bool(url.user or url.is_ambiguous or url.parameters or "=" in url.fragment or has_standard_word)


def redact_message(message: str, arguments: Iterable[str]) -> str:
    """Remove every URL's credentials from `message`, and apply `redact_iri` to the URLs in `arguments`.

    Other URLs keep their paths and parameters, since they are IRIs of the data.
    """
    for url in sorted(filter(None, map(_extract_url, arguments)), key=len, reverse=True):
        if (masked := redact_iri(url)) != url:
            for form in (url, repr(url)[1:-1], os.path.normpath(url)):
                message = message.replace(form, masked)
    return _USER_IN_TEXT.sub("://", message)


def _extract_url(argument: str) -> str:
    """Return the URL in an `argument` such as `--graph=URL`, or "". IRIs inside a query do not count."""
    value = re.sub(r"^[\w.-]+=", "", argument)
    if _SCHEME_AT_START.match(value):
        return value
    return value if _SECRET_WITHOUT_SCHEME.fullmatch(value) else ""


def is_masked(location: Any) -> bool:
    """Whether `location` is a URL in which `redact_url` has masked a component."""
    if not is_url(location):
        return False
    url = parse(location)
    return any(MASK in part for part in (url.host, url.path, *url.parameters))


def find_secrets(url: str) -> list[str]:
    """Return the path segments and parameters that `redact_url` masks, to strip from server messages."""
    parts = parse(url)
    segments = parts.path.split("/")
    secrets = [
        original
        for original, masked in zip(segments, _mask_segments(segments), strict=True)
        if original != masked
    ]
    for parameter in parts.parameters:
        if (masked := _mask_parameter(parameter)) != parameter:
            secrets += [parameter, parameter.removeprefix(masked.removesuffix(MASK))]
    return secrets


def _split_directory(text: str) -> tuple[str, str]:
    """Split `text` into a directory prefix and a URL with optional scheme; the URL is "" for a path."""
    if _SCHEME.match(text):
        return "", text
    start = drive.end() if (drive := _DRIVE.match(text)) else 0
    for segment in text[start:].split("/"):
        is_directory = os.path.isdir(text[:start] + segment)  # noqa: PTH112 (Path raises on a long name)
        if not is_directory and _START_WITHOUT_SCHEME.match(text, start):
            return text[:start], text[start:]
        start += len(segment) + 1
    return text, ""


def _mask_parameter(parameter: str) -> str:
    """Any value could be a key, and so could a name without a value."""
    if _PUBLIC_PARAMETER.fullmatch(parameter):
        return parameter
    name, _, value = parameter.partition("=")
    is_name_public = _SHORT_NAME.fullmatch(name) or _is_standard_word(name)
    return f"{name}={MASK}" if value.strip("=") and is_name_public else MASK


def _mask_segments(segments: list[str]) -> list[str]:
    """A key can contain slashes, so masking continues after the first masked segment."""
    masked = []
    is_masking = False
    for segment in segments:
        if not segment or _is_standard_word(segment):
            masked.append(segment)
            is_masking = is_masking or bool(_KEY_LABEL.fullmatch(segment))
        else:
            is_masking = is_masking or not _SHORT_NAME.fullmatch(segment)
            masked.append(MASK if is_masking else segment)
    return masked


def _is_standard_word(name: str) -> bool:
    return bool(_SERVICE_WORD.fullmatch(name) or _KEY_LABEL.fullmatch(name))
