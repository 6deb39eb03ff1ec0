import pytest

from bioinfuse.client import Refused
from tests.support.fixtures import wait_until


@pytest.fixture(scope="module")
def trained(toy):
    return toy.run()


def test_a_model_stays_warm_and_nothing_is_kept(toy, trained):
    def request_prediction(model_id, **options):
        (row,) = toy.http.post(f"/v1/models/{model_id}/predict", **options).json()["predictions"]
        return row

    first = request_prediction(trained.outputs["model"], json={"age": "Zq-private"})
    second = request_prediction(trained.id, content=b"a,b", headers={"Content-Type": "text/csv"})
    assert (first["name"], second["name"], second["probability"], second["prediction"]) == (
        "data.json",
        "data.csv",
        0.5,
        3,
    )
    assert first["loaded"] == second["loaded"]
    wait_until(lambda: not list(toy.gateway.store.list_entries("instant")))
    assert not toy.store_contains(b"Zq-private")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (b"prediction,alternatives\nmild,b", {"prediction": "mild", "alternatives": "b"}),
        (b"prediction,alternatives\n007,b", {"prediction": "007", "alternatives": "b"}),
        (b"risk,horizon\n-0.25,365", {"risk": -0.25, "horizon": "365"}),
    ],
)
def test_class_names_stay_text_and_risks_are_numbers(toy, trained, monkeypatch, table, expected):
    monkeypatch.setattr("bioinfuse.gateway.api.models.run_online_step", lambda *_: table)
    assert toy.http.post(f"/v1/models/{trained.id}/predict", json={}).json() == {"predictions": [expected]}


def test_bad_data_is_named_without_the_server_s_paths(toy, trained):
    with pytest.raises(Refused, match=r"^data\.txt: bad row\.$"):
        toy.client.predict(trained, "bad")


def test_what_is_not_a_model_is_refused(toy, trained):
    with pytest.raises(Refused, match="not a model"):
        toy.client.predict(trained.outputs["result.txt"], "text")


def test_predictions_do_not_wait_behind_steps(toy, trained):
    busy = toy.submit(seconds=600, width=3)
    wait_until(lambda: sum(step.state == "running" for step in busy.refresh().steps) == 2)
    assert len(toy.client.predict(trained, "text")) == 1
    assert {"queued": 1, "running": 2}.items() <= next(
        q for q in toy.client.queues() if q["name"] == "embedder"
    ).items()
    busy.cancel()
