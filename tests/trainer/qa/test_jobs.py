import csv
import json

import pytest
import transformers

from bioinfuse.client import Refused
from tests.support.tiny_bert import make_keyword_questions, write_tiny_model

NETWORK = """@prefix : <http://example.org/> . @prefix obo: <http://purl.obolibrary.org/obo/> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:a a :Gene ; rdfs:label "TP53" ; obo:RO_0002434 :b . :b a :Gene ; rdfs:label "MDM2" .
[] rdf:subject :a ; rdf:predicate obo:RO_0002434 ; rdf:object :b ;
    <http://purl.org/dc/terms/source> "PMID:42" .
"""


def write_questions(path, questions):
    records = (
        {
            "id": question.id,
            "question": question.text,
            "options": question.options,
            "answer": "ABCDE"[question.answer],
            "subject": question.subject,
        }
        for question in questions
    )
    path.write_text("\n".join(map(json.dumps, records)))
    return path


@pytest.fixture(scope="module")
def spec(tmp_path_factory):
    directory = tmp_path_factory.mktemp("questions")
    test = make_keyword_questions(40, seed=1)
    (directory / "graph.ttl").write_text(NETWORK)
    return {
        "kind": "bioontobert",
        "ontologies": ["builtin:heart-small", directory / "graph.ttl"],
        "base_model": write_tiny_model(directory / "tiny"),
        "baselines": [write_tiny_model(directory / "other", "distilbert")],
        "train": write_questions(directory / "train.jsonl", make_keyword_questions(200, seed=0) + test[:3]),
        "test": write_questions(directory / "test.jsonl", test),
        "epochs": 2,
        "learning_rate": 2e-3,
        "evidence_tokens": 4,
    }


@pytest.fixture(scope="module")
def job(client, spec):
    return client.run(spec, progress=False)


def test_bioontobert_job_writes_consistent_outputs(job, tmp_path):
    output_directory, metrics = job.download(tmp_path), job.metrics
    assert (metrics["questions"], metrics["dropped"]) == (40, 3)
    assert metrics["accuracy"] > 0.8 > metrics["majority_accuracy"]
    assert [result["model"] for result in metrics["results"]] == ["BioOntoBERT", "tiny", "other"]
    assert metrics["pretraining"]["sentences_read"] == 2 * metrics["pretraining"]["sentences"]
    assert metrics["verdict"] in (output_directory / "report.html").read_text()
    rows = list(csv.DictReader((output_directory / "predictions.csv").read_text().splitlines(keepends=True)))
    assert sum(row["answer"] == row["correct_answer"] for row in rows) == round(40 * metrics["accuracy"])
    _, loading_info = transformers.AutoModelForMaskedLM.from_pretrained(
        output_directory / "pretrained", output_loading_info=True
    )
    assert not loading_info["missing_keys"]
    assert "fill-mask" in (output_directory / "pretrained" / "README.md").read_text()


def test_answer_from_mined_network_cites_pmid(client, job):
    question = {"question": "Which protein interacts with TP53?", "options": ["KRAS", "MDM2", "EGFR"]}
    [row] = client.predict(job, question).to_dict("records")
    assert (row["answer"], row["evidence"], row["sources"]) == ("B", "TP53 interacts with MDM2", "PMID:42")
    assert row["supported"] == 1


def test_answers_cite_passages_and_timed_runs_have_equal_steps(client, spec, tmp_path):
    (tmp_path / "notes.txt").write_text("Tessel fever, as trials\nshow, responds to\nbromavir.\n")
    changes = {"passages": tmp_path / "notes.txt", "dense_model": spec["base_model"], "baselines": []}
    changes |= {"seeds": [3, 4], "epochs": 1000, "max_minutes": 0.005, "pretraining": {"max_steps": 1}}
    job = client.run(spec | changes, progress=False)
    assert len({result["training"]["steps"] for result in job.metrics["results"]}) == 1
    assert [row["seed"] for row in job.metrics["seeds"]] == [3, 4] and "2 seeds" in job.metrics["verdict"]
    options = ["aspirin", "bromavir"]
    texts = ("Tessel fever responds to", "What colour is the moon?")
    rows = client.predict(job, [{"question": text, "options": options} for text in texts]).fillna("")
    assert (rows["option"][0], list(rows["supported"])) == ("bromavir", [1, 0])
    assert list(rows["sources"]) == ["notes.txt, line 1", ""]


def test_stage_jobs_accept_each_others_outputs(client, job, spec, tmp_path):
    pretraining = {"kind": "bert-pretrain", "corpus": job.output("corpus.txt"), "max_steps": 2}
    pretrained = client.run(pretraining | {"base_model": job.output("pretrained")}, progress=False)
    (tmp_path / "new.csv").write_text("question,A,B\n=which one,bad,good\n")
    tuning = {"kind": "mcq-finetune", "train": spec["train"], "test": tmp_path / "new.csv", "context": False}
    tuned = client.run(tuning | {"base_model": pretrained.output("model")}, progress=False)
    assert tuned.metrics["accuracy"] is None
    prediction_job = client.run(
        {"kind": "predict", "model": tuned.output("model"), "data": tmp_path / "new.csv"}, progress=False
    )
    predictions = (prediction_job.download(tmp_path / "a") / "predictions.csv").read_text()
    assert predictions == (tuned.download(tmp_path / "b") / "predictions.csv").read_text()
    assert "'=which one" in predictions


@pytest.mark.parametrize("name", ["a/b/c", "../model", "https://example.org/model", "a/.."])
def test_model_name_rejects_paths_and_urls(client, spec, name, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    with pytest.raises(Refused):
        client.run({"kind": "mcq-finetune", "train": spec["train"], "base_model": name}, progress=False)


@pytest.mark.parametrize("field", ["train", "test", "context", "ontologies", "passages"])
def test_validation_reads_each_input(client, spec, tmp_path, field):
    (path := tmp_path / "patients.csv").write_text("age,sex\n63,1\n")
    with pytest.raises(Refused, match=r"patients\.csv: (found no|this is text)"):
        client.validate(spec | {field: path})
