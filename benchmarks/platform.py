"""What the platform itself costs, on real Redis and MinIO. Times are wall-clock: run it on an idle machine.

`python -m benchmarks.platform steps predict` runs only those parts.
"""

import hashlib
import os
import socket
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import httpx

from benchmarks.harness import Table, get_data_directory, measure
from bioinfuse.client import Client
from bioinfuse.gateway.jobs.catalog import Catalog
from bioinfuse.gateway.launcher.up import Stack
from bioinfuse.shared.builtin import get_builtin_path
from bioinfuse.shared.runtime.artifacts import compute_fingerprint
from bioinfuse.shared.runtime.jobs import JobRepository
from bioinfuse.shared.runtime.store import open_store
from tests.support.fixtures import get_stack_settings, run_test_stack, wait_until

STORED_JOBS = 10_000
OPEN_STREAMS = 500
UPLOAD_MB = 2048
STUDY = {"kind": "cohort-study", "table": "builtin:cleveland", "mapping": "builtin:heart", "repeats": 1}


def add_percentiles(table: Table, case: str, seconds: list[float]) -> None:
    p95 = statistics.quantiles(seconds, n=20)[-1]
    table.note(case, median=1000 * statistics.median(seconds), p95=1000 * p95, unit="ms")


def time_get(http: httpx.Client, path: str, **query: str) -> float:
    return measure(lambda: http.get(path, params=query).raise_for_status()).wall


def measure_steps(table: Table, stack: Stack, client: Client) -> None:
    """The time of a chain of 51 steps that do nothing, less that of a chain of one."""
    stack.add_worker("embedder"), stack.add_worker("trainer")
    stack.wait_until_ready()

    def time_chain(stages: int, seed: int) -> float:
        job = client.run({"kind": "toy", "stages": stages, "seed": seed}, progress=False).json
        return (
            datetime.fromisoformat(job["finished"]) - datetime.fromisoformat(job["created"])
        ).total_seconds()

    time_chain(2, 0)
    for case in ("added per step", "added per reused step"):
        added = [(time_chain(51, seed) - time_chain(1, 100 + seed)) / 50 for seed in range(1, 6)]
        table.note(case, median=1000 * statistics.median(added), unit="ms")


def measure_predict(table: Table, stack: Stack, client: Client) -> None:
    """One patient, from the default study's model."""
    for queue in ("kg-builder", "embedder", "trainer", "trainer-predict"):
        stack.add_worker(queue)
    model = client.run(STUDY | {"classifiers": ["logistic"]}, progress=False).outputs["model"]
    header, *rows = get_builtin_path("cleveland").read_text().splitlines()
    with httpx.Client(base_url=stack.url, headers={"Content-Type": "text/csv"}, timeout=60) as http:

        def time_prediction(row: str) -> float:
            return measure(
                lambda: http.post(
                    f"/v1/models/{model}/predict", content=f"{header}\n{row}"
                ).raise_for_status()
            ).wall

        time_prediction(rows[0])
        add_percentiles(table, "one patient", [time_prediction(row) for row in rows])


def measure_reading(table: Table, stack: Stack, client: Client) -> None:
    """Copies of one finished job fill the store. Each timed job and page is read for the first time."""
    stack.add_worker("embedder"), stack.add_worker("trainer")
    view = client.run({"kind": "toy", "stages": 4, "width": 4}, progress=False)
    jobs = JobRepository(open_store(get_stack_settings(stack)))
    catalog, (record, _) = Catalog(jobs), jobs.load_job(view.id)
    finished = catalog.load_view(view.id)

    def store_copy(number: int) -> str:
        job = record.model_copy(
            update={"id": compute_fingerprint(number)[:16], "created": record.created - number - 1}
        )
        copy = finished.model_copy(update={"id": job.id})
        jobs.create(job)
        jobs.write_marker(job.id, 1, "summary", copy.model_dump_json().encode())
        catalog.index_finished_run(job, copy)
        return job.id

    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(store_copy, range(STORED_JOBS)))
    with httpx.Client(base_url=stack.url, timeout=60) as http:
        add_percentiles(
            table,
            f"a job, of {STORED_JOBS:,}",
            [time_get(http, f"/v1/jobs/{job_id}") for job_id in ids[::100]],
        )
        for label, query in (("", {}), (", filtered", {"state": "succeeded", "kind": "toy"})):
            seconds = []
            for _ in range(40):
                seconds.append(time_get(http, "/v1/jobs", **query))
                query["page_token"] = http.get("/v1/jobs", params=query).json()["next_page_token"]
            add_percentiles(table, f"a page of 20 jobs{label}", seconds)


