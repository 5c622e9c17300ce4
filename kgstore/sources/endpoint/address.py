"""Validates an endpoint's URL, and splits it into the request URL, the redacted URL and its secrets."""

from dataclasses import dataclass, field
from urllib.parse import quote, unquote, unquote_plus, urlsplit

import requests

from kgstore._utils import urls
from kgstore.errors import UsageError

_MIN_SECRET_LENGTH = 4  # masking a shorter value, such as 1, would corrupt messages


@dataclass(frozen=True)
class Address:
    """`redacted_url` is safe to print and store. `graphs` are the URL's values of `default-graph-uri`."""

    redacted_url: str
    graphs: list[str]
    request_url: str = field(repr=False)
    parameter_names: set[str] = field(repr=False)
    user: str = field(repr=False)
    secrets: list[str] = field(repr=False)


def parse_address(raw_url: str) -> Address:
    url = urls.parse(raw_url)
    redacted_url = urls.redact_url(raw_url)
    if url.is_ambiguous:
        raise UsageError(
            "The host of the endpoint's URL is ambiguous. In a password, write / as %2F, "
            "? as %3F and # as %23, or set KGSTORE_USER and KGSTORE_PASSWORD. After the host, write @ as %40."
        )
    if urls.is_masked(raw_url):
        raise UsageError(f"{redacted_url} has {urls.MASK} in place of a possible secret. Pass the full URL.")
    graphs = []
    request_parameters = []
    for parameter in url.parameters:
        name, _, value = parameter.partition("=")
        if name == "default-graph-uri":  # left in the URL, it would hide the named graphs from every query
            graphs.append(unquote_plus(value))
        else:
            request_parameters.append(parameter)
    parameter_names = {unquote_plus(parameter.partition("=")[0]) for parameter in request_parameters}
    if parameter_names & {"query", "update"}:
        raise UsageError(f"{redacted_url} holds a query or an update. Pass the endpoint's URL without it.")
    query_string = "?" + "&".join(request_parameters) if request_parameters else ""
    request_url = _validate_url(url.scheme + url.host + url.path + query_string)
    encodings = (str, quote, unquote, requests.utils.requote_uri)
    secrets = [
        encode(secret)
        for secret in urls.find_secrets(raw_url)
        if len(secret) >= _MIN_SECRET_LENGTH
        for encode in encodings
    ]
    return Address(redacted_url, list(filter(None, graphs)), request_url, parameter_names, url.user, secrets)


def _validate_url(url: str) -> str:
    """Normalise `url` as requests will, so that its origin is the one that receives the credentials."""
    try:
        prepared = str(requests.Request("POST", url).prepare().url)
        if urlsplit(url).port != 0:
            return prepared
    except ValueError:
        pass
    raise UsageError("The endpoint's URL has no valid host and port.")
