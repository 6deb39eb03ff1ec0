import os
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from bioinfuse.client import BioinfuseError, JobFailed
from bioinfuse.shared.errors import StoreFull
from tests.support.toy import compute_expected_result


def test_deleting_a_job_and_collecting_removes_its_data(toy):
    shared = toy.upload(b"rows that two jobs use")
    retained, duplicate = toy.run(data=shared), toy.run(data=shared)
    private = toy.run(data=toy.upload(b"a private ward", "ward-7.csv"))
    with pytest.raises(JobFailed) as failure:
        toy.run(fault="input")
    traces = [
        b"a private ward",
        b"ward-7",
        compute_expected_result(data=b"a private ward"),
        private.id.encode(),
        b"Zq-private",
    ]
    assert all(map(toy.store_contains, traces))
    for job in (private, duplicate, failure.value.job):
        job.delete()
    assert toy.client.gc()["bytes"] > 0
    assert not any(map(toy.store_contains, traces))
    assert toy.http.get(f"/v1/jobs/{private.id}").status_code == 404
    assert retained.read("result.txt") == compute_expected_result(data=b"rows that two jobs use")
    assert all(step.cached for step in toy.run(data=shared).steps)


def test_a_later_job_keeps_its_input_and_its_lineage_but_not_the_first_job_s_data(toy):
    first = toy.run(data=toy.upload(b"early rows", "early.csv"))
    second = toy.run(data=first.output("result.txt"))
    first.delete()
    toy.client.gc()
    assert toy.store_contains(compute_expected_result(data=b"early rows"))
    assert not toy.store_contains(b"early rows")
    assert toy.client.artifact(second.outputs["result.txt"])["lineage"][-1]["name"] == "early.csv"


def test_unused_uploads_lapse_and_uploaded_models_stay(toy, tmp_path):
    job = toy.run(seed=11)
    model = toy.client.upload(job.download(tmp_path) / "model")
    job.delete()
    toy.upload(b"never used")
    toy.client.gc()
    assert toy.store_contains(b"never used")
    for pin in toy.root.glob("refs/*/*/*"):
        os.utime(pin, (0, 0))
    toy.client.gc()
    assert not toy.store_contains(b"never used")
    assert len(toy.client.predict(model, "text")) == 1
    toy.client.delete(model)
    toy.client.gc()
    assert not toy.store_contains(compute_expected_result(seed=11))


def test_a_model_uploaded_for_one_prediction_goes_with_its_job(toy, tmp_path):
    trained = toy.run(seed=13)
    model = trained.download(tmp_path) / "model"
    used = toy.client.run({"kind": "predict", "model": model, "data": "builtin:cleveland"})
    for job in (trained, used):
        job.delete()
    toy.client.gc()
    assert not toy.store_contains(compute_expected_result(seed=13))


def test_a_damaged_job_stops_collection_until_it_is_deleted(toy):
    job = toy.run(seed=12)
    (toy.root / "jobs" / job.id / "job.json").write_text("{")
    with pytest.raises(BioinfuseError, match=f"{job.id}.*Delete its job"):
        toy.client.gc()
    assert toy.store_contains(compute_expected_result(seed=12))
    toy.client.delete(job.id)
    toy.client.gc()
    assert not toy.store_contains(job.id.encode())


def test_gc_frees_space_in_a_store_that_rejects_even_empty_objects(toy, monkeypatch):
    def write_unless_full(key, data):
        if toy.store_contains(b"the largest garbage"):
            raise StoreFull("The store is full.")
        write(key, data)

    retained, job = toy.run(seed=14), toy.run(data=toy.upload(b"the largest garbage" * 10_000))
    write = toy.gateway.store.write
    monkeypatch.setattr(toy.gateway.store, "write", write_unless_full)
    job.delete()
    toy.client.gc()
    assert not toy.store_contains(compute_expected_result(data=b"the largest garbage" * 10_000))
    assert retained.read("result.txt") == compute_expected_result(seed=14)


def test_lost_lists_are_rebuilt(toy):
    toy.run()
    before = [job.json for job in toy.client.jobs()]
    shutil.rmtree(toy.root / "index")
    toy.client.gc()
    assert [job.json for job in toy.client.jobs()] == before


def test_collecting_is_safe_beside_running_jobs(toy):
    def run_and_delete_jobs(seed):
        for _ in range(3):  # each round reuses blobs that the previous round released
            job = toy.run(seed=seed, stages=3, width=2)
            assert job.read("result.txt") == compute_expected_result(seed=seed, stages=3, width=2)
            job.delete()

    with ThreadPoolExecutor(2) as pool:
        futures, collections = [pool.submit(run_and_delete_jobs, seed) for seed in (20, 21)], 0
        while not all(future.done() for future in futures):
            toy.client.gc()
            collections += 1
            wait(futures, timeout=0.15)
        for future in futures:
            future.result()
    assert collections > 1


def test_a_repeated_submission_leaves_no_upload_after_deletion(toy, tmp_path):
    (table := tmp_path / "ward.csv").write_bytes(b"rows that are submitted twice")
    for _ in range(2):
        job = toy.client.submit({"kind": "toy", "data": table}, idempotency_key="repeated")
    url = f"/v1/artifacts/{job.json['spec']['data'].removeprefix('artifact:')}/content"
    job.wait(progress=False)
    assert toy.http.get(url).status_code == 200
    job.delete()
    assert toy.http.get(url).status_code == 404
