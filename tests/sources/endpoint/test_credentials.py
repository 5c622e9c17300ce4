"""Which servers receive credentials, and that no secret is shown or stored."""

import base64
import traceback

import pytest
from support import cli

import kgstore
from kgstore import KgstoreError, Settings, UsageError

STAR = ":a a :Thing ; :p " + ", ".join(map(str, range(249))) + " ."
SECRET = "hunter2-secret"


def split_things(mock):
    return kgstore.open(mock.url).split(root_class="Thing")


def get_authorization_headers(mock):
    return {request.headers["Authorization"] for request in mock.requests}


def write_experiment_file(directory, url, selection='class = "Thing"'):
    (directory / "shared.toml").write_text(f'source = "{url}"\n[selection]\n{selection}')
    return directory / "shared.toml"


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_redirect_receives_no_credentials(serve, monkeypatch, status):
    monkeypatch.setenv("KGSTORE_TOKEN", SECRET)
    other = serve(STAR)
    with pytest.raises(KgstoreError, match=f"redirects to {other.url}"):
        split_things(serve(fault=lambda request: request.reply(status, headers={"Location": other.url})))
    assert not other.requests


@pytest.mark.parametrize(
    ("variables", "header"),
    [
        ({"USER": "ann", "PASSWORD": SECRET}, "Basic " + base64.b64encode(f"ann:{SECRET}".encode()).decode()),
        ({"TOKEN": SECRET + "\n"}, f"Bearer {SECRET}"),
    ],
)
def test_environment_credentials_are_sent_and_not_stored(serve, monkeypatch, tmp_path, variables, header):
    mock = serve(
        STAR, fault=lambda request: request.headers["Authorization"] != header and request.reply(401)
    )
    for name, value in variables.items():
        monkeypatch.setenv(f"KGSTORE_{name}", value)
    assert len(kgstore.split_into(mock.url, tmp_path / "store", root_class="Thing").s) == 250
    assert not [
        file for file in tmp_path.rglob("*") if file.is_file() and SECRET.encode() in file.read_bytes()
    ]
    monkeypatch.setenv("KGSTORE_ORIGIN", "https://example.org")
    with pytest.raises(KgstoreError, match=r"401.*KGSTORE_ORIGIN"):
        split_things(mock)


def test_digest_server_never_receives_password(serve, monkeypatch):
    challenge = {"WWW-Authenticate": 'Digest realm="other", nonce="1", qop="auth"'}
    mock = serve(STAR, fault=lambda r: not r.headers["Authorization"] and r.reply(401, headers=challenge))
    monkeypatch.setenv("KGSTORE_USER", "ann")
    monkeypatch.setenv("KGSTORE_PASSWORD", SECRET)
    assert len(split_things(mock).s) == 250
    assert {request.headers.get("Authorization", "none").split()[0] for request in mock.requests} == {
        "none",
        "Digest",
    }


def test_url_secrets_are_sent_and_redacted(serve):
    def echo_request(request):
        return request.reply(500, f"{request.path} {request.headers['Authorization']} {SECRET}".encode())

    mock = serve(fault=echo_request)
    source = kgstore.open(mock.url.replace("//", f"//ann:{SECRET}@") + "?key=other-secret")
    with pytest.raises(KgstoreError) as caught:
        source.class_counts()
    basic = base64.b64encode(f"ann:{SECRET}".encode()).decode()
    assert mock.requests[-1].headers["Authorization"] == f"Basic {basic}"
    assert mock.requests[0].path.endswith("key=other-secret")
    output = repr(source) + "".join(traceback.format_exception(caught.value))
    assert not [secret for secret in (SECRET, "other-secret", basic) if secret in output]


