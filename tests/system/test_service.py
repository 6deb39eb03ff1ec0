"""Concurrent requests, owners, backups and a full store, on real Redis and MinIO with two gateways."""

import hashlib
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from types import SimpleNamespace

import httpx
import pytest
from minio import MinioAdmin
from minio.credentials import StaticProvider

from bioinfuse.client import Client, JobFailed, Refused
from bioinfuse.gateway.api.auth_middleware import COOKIE
from bioinfuse.shared.runtime.store import open_store
from bioinfuse.shared.runtime.supervisor import CLI_COMMAND
from tests.support.fixtures import (
    find_free_port,
    get_stack_settings,
    read_run_log,
    run_cli,
    run_test_stack,
    serve_test_gateway,
    wait_until,
)
from tests.support.toy import compute_expected_result

KEY = "the-admin-key"


def open_http(url, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120)


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with run_test_stack(
        tmp_path_factory.mktemp("service"), ["embedder", "trainer"], BIOINFUSE_API_KEY=KEY
    ) as stack:
        second = stack.add("second", *CLI_COMMAND, "serve", "--port", str(port := find_free_port()))
        wait_until(lambda: "bioinfuse is at" in second.log_file.read_text())
        with (
            Client(stack.url, KEY) as client,
            open_http(stack.url, KEY) as http,
            open_http(f"http://127.0.0.1:{port}", KEY) as second_http,
        ):
            store = open_store(get_stack_settings(stack))
            yield SimpleNamespace(stack=stack, client=client, http=http, second_http=second_http, store=store)


def run_toy(client, **fields):
    return client.run({"kind": "toy", **fields}, progress=False)


def upload_bytes(http, data):
    return "artifact:" + http.post("/v1/artifacts", params={"name": "ward.csv"}, content=data).json()["id"]


def get_download_status(http, reference):
    return http.get(f"/v1/artifacts/{reference.removeprefix('artifact:')}/content").status_code


def cancel_and_wait(job):
    wait_until(lambda: job.cancel().state == "canceled")


def start_long_job(client, seed):
    job = client.submit({"kind": "toy", "seconds": 600, "seed": seed})
    wait_until(lambda: job.refresh().steps[0].progress > 0)
    return job


def test_concurrent_submissions_with_one_key_create_one_job(service):
    def post_job(seed):
        http = (service.http, service.second_http)[seed % 2]
        return http.post("/v1/jobs", json={"kind": "toy", "seed": seed}, headers={"Idempotency-Key": "race"})

    with ThreadPoolExecutor(8) as executor:
        responses = list(executor.map(post_job, range(100, 108)))
    assert sorted(response.status_code for response in responses) == [202] + [409] * 7
    (accepted,) = (response.json() for response in responses if response.status_code == 202)
    job = service.client.job(accepted["id"]).wait(progress=False)
    assert job.read("result.txt") == compute_expected_result(seed=accepted["spec"]["seed"])
    assert [listed.id for listed in service.client.jobs()].count(job.id) == 1


@pytest.mark.parametrize("upload_before_the_job", [False, True])
def test_a_second_upload_of_the_same_bytes_outlives_the_first_job(service, upload_before_the_job):
    data = f"rows {upload_before_the_job}".encode()
    for _ in range(1 + upload_before_the_job):
        reference = upload_bytes(service.http, data)
    job = run_toy(service.client, data=reference)
    if not upload_before_the_job:
        upload_bytes(service.http, data)
    job.delete()
    service.client.gc()
    assert run_toy(service.client, data=reference).read("result.txt") == compute_expected_result(data=data)


def test_a_deleted_job_s_data_is_unreadable_at_once(service, tmp_path):
    (table := tmp_path / "ward.csv").write_bytes(b"private rows")
    service.client.validate({"kind": "toy", "data": table})
    first, second = (run_toy(service.client, data=table, seed=seed) for seed in (1, 2))
    upload = first.json["spec"]["data"]
    first.delete()
    assert {get_download_status(service.second_http, id_) for id_ in first.outputs.values()} == {404}
    assert service.http.post(f"/v1/models/{first.outputs['model']}/predict", content=b"x").status_code == 404
    assert get_download_status(service.second_http, upload) == 200
    second.delete()
    assert get_download_status(service.second_http, upload) == 404
    files = {"ward.csv": {"sha256": hashlib.sha256(b"private rows").hexdigest(), "size": 12}}
    assert service.http.post("/v1/artifacts/folders", json={"name": "m", "files": files}).status_code == 409


def test_of_a_concurrent_retry_and_deletion_exactly_one_succeeds(service):
    for seed in range(8):
        job = service.client.submit({"kind": "toy", "seed": seed, "seconds": 600})
        cancel_and_wait(job)
        with ThreadPoolExecutor(2) as executor:
            retry = executor.submit(service.http.post, f"/v1/jobs/{job.id}/retry")
            deletion = executor.submit(service.second_http.delete, f"/v1/jobs/{job.id}")
        is_retried = retry.result().is_success
        assert is_retried != deletion.result().is_success
        assert (job.id in [listed.id for listed in service.client.jobs()]) == is_retried
        if is_retried:
            cancel_and_wait(job)


