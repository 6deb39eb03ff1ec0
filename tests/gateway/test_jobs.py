"""The job lifecycle through HTTP, with in-process workers."""

import json

import pytest

from bioinfuse.client import JobFailed, Refused
from bioinfuse.gateway.jobs.views import build_job_view
from bioinfuse.shared.runtime.jobs import Attempt, Run
from tests.support.fixtures import has_exited, read_run_log, serve_test_gateway, wait_until
from tests.support.toy import compute_expected_result


def test_stages_fan_out_and_join(toy):
    job = toy.run(data=toy.upload(b"rows"), stages=3, width=3)
    assert job.read("result.txt") == compute_expected_result(data=b"rows", stages=3, width=3)
    assert [step.service for step in job.steps] == ["embedder"] * 9 + ["trainer"]
    assert job.json["steps"][3]["needs"] == [0, 1, 2]
    assert not any(step.cached for step in job.steps)


def test_only_what_changed_runs_again(toy, tmp_path):
    spec = {"seed": 1, "width": 2, "run_log": str(tmp_path / "run_log")}
    first, again, changed = toy.run(**spec), toy.run(**spec), toy.run(**spec, label="other")
    assert again.outputs == first.outputs
    assert [step.cached for step in again.steps] == [True, True, True]
    assert [step.cached for step in changed.steps] == [True, True, False]
    assert len(read_run_log(tmp_path / "run_log")) == 2


def test_a_new_job_asks_the_outside_world_again(toy):
    toy.run(external=True)
    assert [step.cached for step in toy.run(external=True).steps] == [False, True]


def test_submission_answers_202_with_a_location(toy):
    response = toy.http.post("/v1/jobs", json={"kind": "toy"})
    assert response.status_code == 202
    assert toy.http.get(response.headers["Location"]).json()["id"] == response.json()["id"]


def test_an_idempotency_key_names_one_job(toy):
    def post_job(**fields):
        return toy.http.post("/v1/jobs", json={"kind": "toy", **fields}, headers={"Idempotency-Key": "once"})

    assert post_job(seed=2).json()["id"] == post_job(seed=2).json()["id"]
    assert post_job(seed=3).status_code == 409


def test_validation_stores_no_job(toy):
    before = [job.id for job in toy.client.jobs()]
    assert toy.client.validate({"kind": "toy", "stages": 2}) == ["mix 0.0.0", "mix 0.1.0", "join"]
    assert [job.id for job in toy.client.jobs()] == before


@pytest.mark.parametrize(
    ("spec", "field", "message"),
    [
        ({"kind": "toy", "widht": 2}, "widht", 'Did you mean "width"?'),
        ({"kind": "cohort_study"}, "kind", 'Did you mean "cohort-study"?'),
        ({}, "kind", "required"),
        ({"kind": "toy", "seed": -1}, "seed", "greater than or equal to 0"),
        ({"kind": "toy", "data": "patients.csv"}, "data", "reads no paths"),
        ({"kind": "toy", "data": "step:0/hash.txt"}, "data", "reads no paths"),
        ({"kind": "toy", "data": "artifact:../format"}, "data", "no artifact"),
        ({"kind": "toy", "data": "builtin:hart"}, "data", "builtin:heart"),
        ({"kind": "toy", "data": "job:0123456789abcdef/model"}, "data", "no job"),
        ({"kind": "predict", "data": "builtin:cleveland"}, "model", "required"),
    ],
)
def test_a_refusal_names_the_field_and_the_cause(toy, spec, field, message):
    response = toy.http.post("/v1/jobs", json=spec)
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    (error,) = response.json()["errors"]
    assert error["field"] == field
    assert message in error["message"]


def test_files_and_directories_are_not_taken_for_each_other(toy):
    job = toy.run()
    with pytest.raises(Refused, match="data: model is a folder"):
        toy.submit(data=job.output("model"))
    with pytest.raises(Refused, match=r"model: result\.txt is a file"):
        toy.client.submit({"kind": "predict", "model": job.output("result.txt"), "data": "builtin:cleveland"})


def test_a_job_of_too_many_steps_is_refused(toy):
    with pytest.raises(Refused, match="limit is 2000"):
        toy.submit(stages=2001)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("input", "patients.csv, row 2"),
        ("bug", "KeyError"),
        ("crash", "three tries"),
        ("missing-library", r'pip install "bioinfuse\[embedder\]"'),
        ("disk-full", "disk is full"),
    ],
)
def test_a_failure_says_why_and_its_log_holds_no_data(toy, fault, message):
    with pytest.raises(JobFailed, match=message) as failure:
        toy.run(fault=fault)
    job = failure.value.job
    assert [step.state for step in job.steps] == ["failed", "canceled"]
    assert (job.outputs, "Traceback" in job.error) == ({}, False)
    assert "mixing" in json.dumps(job.logs())
    assert "Zq-private" not in json.dumps(job.logs())


def test_a_step_that_both_failed_and_succeeded_ends_the_run_it_stopped(toy):
    job, _ = toy.gateway.jobs.load_job(toy.run().id)
    attempts = {0: [Attempt(state="failed", error="disk"), Attempt(state="succeeded")]}
    assert build_job_view(job, Run(1, frozenset()), attempts).state == "running"
    assert build_job_view(job, Run(1, frozenset({"fail"})), attempts).error == "disk"


