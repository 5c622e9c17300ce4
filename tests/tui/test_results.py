"""The Results tab, and that it agrees with the CLI and the report."""

import re

import numpy as np
import polars as pl
from kgstore.tui.cells import format_cell
from lxml import html
from tui.driver import start_app

import kgstore
from kgstore.bench.scores import registry
from kgstore.bench.scores.base import Score
from kgstore.bench.summary_builder import build_summary
from kgstore.cli.run_overview import print_run
from kgstore.commands.base.runs import RunResult
from kgstore.embedders.baselines import Size
from kgstore.messages import Option

NUMBER = r"(?<![±\d.])-?\d+\.\d+"


async def open_run(driver, name):
    await driver.wait_for_text("Try the demo")
    await driver.press_keys("escape", "f5", "o")
    await driver.wait_for_text("Open a run", name)
    await driver.press_keys("enter")
    await driver.wait_for_text(f"Recommendation · {name}")
    return driver.app.results_pane


def get_grid_rows(pane):
    return {row[0]: [format_cell(cell) for cell in row[1:]] for row in pane.scores.table.rows}


def get_page_rows(page, table):
    """Return each row's heading, and its cells' text without intervals and marks."""
    rows = page.xpath(f"//section[@id='{table}']//tbody/tr[not(@class='group')]")
    return [
        (
            "".join(row.xpath("th/div/text()")).strip(),
            ["".join(td.xpath("text()|b/text()")).strip() for td in row[1:]],
        )
        for row in rows
    ]


def capture_run_output(run, capsys):
    print_run(RunResult(run=run, summary=build_summary(run), is_full=True))
    return capsys.readouterr()


def find_numbers_after(heading, text):
    line = next(line for line in text.splitlines() if line.startswith(heading))
    return re.findall(NUMBER, line)


async def test_cli_tui_and_report_scores_match(demo, capsys):
    class Flaky(Size):
        name = "flaky"
        is_baseline = False
        trains_once = True

        def _transform(self, graphs):
            if len(graphs) == 24:  # a series with its control
                raise kgstore.UsageError(t"Lower {Option('depth')}.")
            kgstore.errors.warn("Unsure.")
            return np.sin(super()._transform(graphs))

    labels = ["wl", "flaky", "random"]
    main = {
        "add": "increase_rate",
        "schema": "schema_score",
        "class-distance": "spearman",
        "equivalent": "drift",
    }
    run = kgstore.benchmark(
        demo, ["wl", Flaky(), "random"], experiments=list(main), lengths=12, repeats=3, jobs=0, out="runs/one"
    )
    stdout, stderr = capture_run_output(run, capsys)
    page = html.fromstring(kgstore.write_report(run).read_text(encoding="utf-8"))
    async with start_app(size=(160, 50)) as driver:
        pane = await open_run(driver, "one")
        in_tui = get_grid_rows(pane)
        verdict = str(pane.query_one("#change").content).partition("\nNext")[0]
        await driver.press_keys("t")
        await driver.wait_for_text("embed s")
        timings = driver.screen
        await driver.press_keys("escape", "n")
        await driver.wait_for_text("Failed: Lower “Depth”.", "Shortened: ", "Warning: Unsure.")

    # From the trials alone. Flaky fails on all of schema.
    as_quality = {"spearman": (1 + pl.col("spearman")) / 2, "drift": 1 / (1 + pl.col("drift"))}
    trials = run.trial_scores.with_columns(**as_quality)
    in_report = dict(get_page_rows(page, "main-scores"))
    seconds = dict(get_page_rows(page, "time"))
    for label in labels:
        columns = [trials.filter(technique=label, experiment=name)[score] for name, score in main.items()]
        overall = pl.concat(columns).fill_null(0).mean()
        means = [overall, *(column.mean() for column in columns)]
        expected = [f"{mean:.2f}" for mean in means if mean is not None]
        assert len(expected) == (4 if label == "flaky" else 5)
        assert find_numbers_after(f"({label})" if label == "random" else f"{label} ", stdout) == expected
        for cells in (in_tui[label], in_report[label]):
            assert re.findall(NUMBER, " ".join(cells)) == expected

        in_cli = stdout[stdout.index("Quality on change") :]
        row = " +".join(map(re.escape, [label, expected[0], *seconds[label][1:]]))
        assert re.search(row, in_cli) and re.search(row, timings)

    notes = [f"{kind}: {reason} ({where})" for kind, (reason, where, _) in get_page_rows(page, "notes")]
    assert stderr.splitlines()[:-1] == notes
    assert " ".join(stdout.split()).startswith(verdict)
    assert verdict == " ".join(page.xpath("//div[@class='advice'][1]/p/text()")[1:])


