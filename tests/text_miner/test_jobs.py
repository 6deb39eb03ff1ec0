import csv
import json

import networkx as nx
import pytest

from bioinfuse.client import Client, JobFailed, Refused
from bioinfuse.shared.io.ontology import read_ontology
from bioinfuse.shared.io.ontology.vocabulary import INTERACTS_WITH
from tests.text_miner.mock_services import run_mock_services
from tests.text_miner.records import build_bioc, format_pubtator

SYNTHETIC_INPUTS = {
    "documents": "builtin:made-up-abstracts",
    "knowledge": "builtin:made-up-pathways",
    "genes": "builtin:made-up-genes",
}


def read_csv_rows(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def training_job(client):
    return client.run(
        {"kind": "ggi-train", **SYNTHETIC_INPUTS, "kernels": ["sp", "path"], "folds": 3}, progress=False
    )


def test_training_reports_every_kernel_and_the_baseline(training_job, tmp_path):
    metrics = training_job.metrics
    assert [result["kernel"] for result in metrics["results"]] == ["sp", "path"]
    assert all(result["accuracy"] > metrics["always_no"]["accuracy"] + 0.2 for result in metrics["results"])
    assert metrics["selected"]["doubted_labels"] == 0  # the text predicts these labels well
    assert "Dependency parse" in (training_job.download(tmp_path) / "report.html").read_text(encoding="utf-8")


def test_training_from_a_corpus_gives_the_same_scores_and_parses_nothing_again(client, training_job):
    corpus = client.run({"kind": "ggi-corpus", **SYNTHETIC_INPUTS}, progress=False)
    table = corpus.table("corpus.parquet")
    assert all(
        bool(len(row.pathways)) == row.label and row.gene_a in row.sentence for row in table.itertuples()
    )
    second_job = client.run(
        {"kind": "ggi-train", "corpus": corpus.output("corpus.parquet"), "kernels": "path", "folds": 3},
        progress=False,
    )
    assert second_job.metrics["results"] == training_job.metrics["results"][1:]


def test_network_contains_evidence_and_escapes_user_text(run_job, client, training_job, write_file):
    text = format_pubtator(
        11, "{LUMX1:LUMX1} activates {LUMX2:LUMX2} in neurons.", "{LUMX1:LUMX1} directly binds {LUMX2:LUMX2}."
    )
    text += format_pubtator(
        12,
        "=1+1 {KEEL1:KEEL1} activates {<script>:PIPN1} in neurons.",
        "Samples were stained for {SOOT7:SOOT7} and {QUAY2:QUAY2}.",
    )
    data = write_file("new.pubtator", text)
    output_directory = run_job({"kind": "predict", "model": training_job.output("model"), "data": str(data)})

    rows = read_csv_rows(output_directory / "predictions.csv")
    assert [(row["gene_a"], row["prediction"]) for row in rows] == [
        ("LUMX1", "1"),
        ("LUMX1", "1"),
        ("KEEL1", "1"),
        ("SOOT7", "0"),
    ]
    assert rows[2]["sentence"].startswith("'=1+1")
    assert list(client.predict(training_job, data)["score"]) == pytest.approx(
        [float(row["score"]) for row in rows]
    )
    assert "<script>" not in (output_directory / "report.html").read_text(encoding="utf-8")

    network = nx.read_graphml(output_directory / "network.graphml")
    known, new = network.edges["LUMX1", "LUMX2"], network.edges["KEEL1", "PIPN1"]
    assert (known["known"], known["pmids"], known["sentence_count"], new["known"]) == (True, "11", 2, False)
    predicates = [relation.predicate for relation in read_ontology(output_directory / "graph.ttl").relations]
    assert predicates.count(INTERACTS_WITH) == len(network.edges) == 2
    sentences = run_job({"kind": "onto2sen", "ontologies": [str(output_directory / "graph.ttl")]})
    assert "LUMX1 interacts with LUMX2" in (sentences / "corpus.txt").read_text(encoding="utf-8")


def test_model_tags_pasted_text_and_finds_nothing_in_other_text(client, training_job):
    assert list(client.predict(training_job, "GLOW4 directly binds DOKA1.")["gene_b"]) == ["DOKA1"]
    assert client.predict(training_job, "Nothing here.").empty


def test_model_trained_on_gold_relations_stores_corpus_genes(client, write_file):
    text = "".join(
        format_pubtator(
            n,
            f"Study {n}",
            f"{{ABC{n}:{n}}} binds {{XYZ1:100}}. We saw {{ABC{n}:{n}}} and {{QRS2:200}}. {{FAR3:300}} rose.",
            [(n, 100), (n, 300)],
        )
        for n in range(1, 9)
    )
    job = client.run(
        {"kind": "ggi-train", "documents": write_file("gold", text), "kernels": "path"}, progress=False
    )
    assert (job.metrics["samples"], job.metrics["folds"]) == (16, 8)
    assert job.metrics["selected"]["article_pairs"] == {
        "precision": 1,
        "recall": 0.5,
        "f1": pytest.approx(2 / 3),
    }
    row = client.predict(job, "QRS2 binds XYZ1.").iloc[0]
    assert (str(row.gene_a), row.symbol_b, row.prediction) == ("200", "XYZ1", 1)


def test_documents_without_gold_need_knowledge(run_job, write_file):
    with pytest.raises(JobFailed, match="Set `knowledge`"):
        run_job(
            {
                "kind": "ggi-corpus",
                "documents": str(write_file("a", format_pubtator(1, "{A1:1} binds {B2:2}."))),
            }
        )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "documents"),
        ({"query": "p53"}, "needs `knowledge`"),
        (SYNTHETIC_INPUTS | {"parser": "../models/mine"}, "parser"),
        (SYNTHETIC_INPUTS | {"kernels": "grakel:VertexHistogram"}, "add one of"),
        (SYNTHETIC_INPUTS | {"knowledge": "kegg:all"}, "kegg:disease"),
    ],
)
def test_incomplete_job_is_rejected_on_submission(run_job, fields, message):
    with pytest.raises(Refused, match=message):
        run_job({"kind": "ggi-train", **fields})