def test_cancel_stops_native_code(toy, tmp_path):
    job = toy.submit(fault="hang", run_log=str(tmp_path / "run_log"))
    (line,) = wait_until(lambda: read_run_log(tmp_path / "run_log"))
    with pytest.raises(Refused, match="Cancel it first"):
        job.delete()
    with pytest.raises(JobFailed, match="canceled"):
        job.cancel().wait(progress=False)
    assert has_exited(line.split()[-1])


def test_a_short_job_gets_through_while_long_ones_occupy_every_slot(toy):
    long_job = toy.submit(seconds=600, width=3, seed=30)
    wait_until(
        lambda: [step["position"] for step in long_job.refresh().json["steps"]] == [None, None, 1, None]
    )
    assert toy.run(seed=31, stages=2).read("result.txt") == compute_expected_result(seed=31, stages=2)
    wait_until(lambda: long_job.cancel().state == "canceled")


def test_the_operator_s_limits_stop_a_step(tmp_path):
    with serve_test_gateway(tmp_path, timeout_minutes=0.01, step_memory_mb=300) as gateway:
        with pytest.raises(JobFailed, match=r"timeout of 0\.01 minutes"):
            gateway.run(fault="hang")
        with pytest.raises(JobFailed, match="memory limit of 300 MB"):
            gateway.run(fault="memory", timeout_minutes=10)


def test_a_name_or_a_timeout_changes_no_result(toy):
    toy.run(seed=32)
    named = toy.run(seed=32, name="ward 7", timeout_minutes=5)
    assert (named.name, [step.cached for step in named.steps]) == ("ward 7", [True, True])


def test_retry_goes_on_from_the_checkpoint(toy, tmp_path):
    job = toy.submit(seconds=3, checkpoints=True, seed=4, run_log=str(tmp_path / "run_log"))
    wait_until(lambda: job.refresh().steps[0].progress > 0.2)
    wait_until(lambda: job.cancel().state == "canceled")
    assert job.retry().wait(progress=False).read("result.txt") == compute_expected_result(seed=4)
    assert int(read_run_log(tmp_path / "run_log")[1].split()[2]) > 0
    assert list(toy.gateway.store.list_entries("checkpoints")) == []


def test_retry_keeps_the_id_and_moves_the_job_between_lists(toy, tmp_path):
    job = toy.submit(fault="until-flag", run_log=str(tmp_path / "run_log"))
    wait_until(lambda: job.refresh().state == "failed")
    assert job.id in [listed_job.id for listed_job in toy.client.jobs(state="failed")]
    (tmp_path / "run_log.open").touch()
    assert (job.retry().wait(progress=False).json["run"], job.error) == (2, None)
    assert job.id not in [listed_job.id for listed_job in toy.client.jobs(state="failed")]
    assert job.id in [listed_job.id for listed_job in toy.client.jobs(state="succeeded", kind="toy")]
    for action in (job.retry, job.cancel):
        with pytest.raises(Refused, match="succeeded"):
            action()


def test_events_show_progress_and_end_with_the_job(toy):
    with toy.http.stream("GET", f"/v1/jobs/{toy.submit(seconds=2, seed=5).id}/events") as response:
        events = [json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:")]
    assert any(0 < event["steps"][0]["progress"] < 1 for event in events)
    assert events[-1]["state"] == "succeeded"


def test_pages_are_newest_first_and_whole(toy):
    job_ids = [toy.run(label=str(number)).id for number in range(5)]
    seen, query = [], {"page_size": 2}
    while query.get("page_token", "") is not None:
        page = toy.http.get("/v1/jobs", params=query).json()
        seen += [job["id"] for job in page["jobs"]]
        query["page_token"] = page["next_page_token"]
    assert seen[:5] == job_ids[::-1]
    assert sorted(seen) == sorted(path.name for path in (toy.root / "jobs").iterdir())
    assert list(toy.client.jobs(kind="predict")) == []


def test_lineage_runs_through_jobs_back_to_the_upload(toy):
    upload = toy.upload(b"first rows", "ward 3.csv")
    second = toy.run(data=toy.run(data=upload).output("result.txt"), seed=6)
    result = toy.client.artifact(second.outputs["result.txt"])
    assert [ancestor["name"] for ancestor in result["lineage"]] == [
        "hash.txt",
        "result.txt",
        "hash.txt",
        "ward 3.csv",
    ]
    assert result["lineage"][0]["made_by"]["parameters"]["salt"] == "6.0.0"
    assert "numpy" in result["lineage"][0]["made_by"]["versions"]


def test_metrics_count_jobs_by_kind_and_requests_by_route(toy):
    job = toy.run()
    text = toy.http.get("/metrics").text
    assert 'bioinfuse_jobs_finished_total{kind="toy",state="succeeded"}' in text
    assert 'bioinfuse_queue_steps{queue="embedder",state="queued"}' in text
    assert "/v1/jobs/{job_id}/events" in text
    assert job.id not in text
