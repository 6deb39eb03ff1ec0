"""Real Redis, MinIO, gateway and worker processes, killed in the middle of their work."""

import signal
import time

import httpx
import pytest
import redis

from bioinfuse.client import Client, JobFailed
from bioinfuse.shared.runtime.broker import VISIBILITY_SECONDS, get_unacked_key
from bioinfuse.shared.runtime.supervisor import CLI_COMMAND
from tests.support.fixtures import (
    find_free_port,
    has_exited,
    read_run_log,
    run_test_stack,
    wait_until,
)
from tests.support.toy import compute_expected_result


class StackHarness:
    def __init__(self, stack, client, run_log):
        self.stack, self.client, self.run_log = stack, client, run_log
        self.redis = redis.Redis.from_url(stack.settings["BIOINFUSE_BROKER_URL"])

    def start(self, **fields):
        """Submit a job, and return once its first step is running."""
        started = len(self.runs)
        job = self.client.submit({"kind": "toy", "run_log": str(self.run_log), **fields})
        wait_until(lambda: len(self.runs) > started)
        return job

    @property
    def runs(self):
        return read_run_log(self.run_log)

    def kill(self, name, signal_number=signal.SIGKILL):
        process = self.stack.children[name].process
        process.send_signal(signal_number)
        process.wait(60)

    def restart_stopped_children(self):
        for child in self.stack.children.values():
            if not child.is_running:
                child.start()


def wait_for_result(job):
    return job.wait(progress=False, timeout=180).read("result.txt")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with run_test_stack(tmp_path_factory.mktemp("stack"), ["embedder", "trainer"]) as running:
        yield running


@pytest.fixture
def harness(stack, tmp_path):
    with Client(stack.url) as client:
        harness = StackHarness(stack, client, tmp_path / "run_log")
        yield harness
        harness.restart_stopped_children()
        stack.wait_until_ready()


def test_a_killed_worker_s_step_goes_on_from_its_checkpoint(harness):
    job = harness.start(seconds=3, checkpoints=True)
    wait_until(lambda: job.refresh().steps[0].progress > 0.2)
    harness.kill("embedder")
    wait_until(lambda: has_exited(harness.runs[0].split()[-1]))
    harness.restart_stopped_children()
    assert wait_for_result(job) == compute_expected_result()
    assert [int(run.split()[2]) > 0 for run in harness.runs] == [False, True]


def test_a_step_longer_than_the_visibility_timeout_is_delivered_once(harness):
    spare = harness.stack.add_worker("embedder", "spare")
    job = harness.start(seconds=600)
    (tag,) = harness.redis.hkeys(get_unacked_key("embedder"))
    while job.refresh().steps[0].seconds < 1.6 * VISIBILITY_SECONDS:
        assert (harness.redis.hkeys(get_unacked_key("embedder")), harness.redis.llen("embedder")) == (
            [tag],
            0,
        )
        wait_until(lambda seconds=job.steps[0].seconds: job.refresh().steps[0].seconds > seconds + 1)
    assert len(harness.runs) == 1
    wait_until(lambda: job.cancel().state == "canceled")
    harness.kill(spare.name, signal.SIGTERM)
    del harness.stack.children[spare.name]


def test_sigterm_checkpoints_a_long_step_and_finishes_a_short_one(harness):
    long = harness.start(seconds=4, checkpoints=True, seed=1)
    harness.kill("embedder", signal.SIGTERM)
    assert long.refresh().steps[0].state == "queued"
    harness.restart_stopped_children()
    assert wait_for_result(long) == compute_expected_result(seed=1)
    assert int(harness.runs[1].split()[2]) > 0

    short = harness.start(seconds=1, seed=2)
    harness.kill("embedder", signal.SIGTERM)
    assert short.refresh().steps[0].state == "succeeded"
    assert wait_for_result(short) == compute_expected_result(seed=2)


def test_jobs_outlive_a_redis_that_forgets_everything(harness):
    running = harness.start(seconds=0.5, stages=2, width=2, seed=3)
    harness.kill("redis")
    accepted_meanwhile = harness.client.submit({"kind": "toy", "seed": 4, "width": 2})
    harness.restart_stopped_children()
    assert wait_for_result(running) == compute_expected_result(seed=3, stages=2, width=2)
    assert wait_for_result(accepted_meanwhile) == compute_expected_result(seed=4, width=2)
    assert len(harness.runs) == 4


def test_a_step_waits_for_minio_and_keeps_its_work(harness):
    job = harness.start(seconds=1, seed=5)
    harness.kill("minio")
    assert httpx.get(f"{harness.stack.url}/readyz", trust_env=False, timeout=60).status_code == 503
    process = harness.runs[0].split()[-1]
    time.sleep(3)  # the step ends while the store is away
    harness.restart_stopped_children()
    assert wait_for_result(job) == compute_expected_result(seed=5)
    assert [run.split()[-1] for run in harness.runs] == [process]


def test_a_second_gateway_serves_the_jobs_of_a_killed_one(harness):
    port = find_free_port()
    harness.stack.add("second", *CLI_COMMAND, "serve", "--port", str(port))
    job = harness.start(seconds=1, stages=2, seed=6)
    with Client(f"http://127.0.0.1:{port}") as second:
        wait_until(lambda: "bioinfuse is at" in harness.stack.children["second"].log_file.read_text())
        spec = {"kind": "toy", "seed": 7}
        assert (
            harness.client.submit(spec, idempotency_key="k").id == second.submit(spec, idempotency_key="k").id
        )
        harness.kill("gateway")
        assert wait_for_result(second.job(job.id)) == compute_expected_result(seed=6, stages=2)
    harness.kill("second")
    del harness.stack.children["second"]
    harness.restart_stopped_children()
    assert wait_for_result(job) == compute_expected_result(
        seed=6, stages=2
    )  # `wait` reconnects after the gateway restarts


def test_cancel_holds_across_restarts(harness):
    job = harness.start(seconds=600, seed=8)
    harness.kill("embedder")
    job.cancel()
    harness.kill("gateway")
    harness.restart_stopped_children()
    wait_until(
        lambda: not harness.redis.hlen(get_unacked_key("embedder")) and not harness.redis.llen("embedder")
    )
    with pytest.raises(JobFailed, match="canceled"):
        wait_for_result(job)
    assert len(harness.runs) == 1


def test_a_step_that_keeps_killing_its_worker_fails_after_three_tries(harness):
    with pytest.raises(JobFailed, match="three tries"):
        wait_for_result(harness.start(fault="kill-worker"))
    assert len(harness.runs) == 3