def test_a_named_key_sees_only_its_own_jobs_and_files(service):
    keys = {name: service.client.create_key(name) for name in ("first", "second")}
    with (
        Client(service.stack.url, keys["first"]) as owner,
        Client(service.stack.url, keys["second"]) as other,
        open_http(service.stack.url, keys["first"]) as owner_http,
        open_http(service.stack.url, keys["second"]) as other_http,
    ):
        upload = upload_bytes(owner_http, b"the first key's rows")
        job = owner.submit({"kind": "toy", "data": upload}, idempotency_key="same").wait(progress=False)
        own_job = other.submit({"kind": "toy"}, idempotency_key="same").wait(progress=False)
        assert [[listed.id for listed in client.jobs()] for client in (owner, other)] == [
            [job.id],
            [own_job.id],
        ]
        assert service.client.job(job.id).json["owner"] == "first"
        assert get_download_status(service.http, upload) == get_download_status(owner_http, upload) == 200

        values = {"job_id": job.id, "artifact_id": upload.partition(":")[2], "name": "result.txt"}
        for path, methods in service.http.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                if "maintenance" in operation["tags"] or path.startswith("/v1/keys"):
                    assert other_http.request(method, path, json={}).status_code == 403, path
                for model_id in (job.id, job.outputs["model"]) if "_id}" in path else ():
                    response = other_http.request(method, path.format(**values, model_id=model_id))
                    assert response.status_code == 404, path
        for reference in (upload, job.output("result.txt"), f"artifact:{job.outputs['result.txt']}"):
            with pytest.raises(Refused, match="There is no"):
                other.submit({"kind": "toy", "data": reference})
        files = {"a": service.client.artifact(upload)["files"][""]}
        assert other_http.post("/v1/artifacts/folders", json={"name": "m", "files": files}).status_code == 409

        service.client.revoke_key("first")
        assert owner_http.get("/v1/jobs").status_code == 401
    with Client(service.stack.url, service.client.create_key("first")) as rotated:
        assert rotated.job(job.id).read("result.txt") == compute_expected_result(data=b"the first key's rows")
    with pytest.raises(Refused, match="revoke it first"):
        service.client.create_key("second")


def test_signing_out_revokes_the_cookie_and_ends_its_streams(service):
    job = start_long_job(service.client, seed=200)
    cookie = {"Cookie": f"{COOKIE}={service.http.post('/v1/session').cookies[COOKIE]}"}
    service.http.cookies.clear()
    with open_http(service.stack.url) as first, open_http(service.second_http.base_url) as second:
        with second.stream("GET", f"/v1/jobs/{job.id}/events", headers=cookie) as stream:
            lines = stream.iter_lines()
            assert next(lines).startswith("data:")
            assert first.delete("/v1/session", headers=cookie).status_code == 204
            list(lines)
        assert job.refresh().state == "running"
        assert second.get(f"/v1/jobs/{job.id}", headers=cookie).status_code == 401
    cancel_and_wait(job)


def test_a_busy_worker_delays_neither_cached_nor_overflowing_jobs(service):
    run_toy(service.client, seed=300, stages=2)
    long_job = start_long_job(service.client, seed=301)
    assert service.client.submit({"kind": "toy", "seed": 300, "stages": 2}).state == "succeeded"
    waiting = service.client.submit({"kind": "toy", "seed": 302, "width": 2})
    wait_until(lambda: [step["position"] for step in waiting.refresh().json["steps"]] == [1, 2, None])

    overflow = service.stack.add_worker("overflow")
    service.stack.wait_until_ready()
    assert run_toy(service.client, seed=303, stages=2).read("result.txt") == compute_expected_result(303, 2)
    assert waiting.wait(progress=False).read("result.txt") == compute_expected_result(302, width=2)
    assert long_job.refresh().state == "running"
    cancel_and_wait(long_job)
    overflow.process.send_signal(signal.SIGTERM)
    overflow.process.wait(60)
    del service.stack.children["overflow"]


def test_a_job_says_that_its_queue_has_no_worker(service):
    job = service.client.submit(
        {"kind": "cohort-study", "table": "builtin:cleveland", "mapping": "builtin:heart"}
    )
    wait_until(
        lambda: any(
            "no worker consumes the kg-builder queue; position 1" in s.note for s in job.refresh().steps
        )
    )
    cancel_and_wait(job)


def test_a_step_waits_only_for_its_own_inputs(service):
    job = service.client.submit({"kind": "toy", "seed": 400, "seconds": 600, "independent_joins": 2})
    wait_until(
        lambda: (
            [step.state for step in job.refresh().steps] == ["running", "queued", "succeeded", "succeeded"]
        )
    )
    cancel_and_wait(job)


def test_a_step_past_its_timeout_fails_the_job(service):
    with pytest.raises(JobFailed, match=r"exceeded its timeout of 0\.01 minutes"):
        run_toy(service.client, fault="hang", timeout_minutes=0.01)


