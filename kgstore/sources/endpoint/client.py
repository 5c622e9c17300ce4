"""Sends queries to an endpoint, retries transient failures, and reports the cause of each error."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from string.templatelib import Template
from urllib.parse import urljoin

import requests
import urllib3
from urllib3.exceptions import DecodeError, InvalidHeader, MaxRetryError, ProtocolError, ReadTimeoutError

from kgstore._utils import urls
from kgstore._utils.progress import ProgressCallback
from kgstore.errors import KgstoreError, UsageError
from kgstore.messages import Message, Option

from . import blazegraph, qlever, rdf4j, virtuoso
from .address import Address
from .credentials import format_credentials_hint, resolve_credentials
from .transport import (
    MAX_RESPONSE_BYTES,
    HttpResponse,
    Parameters,
    ResponseTooLargeError,
    Transport,
    get_contact,
)

MAX_REQUEST_ATTEMPTS = 4
BACKOFF_SECONDS = 0.5
MAX_WAIT_SECONDS = 300
LONG_QUERY_CHARACTERS = 20_000  # no server rejects a shorter query for its size
_RETRY_STATUSES = (429, 502, 503, 504)
_TIMEOUT_STATUSES = (429, 500, 503)  # QLever; Blazegraph; Fuseki and RDF4J
_QUERY_TIMED_OUT = re.compile(r"(?i)timed[ -]?out|time-?out|took too long")
_TOO_LARGE = re.compile(r"(?i)too (large|long|big)")
_MARKUP = re.compile(r"(?is)<(style|script)\b.{0,20000}?</\1>|<[^<>]*>")


class EndpointError(KgstoreError):
    """`status` is the HTTP status of the server's error response, if there was one."""

    def __init__(self, message: str | Template, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class QueryTooLongError(EndpointError):
    """The server rejected a long query with an error that its length can explain."""


class QueryTimeoutError(EndpointError):
    """The server reported that the query exceeded its time limit."""


class Client:
    def __init__(self, address: Address, timeout: float, trusted: bool, progress: ProgressCallback) -> None:
        if not 0 < timeout <= 1e6:
            raise UsageError(t"{Option('timeout')} must be a positive number of seconds; got {timeout}.")
        self.location = address.redacted_url
        self.server_header = ""
        """The `Server` header of the last successful response."""
        self._trusted = trusted
        self._address = address
        self._timeout = timeout
        self._progress = progress
        self._credentials = resolve_credentials(address.request_url, address.user, trusted)
        self._transport = Transport(address.request_url, self._credentials, timeout)
        self._inference_parameters = [
            (name, "false")
            for name in (rdf4j.INFERENCE_PARAMETER, blazegraph.INFERENCE_PARAMETER)
            if name not in address.parameter_names
        ]

    def send_query(self, query: str, accept: str, parameters: Parameters = ()) -> HttpResponse:
        """Return the server's complete, successful response, or raise an EndpointError."""
        parameters = [*parameters, *self._inference_parameters]
        retry = urllib3.Retry(MAX_REQUEST_ATTEMPTS - 1, backoff_factor=BACKOFF_SECONDS)
        while True:
            response = self._try_send(query, accept, parameters)
            if response and (response.status not in _RETRY_STATUSES or self._is_timeout(response, query)):
                self._check_response(response, query)
                self.server_header = response.headers.get("Server", "")
                return response
            try:
                retry = retry.increment()
            except MaxRetryError:
                raise self._build_retry_error(response, query) from None
            self._wait_before_retry(retry, response)

    def build_error(
        self,
        problem: str | Template,
        status: int | None = None,
        error_class: type[EndpointError] = EndpointError,
    ) -> EndpointError:
        return error_class(t"The endpoint {self.location} {Message(problem).map_text(self._redact)}", status)

    def build_parse_error(self, response: HttpResponse) -> EndpointError:
        """Build the error for a body that is not SPARQL results. Servers append late errors to the body."""
        tail = self._redact(response.body[-200_000:].decode(errors="replace"))
        reason = blazegraph.extract_reason(tail)
        ending = " ".join((tail[-150:] if reason == tail else reason[:600]).split())
        return self.build_error(
            f"returned 200 with {response.media_type} that is not complete SPARQL results, as servers do "
            f"when a query times out. The body ends: {ending}",
            error_class=QueryTimeoutError if _QUERY_TIMED_OUT.search(ending) else EndpointError,
        )

    def _redact(self, text: str) -> str:
        """Remove the secrets, since servers quote requests in their error messages."""
        credentials = self._credentials
        secrets = {credentials.password, credentials.token, credentials.basic, *self._address.secrets} - {""}
        for secret in sorted(secrets, key=len, reverse=True):
            text = text.replace(secret, urls.MASK)
        return text

    def _try_send(self, query: str, accept: str, parameters: Parameters) -> HttpResponse | None:
        """Return None if the response is incomplete."""
        problem: str | Template
        try:
            return self._transport.send(query, accept, parameters)
        except ResponseTooLargeError:
            problem = f"sent a response of more than {MAX_RESPONSE_BYTES >> 20} MB, the limit."
        except requests.Timeout, ReadTimeoutError, TimeoutError:
            problem = t"did not respond within {self._timeout:g} s. Increase {Option('timeout')}."
        except KeyError, TypeError:  # from requests, on a challenge that lacks a field or a known algorithm
            problem = "requires an unsupported kind of Digest authentication."
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            causes = list(_iter_causes(error))
            if any(isinstance(cause, ProtocolError | DecodeError) for cause in causes):
                return None
            problem = f"cannot be reached: {getattr(causes[-1], 'strerror', None) or causes[-1]}."
        raise self.build_error(problem)

    def _is_timeout(self, response: HttpResponse, query: str) -> bool:
        is_candidate = response.status in _TIMEOUT_STATUSES and "Retry-After" not in response.headers
        return is_candidate and bool(_QUERY_TIMED_OUT.search(self._extract_reason(response, query)))

    def _wait_before_retry(self, retry: urllib3.Retry, response: HttpResponse | None) -> None:
        seconds = retry.get_backoff_time()
        if response:
            with suppress(InvalidHeader):
                seconds = max(seconds, retry.parse_retry_after(response.headers.get("Retry-After", "0")))
            if seconds > MAX_WAIT_SECONDS:
                raise self.build_error(
                    f"returned {response.status} {response.reason}, with a Retry-After of more than "
                    f"{MAX_WAIT_SECONDS} s. Try again later."
                )
        self._progress(f"Waiting {seconds:g} s for the endpoint", 0, None)
        time.sleep(seconds)

    def _build_retry_error(self, response: HttpResponse | None, query: str) -> EndpointError:
        if response:
            problem = f"returned {response.status} {response.reason} in {MAX_REQUEST_ATTEMPTS} attempts."
            return self.build_error(f"{problem} {self._extract_reason(response, query)}".strip())
        # Some servers close the connection before they have read a request that is too long.
        error_class = QueryTooLongError if len(query) > LONG_QUERY_CHARACTERS else EndpointError
        return self.build_error(
            f"sent an incomplete HTTP response in {MAX_REQUEST_ATTEMPTS} attempts.", error_class=error_class
        )

    def _check_response(self, response: HttpResponse, query: str) -> None:
        status = response.status
        if status >= 300:
            cause = self._describe_error_response(response, query)
            may_be_too_long = status in (400, 413) or (status == 500 and _TOO_LARGE.search(cause))
            error_class = EndpointError
            if self._is_timeout(response, query):
                error_class = QueryTimeoutError
            elif may_be_too_long and len(query) > LONG_QUERY_CHARACTERS:
                error_class = QueryTooLongError
            raise self.build_error(
                f"returned {status} {response.reason}. {cause}".strip(), status, error_class
            )
        if virtuoso.is_partial(response.headers):
            raise self.build_error(
                "timed out and sent a partial result. Select fewer graphs.", error_class=QueryTimeoutError
            )
        if "html" in response.media_type:
            raise self.build_error(
                f"returned {status} with a web page ({response.media_type}), not with SPARQL results. "
                "Pass the URL of the query service, which often ends in /sparql or /query."
            )

    def _describe_error_response(self, response: HttpResponse, query: str) -> str:
        if response.status < 400:
            target = "an invalid URL"
            with suppress(ValueError):
                target = urls.redact_url(urljoin(self.location, response.headers.get("Location", "")))
            return (
                f"It redirects to {target}, and kgstore follows no redirect. If you trust that URL, use it."
            )
        if response.status in (404, 405):
            return "There is no query service at that path; it often ends in /sparql or /query."
        reason = self._extract_reason(response, query)
        if response.status in (401, 403):
            return self._describe_access_error(response.status, reason)
        if self._is_timeout(response, query):
            return f"The query exceeded the server's time limit, so select less. Server message: {reason}"
        return reason

    def _describe_access_error(self, status: int, reason: str) -> str:
        has_credentials = self._credentials.user or self._credentials.token
        credentials_hint = format_credentials_hint(self._address.request_url, self._trusted)
        if status == 401:
            if has_credentials:
                return "It refused the credentials."
            return f"It needs credentials. {credentials_hint}"
        sentences = ["The credentials do not grant access." if has_credentials else "Access is denied."]
        if reason:
            sentences.append(f'Server message: "{reason}"')
        if not get_contact():
            sentences.append("If it requires contact details in the User-Agent, set KGSTORE_CONTACT.")
        if not has_credentials and not re.search(r"(?i)user.?agent", reason):
            sentences.append(f"It may need credentials. {credentials_hint}")
        return " ".join(sentences)

    def _extract_reason(self, response: HttpResponse, query: str) -> str:
        """Return the start of the server's error message, on one line and without the quoted query."""
        text = qlever.extract_reason(response.body.decode(errors="replace")).replace(query, "")
        text = virtuoso.strip_quoted_query(blazegraph.extract_reason(text))
        if "html" in response.media_type:
            text = _MARKUP.sub(" ", text[:200_000])
        return " ".join(self._redact(text).split())[:600]


def _iter_causes(error: BaseException | None) -> Iterator[BaseException]:
    """Yield `error` and its chained causes. Messages use the last, since requests quotes the URL."""
    while error:
        yield error
        error = error.__cause__ or error.__context__
