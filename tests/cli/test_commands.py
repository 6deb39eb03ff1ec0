import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from bioinfuse.cli.main import main
from tests.support.toy import compute_expected_result


@pytest.fixture
def cli(toy, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BIOINFUSE_URL", toy.url)

    def invoke(line, job=None):
        if job:
            (tmp_path / "job.yaml").write_text(job)
        return CliRunner().invoke(main, line, catch_exceptions=False)

    return invoke


def test_run_then_predict(cli, tmp_path):
    result = cli("run job.yaml --out results", "kind: toy\nwidth: 2")
    assert (result.exit_code, json.loads(result.stdout)["parts"]) == (0, 2)
    assert "[3/3] join" in result.stderr
    assert (tmp_path / "results/result.txt").read_bytes() == compute_expected_result(width=2)
    job = json.loads((tmp_path / "results/job.json").read_text())
    for model in ("results/model", "results", job["id"], f"artifact:{job['outputs']['model']}"):
        assert cli(f"predict {model} job.yaml").stdout.startswith(
            "name,probability,prediction,loaded\njob.yaml,0.5"
        )


@pytest.mark.parametrize(
    ("job", "code", "message"),
    [
        ("kind: toy\nfault: input", 1, "patients.csv, row 2"),
        ("kind: toy\nwidht: 1", 2, 'widht: unknown field. Did you mean "width"?'),
        ("kind: toy\ndata: absent.csv", 2, "there is no file"),
        ("kind: tyo", 2, "unknown kind"),
        ("kind: [", 2, "job.yaml, line 1"),
    ],
)
def test_exit_codes(cli, tmp_path, job, code, message):
    result = cli("run job.yaml --out results", job)
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr
    assert (tmp_path / "results/job.json").exists() == (code == 1)


def test_managing_a_job(cli, tmp_path):
    job = cli("submit job.yaml", f"kind: toy\nfault: until-flag\nrun_log: {tmp_path}/run_log").stdout.strip()
    assert cli(f"status {job} --wait").exit_code == 1
    assert "The flag file is missing." in cli(f"status {job}").stdout
    assert job in cli("jobs --state failed").stdout
    assert "mix 0.0.0: mixing" in cli(f"logs {job}").stdout
    assert cli(f"download {job}").exit_code == 1
    (tmp_path / "run_log.open").touch()
    assert cli(f"retry {job} --out again").exit_code == 0
    assert cli(f"download {job} --out copy").exit_code == 0
    assert (tmp_path / "copy/result.txt").read_bytes() == compute_expected_result()
    assert cli(f"delete {job}").exit_code == 0
    assert cli("gc").stdout.startswith("Freed")
    assert cli(f"status {job}").exit_code == 2
    slow = cli("submit job.yaml", "kind: toy\nseconds: 600").stdout.strip()
    assert cli(f"cancel {slow}").stdout == f"{slow} canceled\n"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("serve --host 0.0.0.0", "BIOINFUSE_API_KEY"),
        ("flower", "BIOINFUSE_FLOWER_PASSWORD"),
        ("worker embedder", "BIOINFUSE_BROKER_URL"),
        ("worker nothing", "The services are"),
        ("demo nothing", "The demos are"),
    ],
)
def test_servers_refuse_to_start_open_or_unset(cli, line, message):
    result = cli(line)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_wrong_setting_is_named(cli, monkeypatch):
    monkeypatch.setenv("BIOINFUSE_SLOTS", "many")
    assert "BIOINFUSE_SLOTS" in cli("serve").stderr


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import bioinfuse.cli.main", {"httpx", "yaml", "pydantic"}),
        ("import bioinfuse.client", {"pandas", "pydantic", "celery"}),
        ("from bioinfuse.client import Client; Client().demos()", {"numpy", "pyarrow", "torch", "sklearn"}),
    ],
)
def test_start_up_loads_only_what_it_needs(code, absent):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert absent.isdisjoint(loaded.split())
