"""Test the report formats: escaping, secret redaction, output paths and the `report` command."""

import csv
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import cli, cli_json

import kgstore
from kgstore.report.escaping import escape_latex, escape_markdown

MARKUP_NAME = "=<img src=x onerror=alert(1)> $\\bad{$ *a*|b_c_ & 5% #--"
MARKUP_LITERAL = "</pre></svg><script>alert(1)</script>"
FORMATS = ["html", "markdown", "csv", "latex", "svg", "png"]


class ParsedHtml(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags = []
        self.text = ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def find_all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def render_markdown(text):
    return ParsedHtml(MarkdownIt().enable(["table", "strikethrough"]).render(text))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A real run with markup in its data file's name, a script's name, a literal and an error."""
    directory = tmp_path_factory.mktemp("report")
    source = directory / f"{MARKUP_NAME}.trig"
    script = directory / f"{MARKUP_NAME}.ru"
    source.write_text(
        "@prefix : <http://example.org/> ."
        + "".join(f":g{n} {{ :a{n} a :A ; :p :b{n} . :b{n} a :B . }}" for n in range(3))
    )
    script.write_text(
        "PREFIX kg: <urn:kgstore:> INSERT { kg:a kg:p ?o } "
        f'WHERE {{ BIND(CONCAT("{MARKUP_LITERAL}", STR(kg:step())) AS ?o) }}'
    )
    settings = kgstore.Settings(
        source=str(source), techniques=["wl", "size"], experiments=["schema", script], lengths=3, repeats=2
    )
    runner = kgstore.Runner(settings.load_graphs(), settings, out=directory / "run", jobs=1)
    assert all(event.trial.status == "ok" for event in runner.events() if event.trial)
    runner.run.add_trial(
        kgstore.Trial("size", MARKUP_NAME, 3, 1, "failed", f"{MARKUP_NAME}\n\n{MARKUP_LITERAL}\x1b")
    )
    return runner.run


def test_html_is_self_contained_and_escapes_user_text(run):
    path = kgstore.write_report(run)
    page = ParsedHtml(path.read_text(encoding="utf-8"))
    assert path == run.folder / "report.html"
    assert not page.find_all("script") and not page.find_all("img")
    urls = [attributes[name] for _, attributes in page.tags for name in ("href", "src") if name in attributes]
    ids = {f"#{attributes['id']}" for _, attributes in page.tags if "id" in attributes}
    assert set(urls) <= ids | {"data:,"}
    for text in (
        f"embeddings of {MARKUP_NAME}.trig",
        f'"{MARKUP_LITERAL}1"',
        f"{MARKUP_LITERAL}\\x1b",
        run.settings.command(),
    ):
        assert text in page.text
    assert all(sentence in page.text for sentence in kgstore.recommend(run).sentences)


def test_html_plots_series_and_control_curves(create_run, create_trial):
    run = create_run(techniques="wl", experiments="schema")
    run.add_trial(create_trial("wl", 0, 1, "schema", distances=[0, 1, 1], control=[0, 1, 4]))
    run.add_trial(create_trial("wl", 1, 1, "schema", distances=[0, 1, 3], control=[0, 3, 4]))
    page = ParsedHtml(kgstore.write_report(run).read_text(encoding="utf-8"))
    assert [line["points"] for line in page.find_all("polyline")[-2:]] == [
        "0,240 200,180 400,120",
        "0,240 200,120 400,0",
    ]
    assert page.find_all("polygon")[0]["points"] == "0,240 200,180 400,60 400,180 200,180 0,240"


def test_markdown_renders_tables_with_escaped_text(run):
    page = render_markdown(kgstore.write_report(run, format="markdown").read_text(encoding="utf-8"))
    assert len(page.find_all("table")) == len(kgstore.report_tables(run).keys() - {"verdicts"})
    assert not {"script", "img", "em", "a"} & {tag for tag, _ in page.tags}
    assert f"{MARKUP_NAME} {MARKUP_LITERAL}" in page.text


@given(st.text("\\`*_[]()<>|&~$#!:/@;=-+ \nab1", min_size=1))
def test_markdown_cell_round_trips_any_text(text):
    page = render_markdown(f"| {escape_markdown(text)} |\n| --- |\n")
    assert [tag for tag, _ in page.tags] == ["table", "thead", "tr", "th"]
    assert page.text.strip() == " ".join(text.split())


def test_csv_has_exact_means_and_no_formulas(run):
    directory = kgstore.write_report(run, format="csv")
    files = {
        path.stem: list(csv.reader(path.read_text(encoding="utf-8").splitlines(keepends=True)))
        for path in directory.iterdir()
    }
    assert not [cell for rows in files.values() for row in rows for cell in row if cell.startswith("=")]
    wl, size = (dict(zip(files["time"][0], row, strict=True)) for row in files["time"][1:])
    assert (wl["baseline"], size["baseline"]) == ("false", "true")
    expected = run.scores.filter(technique="wl", experiment=MARKUP_NAME)["embed_seconds"].item()
    assert float(wl["embedding mean"]) == pytest.approx(expected)
    assert f"'{MARKUP_NAME} mean" in files["increase-rate"][0]


def test_latex_escapes_commands():
    assert escape_latex("\\input{a_b} 5% $x^2$\n\n&") == (
        r"\textbackslash{}input\{a\_b\} 5\% \$x\textasciicircum{}2\$ \&"
    )


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(run, tmp_path):
    kgstore.write_report(run, tmp_path, "latex")
    inputs = "".join(f"\\input{{{path.stem}}}" for path in tmp_path.glob("*.tex"))
    (tmp_path / "main.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}{inputs}\\end{{document}}"
    )
    process = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "main"], cwd=tmp_path, capture_output=True
    )
    assert process.returncode == 0, process.stdout.decode()


def test_figures_render_in_threads(run):
    with ThreadPoolExecutor() as pool:
        svg, png = pool.map(lambda format: kgstore.write_report(run, format=format), ["svg", "png"])
    assert (png / "1-schema-3.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(png.iterdir())) == len(list(svg.iterdir())) == 2
    for path in svg.iterdir():
        tags = {element.tag.rpartition("}")[2] for element in ElementTree.parse(path).iter()}
        assert "path" in tags and not tags & {"img", "script"}


@pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning")
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("status", [None, "failed"])
def test_report_handles_run_without_scores(create_run, format, status):
    run = create_run()
    if status:
        run.add_trial(kgstore.Trial("wl", "add", 4, 0, status, "Out of time."))
    path = kgstore.write_report(run, format=format)
    if path.is_file():
        text = path.read_text(encoding="utf-8")
        assert "0 of 6 trials scored" in text and ("Out of time." in text) == bool(status)
    else:
        assert ("data" in {file.stem for file in path.iterdir()}) == (format in ("csv", "latex"))


def test_endpoint_secrets_are_redacted_in_all_files(create_run):
    run = create_run(source="https://ann:hunter2@example.org/sparql?key=hunter2")
    assert "https://example.org/sparql" in kgstore.write_report(run).read_text(encoding="utf-8")
    assert not [path for path in run.folder.iterdir() if b"hunter2" in path.read_bytes()]


def test_api_key_in_old_run_is_redacted_in_reports(create_run, tmp_path):
    (tmp_path / "same.ru").write_text("DELETE WHERE { ?s ?p ?o }")
    key = "Zx9q4LmT7vKp2RwB8nHc"
    placeholder = "https://example.org/sparql"
    directory = create_run(source=placeholder, experiments=[{"script": str(tmp_path / "same.ru")}]).folder
    for file in (directory / "run.json", directory / "experiment.toml"):
        file.write_text(file.read_text().replace(placeholder, f"https://example.org/api/{key}/sparql"))
    page = kgstore.write_report(directory).read_text(encoding="utf-8")
    assert "experiment.toml</summary>" in page and "https://example.org/api/***/sparql" in page
    others = [kgstore.write_report(directory, format="markdown")]
    others += [
        file
        for format in ("csv", "latex")
        for file in kgstore.write_report(directory, format=format).iterdir()
    ]
    assert key not in "".join([page, *(file.read_text(encoding="utf-8") for file in others)])


def test_formats_start_with_verdicts_and_main_scores(run):
    assert list(kgstore.report_tables(run))[:2] == ["verdicts", "main-scores"]
    recommendation = kgstore.recommend(run).sentences[0]
    for format in ("html", "markdown"):
        text = kgstore.write_report(run, format=format).read_text(encoding="utf-8")
        offsets = [text.index(part) for part in (recommendation, "One graph is", "CHANGE", "Increase rate")]
        assert offsets == sorted(offsets)
    assert recommendation in (kgstore.write_report(run, format="latex") / "verdicts.tex").read_text(
        encoding="utf-8"
    )


def test_report_does_not_overwrite_other_files(run):
    manifest = run.folder / "run.json"
    before = manifest.read_bytes()
    for format in ("html", "csv"):
        with pytest.raises(kgstore.UsageError, match=r"run\.json"):
            kgstore.write_report(run, manifest, format)
    assert manifest.read_bytes() == before


def test_cli_infers_format_from_suffix(run, tmp_path):
    out = tmp_path / "new" / "report.md"
    document = cli_json("report", run.folder, "--out", out)
    assert document == {"format": "markdown", "path": str(out), "files": [str(out)]}
    assert out.read_text(encoding="utf-8").startswith("# ")


def test_cli_rejects_unknown_format_and_missing_run(run, tmp_path):
    unknown_format = cli("report", run.folder, "--format", "htlm", exit_code=2)
    assert "htlm" in unknown_format.stderr and "html" in unknown_format.stderr
    assert "run.json" in cli("report", tmp_path, exit_code=1).stderr
