"""What the docs show is true: the reference is current, links lead somewhere, and the code runs."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from bioinfuse.client import Client
from bioinfuse.gateway.reference import render_reference

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The other examples need the user's own files.
SELF_CONTAINED = [
    "coded-cohort",
    "embed-ontology",
    "gene-cohort",
    "gene-network",
    "ggi-corpus",
    "heart-graph",
    "network-questions",
    "onto2sen",
    "survival",
]


def read_python_block(page):
    return re.search(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def run_python(tmp_path, *arguments):
    result = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def test_the_job_reference_is_current():
    assert (ROOT / "docs/jobs.md").read_text() == render_reference(), "run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("tutorial", sorted(ROOT.glob("examples/tutorials/*.py")), ids=lambda path: path.stem)
def test_tutorials_run(tutorial, tmp_path):
    assert run_python(tmp_path, tutorial).strip()


@pytest.mark.slow
@pytest.mark.parametrize("name", SELF_CONTAINED)
def test_example_jobs_run(name, run_job):
    assert (run_job(ROOT / f"examples/{name}.yaml") / "metrics.json").exists()


def test_the_client_s_example_runs(tmp_path):
    assert float(run_python(tmp_path, "-c", read_python_block("interfaces.md")).split()[0]) > 0.85
    assert (tmp_path / "out/study/report.html").exists()


def test_the_example_step_runs(tmp_path, monkeypatch):
    (tmp_path / "line_count.py").write_text(read_python_block("architecture.md"))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("BIOINFUSE_PLUGINS", "line_count")
    with Client(home=tmp_path) as client:
        assert client.run({"kind": "line-count", "text": "builtin:cleveland"}).metrics == {"lines": 304}