def test_experiment_file_gets_credentials_only_for_origin(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("KGSTORE_TOKEN", SECRET)
    mock = serve(STAR, fault=lambda request: not request.headers["Authorization"] and request.reply(401))
    origin = mock.url.removesuffix("/sparql")
    settings = (
        Settings.read(write_experiment_file(tmp_path, mock.url)).changed(seed=1).resolve_paths(tmp_path)
    )
    with pytest.raises(KgstoreError, match=f"KGSTORE_ORIGIN={origin}"):
        settings.load_graphs()
    assert get_authorization_headers(mock) == {None}
    assert (
        len(Settings(**dict(settings)).load_graphs().s) == 250
    )  # passed by the caller, not read from a file
    monkeypatch.setenv("KGSTORE_ORIGIN", origin.upper() + "/")
    assert len(settings.load_graphs().s) == 250


def test_experiment_file_user_gets_no_password_and_netrc_is_ignored(serve, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text(f"machine 127.0.0.1 login ann password {SECRET}")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("KGSTORE_PASSWORD", SECRET)
    mock = serve(STAR)
    for url in (mock.url, mock.url.replace("//", "//ann@")):
        Settings.read(write_experiment_file(tmp_path, url)).load_graphs()
    assert get_authorization_headers(mock) == {None, "Basic " + base64.b64encode(b"ann:").decode()}


@pytest.mark.parametrize("key", ["trusted", "_trusted", "self"])
def test_experiment_file_rejects_trusted_key(tmp_path, key):
    (tmp_path / "x.toml").write_text(f"{key} = true")
    with pytest.raises(UsageError, match=key):
        Settings.read(tmp_path / "x.toml")


@pytest.mark.parametrize(
    "pattern",
    ["SERVICE SILENT <URL> { ?s ?p ?o }", r'?s ?p "\u0022 SERVICE <URL> { ?s ?p ?o } ?s ?p \u0022"'],
)
def test_experiment_file_roots_query_rejects_service(serve, tmp_path, pattern):
    mock = serve(STAR)
    other = serve(STAR)
    (tmp_path / "roots.rq").write_text(f"SELECT ?s {{ {pattern.replace('URL', other.url)} }}")
    with pytest.raises(kgstore.SparqlError, match="SERVICE"):
        Settings.read(write_experiment_file(tmp_path, mock.url, 'roots_query = "roots.rq"')).load_graphs()
    assert not other.requests and not [query for query in mock.queries if "SERVICE" in query]


def test_trusted_query_allows_service(serve):
    mock = serve(
        fault=lambda request: "SERVICE" in request.query and request.reply(200, b'{"boolean": true}')
    )
    assert kgstore.open(mock.url).query(f"ASK {{ SERVICE SILENT <{mock.url}> {{ ?s ?p 'SERVICE' }} }}").item()


def test_url_with_update_parameter_is_rejected(serve):
    mock = serve(STAR)
    with pytest.raises(UsageError, match="update"):
        kgstore.open(mock.url + "?%75pdate=DROP+ALL")
    assert not mock.requests


@pytest.mark.parametrize("ending", ["/sparql?Xy7Qp2Lm", "/Xy7Qp2Lm/sparql", "/sparql#Xy7Qp2Lm"])
def test_url_key_is_absent_from_run_files(serve, tmp_path, ending):
    mock = serve("".join(f":r{n} a :Thing ; :p 1, 2, 3, {n + 4} . " for n in range(8)))
    url = mock.url.removesuffix("/sparql") + ending
    options = ["--technique", "bag", "--experiment", "add", "--length", 2, "--repeats", 1, "--jobs", 1]
    result = cli("benchmark", url, "--class", "Thing", *options, cwd=tmp_path)
    cli("report", *(tmp_path / "runs").iterdir(), cwd=tmp_path)
    assert mock.requests[0].path == ending.partition("#")[0]
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {"report.html", "run.json", "experiment.toml"} <= {path.name for path in files}
    output = (result.stdout + result.stderr + str(files)).encode() + b"".join(
        path.read_bytes() for path in files
    )
    assert b"Xy7Qp2Lm" not in output
    settings = Settings.read(next(tmp_path.rglob("experiment.toml")))
    if "#" in ending:  # a fragment is never sent, so the URL is complete without it
        assert len(settings.load_graphs()) == 8
    else:
        with pytest.raises(UsageError, match="source="):
            settings.load_graphs()
    experiment_path = next(tmp_path.rglob("experiment.toml"))
    cli("run", experiment_path, "--source", url, "--out", experiment_path.parent, "--jobs", 1, cwd=tmp_path)
    assert not any(b"Xy7Qp2Lm" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_source_override_gets_credentials_but_file_query_cannot_use_service(serve, monkeypatch, tmp_path):
    monkeypatch.setenv("KGSTORE_TOKEN", SECRET)
    mock = serve(STAR)
    other = serve(STAR)
    settings = Settings.read(write_experiment_file(tmp_path, other.url), source=mock.url)
    settings.changed(seed=1).load_graphs()
    assert get_authorization_headers(mock) == {f"Bearer {SECRET}"} and not other.requests

    settings.changed(source=other.url).load_graphs()
    assert get_authorization_headers(other) == {None}

    (tmp_path / "roots.rq").write_text(f"SELECT ?s {{ SERVICE <{other.url}> {{ ?s ?p ?o }} }}")
    path = write_experiment_file(tmp_path, other.url, 'roots_query = "roots.rq"')
    with pytest.raises(kgstore.SparqlError, match="SERVICE"):
        Settings.read(path, source=mock.url).load_graphs()


@pytest.mark.parametrize("status", [200, 302, 500])
def test_url_key_quoted_by_server_is_redacted(serve, status):
    def echo_request(request):
        return request.reply(status, request.path.encode(), headers={"Location": request.path})

    with pytest.raises(KgstoreError) as caught:
        kgstore.open(serve(fault=echo_request).url + "/Xy7Qp2Lm?Ab3+Cd/4=").class_counts()
    assert "/sparql/***?***" in str(caught.value) and "Xy7" not in str(caught.value)
