"""Sends one query as an HTTP request, which SPARQLWrapper builds and requests sends.

SPARQLWrapper's own transport would follow redirects with the credentials, and for Digest would replace the
process-wide urllib opener. Its two private methods are used only here, under a pin to 2.0.x.
"""

import os
import ssl
import string
import time
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast
from urllib.parse import parse_qsl, quote

import requests
from requests.auth import AuthBase, HTTPDigestAuth
from SPARQLWrapper import POST, SELECT, SPARQLWrapper

from kgstore import __version__

from . import qlever
from .credentials import Credentials

MAX_RESPONSE_BYTES = 2**29
_MAX_ERROR_BYTES = 2**23
_BLOCK_BYTES = 2**16

Parameters = Sequence[tuple[str, str]]


class ResponseTooLargeError(Exception):
    pass


@dataclass(frozen=True)
class HttpResponse:
    """`body` is complete and decompressed. `headers` is case-insensitive."""

    status: int
    reason: str
    headers: Mapping[str, str]
    body: bytes

    @property
    def media_type(self) -> str:
        return self.headers.get("Content-Type", "text/plain").partition(";")[0].strip().lower()


class _Query(SPARQLWrapper):
    def _parseQueryType(self, query: str) -> str:
        """Always return SELECT, since SPARQLWrapper's heuristic sends some queries as updates."""
        return SELECT


class _Session(requests.Session):
    def get_redirect_target(self, resp: requests.Response) -> None:
        """Follow no redirect: it would drop the query, and reach a server that the user did not specify."""


class _HeaderAuth(AuthBase):
    """Also used with no header, since requests reads `.netrc` for a request without an auth object."""

    def __init__(self, header: str = "") -> None:
        self._header = header

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        if self._header:
            request.headers["Authorization"] = self._header
        return request


class Transport:
    def __init__(self, url: str, credentials: Credentials, timeout: float) -> None:
        self._url = url
        self._credentials = credentials
        self._timeout = timeout
        self._user_agent = _build_user_agent()
        self._form_parameters: Parameters = ()  # the URL's parameters, if the server rejects them in the URL
        self._has_succeeded = False
        self._session = _Session()
        self._session.verify = ssl.get_default_verify_paths().cafile or True  # the system's certificates
        self._session.auth = _HeaderAuth(credentials.token and f"Bearer {credentials.token}")
        self._needs_challenge = bool(credentials.user and not credentials.token)
        weakref.finalize(self, self._session.close)

    def send(self, query: str, accept: str, parameters: Parameters) -> HttpResponse:
        """Send `query`. May raise an error of requests or urllib3, TimeoutError or ResponseTooLargeError."""
        response = self._post_authenticated(query, accept, parameters)
        # The URL is tried first, since a gateway looks for its key there.
        may_move_parameters = not self._has_succeeded and "?" in self._url
        if may_move_parameters and qlever.is_url_parameters_error(response.status, response.body):
            response = self._retry_with_form_parameters(query, accept, parameters) or response
        self._has_succeeded |= response.status < 300
        return response

    def _retry_with_form_parameters(
        self, query: str, accept: str, parameters: Parameters
    ) -> HttpResponse | None:
        """Move the URL's parameters to the body, and keep them there if that succeeds."""
        url, _, query_string = self._url.partition("?")
        form_parameters = parse_qsl(query_string, keep_blank_values=True)
        response = self._post(url, query, accept, [*form_parameters, *parameters])
        if response.status < 300:
            self._url = url
            self._form_parameters = form_parameters
        return None if response.status in (401, 403) else response

    def _post_authenticated(self, query: str, accept: str, parameters: Parameters) -> HttpResponse:
        parameters = [*self._form_parameters, *parameters]
        if self._needs_challenge:
            # Probe without the password, since Basic would expose it to a server that supports Digest.
            response = self._post(self._url, query, accept, parameters)
            if response.status == 429 or response.status > 501:  # a busy server sends no challenge
                return response
            if "digest " in response.headers.get("WWW-Authenticate", "").lower():
                self._session.auth = HTTPDigestAuth(self._credentials.user, self._credentials.password)
            else:  # also if the query succeeded, since anonymous users may see less
                self._session.auth = _HeaderAuth(f"Basic {self._credentials.basic}")
            self._needs_challenge = False
        return self._post(self._url, query, accept, parameters)

    def _post(self, url: str, query: str, accept: str, parameters: Parameters) -> HttpResponse:
        wrapper = _Query(url, agent=self._user_agent)
        wrapper.setMethod(POST)
        wrapper.setOnlyConneg(True)
        wrapper.setQuery(query)
        wrapper.addCustomHttpHeader("Accept", accept)
        for name, value in parameters:
            wrapper.addParameter(name, value)
        request = wrapper._createRequest()
        deadline = time.monotonic() + self._timeout
        with self._session.post(
            request.full_url,
            data=cast(bytes, request.data),
            headers=dict(request.header_items()),
            timeout=self._timeout,
            stream=True,
        ) as response:
            return HttpResponse(
                response.status_code, response.reason, response.headers, _read_body(response, deadline)
            )


def get_contact() -> str:
    """Return the user's contact details for the User-Agent header, which Wikimedia's servers require."""
    return " ".join(os.environ.get("KGSTORE_CONTACT", "").split())


def _build_user_agent() -> str:
    contact = quote(os.fsencode(get_contact()), safe=string.punctuation + " ")
    return f"kgstore/{__version__} {f'({contact}) ' if contact else ''}SPARQLWrapper"


def _read_body(response: requests.Response, deadline: float) -> bytes:
    """Read the body by `deadline`. The timeout of requests applies to each read, not to the total."""
    body = bytearray()
    while block := response.raw.read1(_BLOCK_BYTES, decode_content=True):
        body += block
        if not response.ok and len(body) > _MAX_ERROR_BYTES:
            break
        if len(body) > MAX_RESPONSE_BYTES:
            raise ResponseTooLargeError
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(body)
