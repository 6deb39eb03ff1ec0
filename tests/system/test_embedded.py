"""Embedded processes that share one directory."""

import json
import signal
import subprocess
from contextlib import contextmanager

import pytest

from bioinfuse.client import Client
from bioinfuse.shared.runtime.supervisor import CLI_COMMAND
from tests.support.fixtures import PLUGIN, has_exited, read_run_log, run_cli, wait_until
from tests.support.toy import compute_expected_result


@pytest.fixture
def run_log(tmp_path, monkeypatch):
    monkeypatch.setenv("BIOINFUSE_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("BIOINFUSE_PLUGINS", PLUGIN)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "run_log"


@contextmanager
def start_cli(*arguments):
    """Yield the process and the last word of its first line: a job's id, or a gateway's address."""
    with subprocess.Popen([*CLI_COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stderr.readline().split()[-1]
        finally:
            process.kill()


def write_job_file(run_log, **fields):
    (run_log.parent / "job.json").write_text(json.dumps({"kind": "toy", "run_log": str(run_log), **fields}))
    return "job.json"


def test_serve_takes_over_only_once_the_owner_has_died(run_log):
    with start_cli("run", write_job_file(run_log, fault="hang", width=3)) as (owner, job_id):
        wait_until(lambda: read_run_log(run_log))
        with start_cli("serve", "--port", "0") as (_, url), Client(url) as client:
            queued_id = run_cli("submit", write_job_file(run_log.with_name("other"), seed=1)).stdout.strip()
            assert client.job(queued_id).wait(progress=False).read("result.txt") == compute_expected_result(
                seed=1
            )
            before = read_run_log(run_log)
            assert {step["tries"] for step in client.job(job_id).json["steps"]} <= {0, 1}
            owner.kill()
            wait_until(lambda: all(has_exited(line.split()[-1]) for line in before))
            wait_until(lambda: len(read_run_log(run_log)) > len(before))


def test_a_killed_server_s_job_finishes_after_a_restart(run_log):
    with start_cli("serve", "--port", "0") as (_, url), Client(url) as client:
        job_id = client.submit(write_job_file(run_log, seconds=1, stages=2)).id
        wait_until(lambda: len(read_run_log(run_log)) == 2)
    with start_cli("serve", "--port", "0") as (server, url), Client(url) as client:
        wait_until(
            lambda: list(client.jobs(state="succeeded"))
        )  # it is listed though nobody has asked for it
        assert client.job(job_id).read("result.txt") == compute_expected_result(stages=2)
        server.terminate()
        assert server.wait(60) == 0
    assert [line.split()[0] for line in read_run_log(run_log)] == ["0.0.0", "0.1.0", "0.1.0"]


def test_ctrl_c_cancels_the_job(run_log):
    with start_cli("run", write_job_file(run_log, fault="hang")) as (process, job_id):
        (line,) = wait_until(lambda: read_run_log(run_log))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert has_exited(line.split()[-1])
    assert json.loads(run_cli("status", job_id, "--json").stdout)["state"] == "canceled"
