"""Tests of the survey's HTML page, in a headless browser."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from support import EX, build_graphs

import kgstore
from kgstore.analysis.survey import html_page

MARKUP = "</script><img src=x onerror=document.title=1>"
# Simulates user input, and stores the observed state in a data attribute of the page.
INTERACTION_SCRIPT = """<script>
const observed = {};
const text = id => document.getElementById(id).hidden ? null : document.getElementById(id).textContent;
const type = words => { search.value = words; search.dispatchEvent(new Event("input")); };
const hover = (x, y) => {
  const box = canvas.getBoundingClientRect();
  canvas.dispatchEvent(new PointerEvent("pointermove", { clientX: box.left + x, clientY: box.top + y }));
  return text("tip");
};
const [x, y] = toScreenPosition(5);
observed.opacity = canvas.getContext("2d").getImageData(x, y, 1, 1).data[3];
observed.hovered = hover(x, y);
observed.corner = hover(2, 2);
type("G001");
observed.search = text("status");
observed.rows = document.querySelectorAll("#outliers tbody tr:not([hidden])").length;
type("onerror");
observed.markup = text("tip");
document.getElementById("reset").click();
observed.reset = text("status");
document.querySelector("button.cluster").click();
observed.cluster = text("status");
observed.images = document.images.length;
observed.requests = performance.getEntriesByType("resource").length;
document.body.dataset.observed = JSON.stringify(observed);
</script>"""


@pytest.fixture(scope="module")
def result():
    turtles = [f":box{n} a :Kind{n % 2}; :holds :thing{n % 2}; :weight {n} ." for n in range(24)]
    turtles[0] += f':box0 :note "{MARKUP}" .'
    return kgstore.survey(build_graphs(*turtles), clusters=2)


def test_page_search_and_hover(result, tmp_path):
    browser = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    file = tmp_path / "survey.html"
    result.save(file)
    file.write_text(file.read_text().replace("</body>", INTERACTION_SCRIPT + "</body>"))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom window-size=1300,800"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
        file.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    observed = json.loads(html.unescape(re.search(r'<body data-observed="([^"]*)"', dom)[1]))

    assert observed.pop("opacity") > 0
    assert observed.pop("hovered").startswith(f"{EX}g0005\nCluster")
    assert MARKUP in observed.pop("markup")
    counts = {"search": "10 of 24 graphs", "rows": 10, "reset": "24 graphs", "cluster": "12 of 24 graphs"}
    assert observed == counts | {"corner": None, "images": 0, "requests": 0}


def test_unmapped_graphs_are_plotted_with_their_cluster(result, tmp_path, monkeypatch):
    monkeypatch.setattr(html_page, "MAX_POINTS", 10)
    result.save(tmp_path / "survey.html")
    data = json.loads(
        re.search(r'application/json">(.*?)</script>', (tmp_path / "survey.html").read_text())[1]
    )
    points = np.array(data["points"])
    clusters = np.array(data["clusters"])
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(24)
    assert (clusters[distances.argmin(axis=1)] == clusters).all()
