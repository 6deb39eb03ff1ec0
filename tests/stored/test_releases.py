"""What each release stored opens whole in this one, and its models predict what they did."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from bioinfuse.client import Client
from bioinfuse.shared.runtime.artifacts import ArtifactRepository
from bioinfuse.shared.runtime.settings import Settings
from bioinfuse.shared.runtime.store import open_store

RELEASES = sorted(Path(__file__).parent.glob("*.zip"))
UNFINISHED = sorted(Path(__file__).parent.glob("unfinished/*.zip"))


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.stem)
def stored(request, tmp_path_factory):
    home = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(request.param, home)
    with Client(home=home) as client:
        client.gc()
        yield client


@pytest.mark.parametrize("archive", UNFINISHED, ids=lambda path: path.stem)
def test_canceled_and_unfinished_jobs_finish(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    with Client(home=tmp_path) as client:
        jobs = [job for job in client.jobs() if job.state != "succeeded"]
        assert {job.state for job in jobs} == {"canceled", "queued", "running"}
        # One canceled job of each kind, the partly finished study, and one job that never started.
        selected = [job for job in jobs if job.state != "queued" or job.kind == "gene-network"]
        for job in selected:
            created = job.json["created"]
            if job.state == "canceled":
                job.retry()
            job.wait(progress=False, timeout=600)
            assert (job.json["run"], job.json["created"]) == (2, created)
            assert job.metrics


def test_format_1_pins_and_models_belong_to_the_admin(tmp_path):
    store, source = open_store(Settings(home=tmp_path)), tmp_path / "rows.csv"
    artifact_ids = []
    for prefix in ("pins", "models"):
        source.write_text(prefix)
        artifact_ids.append(ArtifactRepository(store).put(source).id)
        store.write(f"{prefix}/{artifact_ids[-1]}", b"")
    store.write("format.json", b'{"format": 1}')
    with Client(home=tmp_path) as client:
        client.gc()
        assert [client.download(id_, tmp_path / id_).read_text() for id_ in artifact_ids] == [
            "pins",
            "models",
        ]


def test_there_is_a_stored_release():
    assert RELEASES and UNFINISHED


def test_every_job_opens_with_its_outputs_and_lineage(stored, tmp_path):
    jobs = list(stored.jobs())
    assert {job.state for job in jobs} == {"succeeded", "failed", "queued"}
    for job in jobs:
        assert bool(job.logs()) == (job.state != "queued")
        directory = job.download(tmp_path / job.id)
        for name, artifact_id in job.outputs.items():
            assert (directory / name).exists()
            assert any(ancestor["made_by"] is None for ancestor in stored.artifact(artifact_id)["lineage"])


def test_every_model_predicts_what_it_did(stored, tmp_path):
    jobs = list(stored.jobs(kind="predict"))
    trained = {stored.job(job.json["spec"]["model"].split(":")[1].split("/")[0]).kind for job in jobs}
    assert trained == {"cohort-study", "ggi-train", "mcq-finetune"}
    for job in jobs:
        spec, inputs = job.json["spec"], job.json["inputs"]
        source = inputs[spec["data"][0]]
        data = stored.download(source, tmp_path / stored.artifact(source)["name"])
        then, now = job.table(), stored.predict(inputs[spec["model"]], data)
        scores = then.columns.intersection(["probability", "score", "prediction", "answer"])
        pd.testing.assert_frame_equal(now[scores], then[scores], atol=2e-3)