def measure_streams(table: Table, stack: Stack, client: Client) -> None:
    """Reading a job while streams follow it, and while each stream follows its own queued job."""
    stack.add_worker("embedder")
    running, *queued = (
        client.submit({"kind": "toy", "seconds": 3600, "seed": seed}) for seed in range(OPEN_STREAMS + 1)
    )
    wait_until(lambda: running.refresh().steps[0].progress > 0)
    cases = {"no streams": [], "streams on it": [running] * OPEN_STREAMS, "streams on other jobs": queued}
    with httpx.Client(base_url=stack.url, timeout=60) as http:
        for case, jobs in cases.items():
            with ExitStack() as connections:
                for job in jobs:  # raw sockets, so that the measuring process does no work for them
                    connection = connections.enter_context(
                        socket.create_connection(("127.0.0.1", http.base_url.port))
                    )
                    connection.sendall(
                        f"GET /v1/jobs/{job.id}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
                    )
                    assert b" 200 " in connection.recv(64)
                time.sleep(5)
                seconds = [time_get(http, f"/v1/jobs/{running.id}") for _ in range(500)]
                add_percentiles(table, f"a running job, with {len(jobs) or ''} {case}", seconds)


def measure_transfer(table: Table, stack: Stack, client: Client) -> None:
    block, sent, received = os.urandom(2**20), hashlib.sha256(), hashlib.sha256()

    def generate_blocks():
        for _ in range(UPLOAD_MB):
            sent.update(block)
            yield block

    with httpx.Client(base_url=stack.url, timeout=600) as http:
        upload = measure(
            lambda: http.post("/v1/artifacts?name=large", content=generate_blocks()).raise_for_status()
        )
        start_time = time.perf_counter()
        with http.stream("GET", f"{upload.result.headers['Location']}/content") as response:
            for chunk in response.iter_bytes():
                received.update(chunk)
    assert received.digest() == sent.digest()
    table.note("2 GB upload", median=upload.wall, unit="s")
    table.note("2 GB download", median=time.perf_counter() - start_time, unit="s")
    status = Path(f"/proc/{stack.children['gateway'].process.pid}/status").read_text()
    table.note(
        "the gateway's peak memory", median=int(status.split("VmHWM:")[1].split()[0]) / 1024, unit="MB"
    )


def measure_scaling(table: Table, stack: Stack, client: Client) -> None:
    """The same corpus built by one warm text-miner worker and by two, with nothing reused."""
    literature = get_data_directory() / "literature"
    spec = {
        "kind": "ggi-train",
        "documents": literature / "abstracts",
        "knowledge": literature / "knowledge/kegg/hsa05*",
    }
    spec |= {"kernels": ["wl"], "folds": 4}

    def time_uncached_job(job_spec: dict) -> float:
        job = client.submit(job_spec)
        seconds = measure(lambda: job.wait(progress=False)).wall
        assert not any(step.cached for step in job.steps)
        job.delete()
        client.gc()
        return seconds

    seconds = []
    for name in ("text-miner", "second"):
        stack.add_worker("text-miner", name)
        wait_until(
            lambda: (
                len(next(q for q in client.queues() if q["name"] == "text-miner")["workers"])
                == len(seconds) + 1
            )
        )
        time_uncached_job(spec | {"documents": literature / "biored"})
        seconds.append(time_uncached_job(spec))
    table.compare("two text-miner workers", "one worker", ours=seconds[1], theirs=seconds[0])


def main() -> None:
    parts = {
        part.__name__.removeprefix("measure_"): part
        for part in (
            measure_steps,
            measure_predict,
            measure_reading,
            measure_streams,
            measure_transfer,
            measure_scaling,
        )
    }
    table = Table("The platform, on real Redis and MinIO")
    for name in sys.argv[1:] or parts:
        with (
            tempfile.TemporaryDirectory() as directory,
            run_test_stack(Path(directory), [], PYTHONPATH=str(Path(__file__).parents[1])) as stack,
            Client(stack.url) as client,
        ):
            parts[name](table, stack, client)
    table.show()


if __name__ == "__main__":
    main()