def test_a_canceled_and_retried_job_has_its_true_times(service):
    def get_time(job, name):
        return datetime.fromisoformat(job.json[name]).timestamp()

    blocker = start_long_job(service.client, seed=500)
    job = service.client.submit({"kind": "toy", "seed": 501, "name": "ward 7"})
    time.sleep(1.1)
    cancel_time = time.time()
    assert get_time(job.cancel(), "finished") > cancel_time - 0.05
    first_seconds = job.json["seconds"]
    cancel_and_wait(blocker)
    job.retry().wait(progress=False)
    run_seconds = get_time(job, "finished") - get_time(job, "started")
    assert job.json["seconds"] == pytest.approx(first_seconds + run_seconds, abs=0.002)
    assert job.json["seconds"] < get_time(job, "finished") - get_time(job, "created")
    assert next(service.client.jobs()).name == "ward 7"


def test_verify_names_a_job_that_has_lost_an_output_and_retry_repairs_it(service):
    job = run_toy(service.client, seed=600)
    assert service.client.verify()["problems"] == []
    digest = hashlib.sha256(compute_expected_result(seed=600)).hexdigest()
    service.store.write(f"blobs/{digest[:2]}/{digest}", b"0" * 64)
    (problem,) = service.client.verify()["problems"]
    assert f"bioinfuse retry {job.id}" in problem
    assert job.retry().wait(progress=False).read("result.txt") == compute_expected_result(seed=600)
    assert service.client.verify()["problems"] == []


def test_a_backup_taken_beside_running_jobs_moves_a_store_to_s3(service, tmp_path):
    def run_and_delete_jobs():
        for seed in range(710, 716):
            source.run(seed=seed, stages=2).delete()
            source.client.gc()

    with serve_test_gateway(tmp_path / "home", api_key=KEY) as source, ThreadPoolExecutor(1) as executor:
        key = source.client.create_key("moved")
        with Client(source.url, key) as owner:
            finished = run_toy(owner, seed=700, name="kept")
            model = owner.upload(finished.download(tmp_path / "out") / "model")
        unfinished = source.submit(seed=701, fault="wait-for-flag", run_log=str(tmp_path / "run_log"))
        wait_until(lambda: read_run_log(tmp_path / "run_log"))
        churn = executor.submit(run_and_delete_jobs)
        while not churn.done():
            assert source.client.backup(tmp_path / "backup")["problems"] == []
        churn.result()
    assert run_cli("verify", tmp_path / "backup").returncode == 0

    (tmp_path / "run_log.open").touch()
    assert service.client.restore(tmp_path / "backup")["jobs"] >= 2
    assert service.client.restore(tmp_path / "backup")["jobs"] == 0
    assert service.client.verify()["problems"] == []
    with Client(service.stack.url, key) as owner:
        (moved,) = owner.jobs()
        assert moved.json == finished.json
        assert owner.download(model, tmp_path / "model").joinpath("inner/weights").read_bytes() == moved.read(
            "result.txt"
        )
    resumed = service.client.job(unfinished.id).wait(progress=False)
    assert resumed.read("result.txt") == compute_expected_result(seed=701)

    service.client.revoke_key("moved")
    service.client.restore(tmp_path / "backup")
    assert service.http.get("/v1/jobs", headers={"Authorization": f"Bearer {key}"}).status_code == 401
    next((tmp_path / "backup" / "blobs").iterdir()).write_bytes(b"damaged")
    assert "missing or corrupt" in run_cli("verify", tmp_path / "backup").stderr


def test_a_full_store_is_not_ready_and_can_be_emptied(service):
    job = run_toy(service.client, data=upload_bytes(service.http, b"x" * 10_000))
    settings = get_stack_settings(service.stack)
    credentials = StaticProvider(settings.s3_access_key, settings.s3_secret_key.get_secret_value())
    admin = MinioAdmin(
        endpoint=settings.s3_endpoint.removeprefix("http://"), credentials=credentials, secure=False
    )
    admin.bucket_quota_set(settings.s3_bucket, 1)
    try:
        wait_until(lambda: service.http.get("/readyz").status_code == 503)
        assert service.http.post("/v1/jobs", json={"kind": "toy"}).status_code == 507
        job.delete()
        assert service.client.gc()["bytes"] > 10_000
    finally:
        admin.bucket_quota_clear(settings.s3_bucket)
    wait_until(lambda: service.http.get("/readyz").status_code == 200)


def test_many_streams_on_another_gateway_each_receive_the_final_event(service):
    job = start_long_job(service.client, seed=800)
    with ExitStack() as resources:
        streams = [
            resources.enter_context(service.second_http.stream("GET", f"/v1/jobs/{job.id}/events"))
            for _ in range(60)
        ]
        job.cancel()
        events = [[line for line in stream.iter_lines() if line.startswith("data:")] for stream in streams]
    assert {json.loads(lines[-1].removeprefix("data:"))["state"] for lines in events} == {"canceled"}
