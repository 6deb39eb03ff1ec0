import json
import subprocess
import sys

import pandas as pd
import pytest

from bioinfuse.client import Client, JobFailed, Refused, Unavailable
from bioinfuse.client.job import read_csv
from tests.support.fixtures import find_free_port
from tests.support.toy import compute_expected_result


def test_paths_are_relative_to_the_job_file(toy, tmp_path):
    (tmp_path / "my rows.txt").write_bytes(b"rows")
    (tmp_path / "job.yaml").write_text("kind: toy\ndata: my rows.txt")
    assert toy.client.run(tmp_path / "job.yaml").read("result.txt") == compute_expected_result(data=b"rows")
    with pytest.raises(Refused, match="data: there is no file") as refusal:
        toy.submit(data="my rows.txt")
    assert list(refusal.value.fields) == ["data"]


def test_data_frames_go_in_and_come_out(toy):
    frame = pd.DataFrame({"age": [61, 40]}, index=[7, 9])
    job = toy.run(data=frame)
    assert job.read("result.txt") == compute_expected_result(data=b"age\n61\n40\n")
    assert toy.client.predict(job, frame).loc[0, "prediction"] == len(b"age\n61\n40\n")
    assert toy.run(data=frame.rename_axis("id")).read("result.txt") == compute_expected_result(
        data=b"id,age\n7,61\n9,40\n"
    )


def test_a_large_prediction_becomes_a_job(toy):
    assert toy.client.predict(toy.run(), "x" * 300_000).loc[0, "prediction"] == 300_000
    assert next(toy.client.jobs()).kind == "predict"


def test_download_replaces_only_what_an_earlier_download_wrote(toy, tmp_path):
    record = toy.run(seed=1).download(tmp_path) / "job.json"
    earlier = json.loads(record.read_text())
    record.write_text(json.dumps(earlier | {"files": [*earlier["files"], "model/stale", "stale.csv"]}))
    for name in ("model/stale", "stale.csv", "model/mine.py"):
        (tmp_path / name).touch()
    with pytest.raises(JobFailed) as failure:
        toy.run(fault="input")
    failure.value.job.download(tmp_path)
    assert (tmp_path / "stale.csv").exists()
    job = toy.run(seed=2)
    job.download(tmp_path)
    assert (tmp_path / "model/inner/weights").read_bytes() == compute_expected_result(seed=2)
    assert [(tmp_path / name).exists() for name in ("model/stale", "stale.csv", "model/mine.py")] == [0, 0, 1]
    toy.client.run({"kind": "predict", "model": tmp_path / "model", "data": record}).download(tmp_path)
    assert (tmp_path / "model/inner/weights").exists()


def test_download_never_overwrites_a_job_file(toy, tmp_path):
    (tmp_path / "job.json").write_text('{"kind": "toy"}')
    with pytest.raises(Refused, match="would be overwritten"):
        toy.run().download(tmp_path)


def test_a_file_s_name_is_not_scored_as_text(toy, tmp_path):
    (tmp_path / "new rows.csv").write_text("a,b")
    assert toy.client.predict(toy.run(), str(tmp_path / "new rows.csv")).loc[0, "name"] == "new rows.csv"
    with pytest.raises(Refused, match="there is no file"):
        toy.client.predict(toy.run(), "absent.csv")


def test_text_guarded_for_spreadsheets_comes_back_plain():
    assert read_csv(b"id,gene_a,score\n'-A1,NA,-1\n").iloc[0].tolist() == ["-A1", "NA", -1]


def test_waiting_takes_up_a_job_whose_process_has_ended(tmp_path, monkeypatch):
    monkeypatch.setenv("BIOINFUSE_PLUGINS", "tests.support.toy")
    with Client(home=tmp_path) as first:
        job_id = first.submit({"kind": "toy", "seconds": 1}).id
    with Client(home=tmp_path) as second:
        assert (
            second.job(job_id).wait(progress=False, timeout=90).read("result.txt")
            == compute_expected_result()
        )


@pytest.mark.parametrize(
    ("url", "key"), [("localhost", None), ("http://127.0.0.1:80a", None), ("http://127.0.0.1", "é")]
)
def test_a_mistyped_address_or_key_is_refused(url, key):
    with pytest.raises(Refused):
        Client(url, key)


def test_wait_can_time_out_and_the_job_goes_on(toy):
    job = toy.submit(seconds=600)
    with pytest.raises(TimeoutError):
        job.wait(timeout=0.2)
    assert job.refresh().state in ("queued", "running")
    job.cancel()


def test_a_job_displays_in_a_notebook_with_its_text_escaped(toy):
    with pytest.raises(JobFailed) as failure:
        toy.run(fault="input")
    page = failure.value.job._repr_html_()
    assert "&quot;Zq-private&quot;" in page
    assert page.count("<progress") == 2


def test_an_absent_gateway_is_named():
    url = f"http://127.0.0.1:{find_free_port()}"
    with Client(url) as client, pytest.raises(Unavailable, match=url):
        client.gc()


def test_a_script_that_never_closes_its_client_still_exits(tmp_path, monkeypatch):
    monkeypatch.setenv("BIOINFUSE_PLUGINS", "tests.support.toy")
    script = (
        "from bioinfuse.client import Client\n"
        f"job = Client(home={str(tmp_path)!r}).submit({{'kind': 'toy', 'seconds': 600}})\n"
        "while job.refresh().state != 'running': pass"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b"")