def test_prediction_is_validated_with_its_column_settings(client, training_job, write_file):
    data = write_file("a.csv", "pmid,Inhalt\n1,AAA1 binds BBB2.\n")
    spec = {"kind": "predict", "model": training_job.output("model"), "data": data}
    assert "read documents" in client.validate(spec | {"document_columns": {"text": "Inhalt"}})
    with pytest.raises(Refused, match="found no text column"):
        client.validate(spec)


def test_pathways_become_a_graph(run_job):
    output_directory = run_job({"kind": "gene-network", "knowledge": "builtin:made-up-pathways"})
    graph = read_ontology(output_directory / "graph.ttl")
    edge_count = sum(relation.predicate == INTERACTS_WITH for relation in graph.relations)
    assert edge_count == json.loads((output_directory / "metrics.json").read_text())["edges"] == 30
    assert "LUMX1" in {term.label for term in graph.terms.values()}


def test_query_and_kegg_are_fetched_and_a_retry_resumes(monkeypatch, tmp_path):
    with run_mock_services(monkeypatch) as services, Client(home=tmp_path) as client:
        services.entry_dates = dict.fromkeys(map(str, range(1, 103)), "2020/01/01")
        services.documents = {
            id: build_bioc(id, f"In study {id}, {{A1:1}} binds {{B2:2}}, not {{C3:3}}.")
            for id in services.entry_dates
            if id != "7"
        }
        entries = "".join(f'<entry id="{n}" name="hsa:{n}" type="gene"/>' for n in (1, 2, 3))
        kgml = (
            f'<pathway name="path:hsa05999">{entries}<relation entry1="1" entry2="2" type="PPrel"/></pathway>'
        )
        services.responses = {
            "/list/pathway/hsa": b"hsa05999\tMade up\n",
            "/get/hsa05999/kgml": kgml.encode(),
        }
        services.forbidden_pmids = "101,102"
        job = client.submit(
            {"kind": "ggi-corpus", "query": "binds", "knowledge": "kegg:disease", "max_articles": 200}
        )
        with pytest.raises(JobFailed, match="403"):
            job.wait(progress=False)
        services.forbidden_pmids = None
        metrics = job.retry().wait(progress=False).metrics
    assert (metrics["samples"], metrics["positives"], metrics["not_fetched"]) == (303, 101, 1)
    assert sum(query.get("pmids", "").startswith("1,2,") for *_, query in services.requests) == 1


@pytest.mark.parametrize("field", ["documents", "knowledge", "genes"])
def test_validation_reads_each_input(client, write_file, field):
    spec = {
        "kind": "ggi-corpus",
        "documents": write_file("a.csv", "pmid,Inhalt\n1,AAA1 binds BBB2.\n"),
        "document_columns": {"text": "Inhalt"},
        "knowledge": write_file("b.csv", "AAA1,BBB2,CCC3\n"),
        "knowledge_columns": {"source": 1, "target": 2},
        "genes": write_file("c.csv", "GeneID,Symbol\n1,AAA1\n"),
    }
    assert "read documents" in client.validate(spec)
    with pytest.raises(Refused, match=r"broken\.csv"):
        client.validate(spec | {field: write_file("broken.csv", "only,header\n")})