async def test_registered_score_in_every_interface(demo, capsys):
    def compute_eighths(series):
        return len(series.distances) / 8

    fields = {"name": "eighths", "title": "Eighths", "meaning": "the length over 8"}
    registry.register_score(Score(**fields, compute=compute_eighths, chance=0, perfect=1))
    try:
        kgstore.benchmark(demo, "wl", experiments="add", lengths=6, repeats=2, jobs=1, out="runs/own")
    finally:
        del registry.SCORES["eighths"]  # showing the run must not need the code

    run = kgstore.Run("runs/own")
    assert run.scores.select("eighths", "eighths_low").rows() == [(0.75, 0.75)]
    assert find_numbers_after("mean eighths", capture_run_output(run, capsys).out) == ["0.75"]
    page = html.fromstring(kgstore.write_report(run).read_text(encoding="utf-8"))
    assert get_page_rows(page, "eighths") == [("wl", ["0.75"])]
    async with start_app() as driver:
        await open_run(driver, "own")
        await driver.press_keys(*"mmmm")
        await driver.wait_for_text("eighths (m: next)", "▸0.75", "eighths: the length over 8")


async def test_similarity_scores_match_across_interfaces(demo, capsys):
    run = kgstore.benchmark(
        demo[:20], ["wl"], experiments=["add", "retrieval"], lengths=[4, 6], repeats=2, jobs=0, out="runs/one"
    )
    mrr = f"{run.scores.filter(experiment='retrieval')['mrr'].item():.2f}"
    row = run.scores.filter(experiment="retrieval-by-type").row(0, named=True)
    quality = f"{0.5 + (row['mrr'] - row['chance']) / (1 - row['chance']) / 2:.2f}"
    advice = "Use wl to find similar graphs."
    stdout = capture_run_output(run, capsys).out
    assert stdout.index(advice) < stdout.index("Similarity: retrieval")
    assert find_numbers_after("wl ", stdout[stdout.index("Similarity: retrieval") :])[0] == mrr
    page = html.fromstring(kgstore.write_report(run).read_text(encoding="utf-8"))
    assert page.xpath("//p[@class='lead']/text()")[1] == advice
    assert dict(get_page_rows(page, "retrieval"))["wl"][0].startswith(mrr)
    async with start_app(size=(80, 24)) as driver:
        pane = await open_run(driver, "one")
        verdict = pane.query_one("#similarity")
        assert str(verdict.content).startswith(advice)
        for _ in range(2):
            assert get_grid_rows(pane)["wl"][-2:] == [f"{quality}*", quality]
            await driver.press_keys("l")


async def test_results_tab_fits_80x24(demo):
    techniques = ["schema-profile", "size"]
    run = kgstore.benchmark(demo[:8], techniques, lengths=4, repeats=1, jobs=0, out="runs/one")
    async with start_app(size=(80, 24)) as driver:
        await open_run(driver, "one")
        await driver.wait_for_text(
            *kgstore.experiments(), "retrieval", "One graph is one Recipe and all within 2 hops"
        )
        verdicts = [str(kgstore.recommend(run, question)) for question in ("change", "similarity")]
        await driver.wait_until(
            lambda: all(verdict in " ".join(driver.screen.split()) for verdict in verdicts)
        )
        await driver.press_keys("end")
        await driver.wait_for_text("size: Baseline: the number of triples alone.")
        await driver.press_keys("right", "right")
        await driver.wait_for_text(
            "size on delete · increase_rate 1.00", "delete: Deletes", "increase_rate: the share"
        )
        await driver.press_keys("f8")
        await driver.wait_for_message("Copied")
        assert driver.app.clipboard == kgstore.recommend(run).command
