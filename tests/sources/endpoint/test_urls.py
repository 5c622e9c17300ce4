"""Redaction of URLs in messages and files. No test here sends a request."""

import string
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli

import kgstore
from kgstore._utils import urls
from kgstore.io.files import require_path


@pytest.mark.parametrize(
    "path",
    [
        "",
        "/sparql",
        ":3030/ds/query",
        "/repositories/name",
        "/rdf4j-server/repositories/my_kg-2",
        "/UNIPROT/sparql",
        "/blazegraph/namespace/kb/sparql",
        "/api/v1/MUTAG/sparql-auth",
        ":8890/ann/movies/sparql",
        "/sparql?default-graph-uri=http://example.org/g&infer=true&includeInferred=true",
    ],
)
def test_ordinary_url_is_unchanged(path):
    assert urls.redact_url("https://example.org" + path) == "https://example.org" + path
    assert not urls.is_masked("https://example.org" + path)


@pytest.mark.parametrize(
    ("raw", "redacted"),
    [
        ("/sparql?apikey=plain", "/sparql?apikey=***"),
        ("/sparql?plain", "/sparql?***"),
        ("/sparql?cGxhaW4=&a=b", "/sparql?***&a=***"),
        ("/sparql?mail=ann@example.org", "/sparql?mail=***"),
        ("/sparql#plain", "/sparql"),
        ("/9f86d081884c7d65/sparql", "/***/sparql"),
        ("/v2/sk_live_Xy7Qp/query", "/v2/***/query"),
        ("/sparql/123e4567-e89b-12d3-a456-426614174000", "/sparql/***"),
        ("/token/plain/sparql", "/token/***/sparql"),
        ("/my-secret/sparql", "/***/sparql"),
        ("/abcdefgh/sparql", "/***/sparql"),
        ("/v1/wJalrXUtnFEMI/K7MDENG/query", "/v1/***/***/query"),
        ("/sparql?access_token=a&pronounceable=1", "/sparql?access_token=***&***"),
        ("/sparql;jsessionid=A1", "/***"),
    ],
)
def test_keys_are_masked(raw, redacted):
    assert urls.redact_url("https://example.org" + raw) == "https://example.org" + redacted
    assert urls.redact_url("https://example.org" + redacted) == "https://example.org" + redacted


@given(st.text(string.ascii_letters + string.digits + "-_", min_size=8, max_size=40))
def test_long_path_segment_is_masked(key):
    assert urls.redact_url(f"https://example.org/api/{key}/sparql") == "https://example.org/api/***/sparql"


@pytest.mark.parametrize("user", ["ann:pw", "ann:p@ss", "ann:p/w#?", "ann@corp:pw", "token", "ann:a://b"])
def test_unescaped_password_is_removed(user):
    url = f"https://{user}@example.org/sparql"
    assert urls.redact_url(url) == "https://example.org/sparql"
    assert (urls.parse(url).user, urls.parse(url).is_ambiguous) == (user, False)


@pytest.mark.parametrize("user", ["ann:12/34", "ann:/pw", "ann.lee:12/34", "ann:p@s/s", "to/ken"])
def test_password_resembling_host_is_ambiguous(user):
    url = f"https://{user}@example.org/sparql"
    assert urls.parse(url).is_ambiguous
    assert urls.redact_url(url) == "https://***"


@given(
    st.sampled_from(["https://", "ftp://", "htps://", "https:/", "", "//", "/absent/folder/"]),
    st.lists(st.sampled_from(["Zq", "77", "/", "@", ":", "?", "#", "=", " ", "%"]), max_size=5).map("".join),
    st.sampled_from([str, Path]),
)
def test_path_error_omits_password(start, password, kind):
    with pytest.raises(kgstore.KgstoreError) as caught:
        require_path(kind(f"{start}ann:{password}Zq@example.org/kg.ttl?Zq"))
    assert "Zq" not in str(caught.value) and "77" not in str(caught.value)


def test_key_in_url_without_scheme_is_redacted():
    for location in (
        "example.org/a8Xk2Lq9/sparql",
        "localhost:7878/query?a8Xk2Lq9",
        "a8Xk2Lq9@example.org/q",
    ):
        with pytest.raises(kgstore.KgstoreError, match="http://") as caught:
            require_path(location)
        assert "a8Xk2Lq9" not in str(caught.value)


def test_file_path_is_unchanged(tmp_path):
    url_like_path = tmp_path / "a:b@c.org" / "9f86d081884c7d65?.ttl"
    url_like_path.parent.mkdir()
    url_like_path.touch()
    for path in (
        url_like_path,
        url_like_path.with_name("9f86d081884c7d65.ttl"),
        "absent/logo@2x.ttl",
        "demo",
        r"C:\a@b\kg.ttl",
    ):
        assert urls.redact_url(path) == str(path)


SECRET_URL = "https://ann:Zq 1@example.org/key/Zq2/sparql?apikey=Zq3"


@pytest.mark.parametrize(
    "arguments",
    [
        ["stats", "demo", SECRET_URL],
        ["stats", "demo", "--roots", SECRET_URL],
        ["stats", "demo", "--class=" + SECRET_URL],
        ["similar", "demo", "--class", "Recipe", "--graph", SECRET_URL],
        ["benchmark", "demo", "--class", "Recipe", "--experiment", SECRET_URL],
        ["ann:Zq@example.org/sparql"],
    ],
    ids=lambda arguments: " ".join(arguments)[:40],
)
def test_cli_error_omits_secrets_of_arguments(arguments, tmp_path):
    result = cli(*arguments, cwd=tmp_path, exit_code=(1, 2))
    assert "example.org" in result.stderr
    assert "Zq" not in result.stderr + result.stdout


def test_iris_in_message_are_unchanged():
    raw = [
        "http://example.org/ontology/Persn",
        "ex:a",
        "ASK{?s?p?o}",
        "mailto:ann@example.org",
        "logo@2x.ttl",
    ]
    message = " ".join([*raw, "http://example.org/9f86d081884c7d65?id=5"])
    assert urls.redact_message(message, raw) == message
    assert urls.redact_message("No <https://ann:pw@example.org/a>.", []) == "No <https://example.org/a>."
