"""The README's accuracy figures hold on the real tasks in KGSTORE_TASKS."""

import os
import re
import runpy
from pathlib import Path

import pytest

import kgstore

ROOT = Path(__file__).parent.parent
TASKS = runpy.run_path(str(ROOT / "benchmarks" / "tasks.py"))["HEADLINE_TASKS"]
TOLERANCE = 0.003  # rounding to three decimals, and ties that another BLAS breaks differently

pytestmark = [
    pytest.mark.skipif(not os.environ.get("KGSTORE_TASKS"), reason="KGSTORE_TASKS is not set"),
    pytest.mark.filterwarnings("ignore::kgstore.KgstoreWarning"),
    pytest.mark.xdist_group("real_tasks"),
]


def read_headline_scores():
    """Return the `schema-profile` column of the README's table, whose rows are in the order of TASKS."""
    table = (ROOT / "README.md").read_text().partition("<!-- headline -->")[2].partition("<!-- end -->")[0]
    scores = re.findall(r"^\| [^|]+ \| (\d\.\d+) \|", table, re.MULTILINE)
    return dict(zip(TASKS, map(float, scores), strict=True))


@pytest.mark.parametrize("task", TASKS)
def test_default_embedding_matches_readme(task):
    score = TASKS[task].score(kgstore.embedder("schema-profile"))
    assert score == pytest.approx(read_headline_scores()[task], abs=TOLERANCE)
