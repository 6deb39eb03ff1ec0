"""Jobs arrive while every kind of process is killed, with deletions and `gc` in between. `make chaos`
runs it.
"""

import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from bioinfuse.client import BioinfuseError, Client, Refused
from bioinfuse.client.http import retry_while_unavailable
from tests.support.fixtures import read_run_log, run_test_stack, wait_until
from tests.support.toy import compute_expected_result

JOB_COUNT = 160
WORKERS = ["embedder", "embedder-2", "embedder-3"]
KILL_TARGETS = WORKERS * 9 + ["trainer", "gateway", "redis", "minio"] * 3
MIN_KILLS_INSIDE_STEPS = 20


@pytest.mark.chaos
def test_no_job_is_lost_or_wrong(tmp_path):
    rng, run_log, kills_done = random.Random(0), tmp_path / "run_log", threading.Event()
    specs = [
        {"kind": "toy", "seed": seed, "stages": rng.randint(1, 2), "width": rng.randint(1, 2), "seconds": 1.5}
        for seed in range(JOB_COUNT)
    ]
    with run_test_stack(tmp_path, ["embedder", "trainer"]) as stack, Client(stack.url) as client:
        for name in WORKERS[1:]:
            stack.add_worker("embedder", name)

        def call(action):
            return retry_while_unavailable(action, 300)

        def submit(spec):
            time.sleep(0.7)  # so that jobs keep arriving while processes die
            spec = spec | {"run_log": str(run_log)}
            return call(lambda: client.submit(spec, idempotency_key=str(spec["seed"])))

        def delete_and_collect():
            """Delete every fourth job once it has the right result."""
            deleted_ids = set()
            while not kills_done.wait(4):
                with suppress(BioinfuseError):
                    for job in list(client.jobs(state="succeeded")):
                        if job.json["spec"]["seed"] % 4 == 0:
                            assert job.read("result.txt") == compute_expected_result(**job.json["spec"])
                            deleted_ids.add(job.id)
                            job.delete()
                    client.gc()
            return deleted_ids

        with ThreadPoolExecutor(1) as submitter, ThreadPoolExecutor(1) as deleter:
            submitted, deletions = submitter.map(submit, specs), deleter.submit(delete_and_collect)
            try:
                for count, name in enumerate(rng.sample(KILL_TARGETS, len(KILL_TARGETS))):
                    time.sleep(rng.uniform(2, 4))
                    child = stack.children[name]
                    assert child.is_running, f"{name} died by itself"
                    if name in WORKERS:
                        wait_for_step_start(run_log, child.process.pid)
                    child.process.send_signal(signal.SIGTERM if count % 13 == 12 else signal.SIGKILL)
                    child.process.wait(120)
                    time.sleep(rng.uniform(0, 1))
                    child.start()
            finally:
                kills_done.set()
            jobs, deleted_ids = list(submitted), deletions.result()

        for job_id in deleted_ids:  # completes a deletion that a kill interrupted
            with suppress(Refused):
                call(lambda job_id=job_id: client.delete(job_id))
        for job, spec in zip(jobs, specs, strict=True):
            if job.id not in deleted_ids:
                assert job.wait(progress=False, timeout=900).read("result.txt") == compute_expected_result(
                    **spec
                )
        client.gc()
        assert Counter(job.state for job in client.jobs()) == {"succeeded": JOB_COUNT - len(deleted_ids)}
        assert client.verify()["problems"] == []
        runs = read_run_log(run_log)
        repeated = len(runs) - len({run.split()[0] for run in runs})
        print(
            f"\n{JOB_COUNT} jobs correct, {len(deleted_ids)} deleted; {len(KILL_TARGETS)} kills, "
            f"{repeated} in steps"
        )
        assert repeated >= MIN_KILLS_INSIDE_STEPS
        assert deleted_ids


def wait_for_step_start(run_log, worker_pid):
    """Return when the worker, which leads its own process group, has just started a step."""
    offset = len(read_run_log(run_log))
    wait_until(lambda: any(f" group {worker_pid} " in run for run in read_run_log(run_log)[offset:]))
