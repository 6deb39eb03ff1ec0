import json
import shutil

import networkx as nx
import pytest

from bioinfuse.shared.neural.training import TrainingConfig
from bioinfuse.text_miner.documents import collect
from bioinfuse.text_miner.extractors.transformer.encoder import load_encoder
from bioinfuse.text_miner.extractors.transformer.training import TrainingBag, fine_tune_encoder
from bioinfuse.text_miner.extractors.typed.example_sentences import generate_documents
from tests.support.tiny_bert import write_tiny_model
from tests.text_miner.test_jobs import read_csv_rows

ABSTRACTS = """pmid,abstract
1,MDM2 inhibits TP53. TP53 binds EP300.
2,"In mice, Mdm2 represses Trp53."
3,MDM2 does not inhibit TP53.
4,MDM2 may inhibit TP53.
5,MDM2 activates TP53 in </script> neurons.
6,BRCA1 does not bind KRAS.
"""


@pytest.fixture(scope="module")
def output_directory(client, tmp_path_factory):
    (directory := tmp_path_factory.mktemp("ready")).joinpath("abstracts.csv").write_text(ABSTRACTS)
    job = client.run(
        {"kind": "predict", "model": "builtin:ggi", "data": directory / "abstracts.csv"}, progress=False
    )
    return job.download(directory / "out")


def test_edge_aggregates_its_articles(output_directory):
    network = nx.read_graphml(output_directory / "network.graphml")
    assert {frozenset(edge) for edge in network.edges} == {
        frozenset(("4193", "7157")),
        frozenset(("7157", "2033")),
    }
    expected = {"type": "inhibits", "subject": "4193", "conflicting_signs": True, "pmids": "1|2|5"}
    expected |= {"articles_for": 3, "articles_against": 1, "articles_speculated": 1}
    assert network.edges["4193", "7157"].items() >= expected.items()
    assert network.nodes["7157"]["merged_orthologs"] == "mouse"


def test_mentions_have_offsets_ids_and_taxa(output_directory):
    rows = [
        tuple(row.values())
        for row in read_csv_rows(output_directory / "mentions.csv")
        if row["document"] == "2"
    ]
    assert rows == [("2", "9", "13", "Mdm2", "4193", "10090"), ("2", "24", "29", "Trp53", "7157", "10090")]


def test_typed_edges_become_sentences(run_job, output_directory):
    sentences = run_job({"kind": "onto2sen", "ontologies": [str(output_directory / "graph.ttl")]})
    assert "MDM2 inhibits TP53" in (sentences / "corpus.txt").read_text(encoding="utf-8")


def test_explorer_filters_and_highlights_on_a_phone(output_directory):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.goto((output_directory / "report.html").as_uri())
        page.fill("#gene", "tp53")
        assert page.locator("#edges details").count() == 2
        page.select_option("#type", "inhibits")
        page.click("#edges summary small")
        playwright.expect(page.locator("#edges mark")).to_have_count(10)
        assert "</script> neurons" in page.inner_text("#edges")
        assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_pasted_paragraphs_are_one_abstract(client):
    rows = client.predict("builtin:ggi", "MDM2 binds TP53.\n\nJAK2 activates STAT3.")
    assert (rows["document"].nunique(), list(rows["type"])) == (1, ["binds", "activates"])


def test_sections_of_a_text_file_are_one_abstract(write_file):
    abstract = "A title\n\nBackground: One.\n\nMETHODS\n\nTwo.\n\nConclusion: Three.\n\n"
    documents = list(collect([write_file("a.txt", abstract + abstract.replace("One", "Four"))]))
    assert [document.text.count("\n") for document in documents] == [4, 4]


def write_gold_file(write_file):
    lines, types = (
        [],
        {"binds": "Bind", "activates": "Positive_Correlation", "inhibits": "Negative_Correlation"},
    )
    for id, document in enumerate(generate_documents(80, seed=7), 1):
        title, _, abstract = document.text.partition("\n")
        lines += [f"{id}|t|{title}", f"{id}|a|{abstract}"]
        lines += [f"{id}\t{m.start}\t{m.end}\t{m.genes[0]}\tGene\t{m.genes[0]}" for m in document.mentions]
        lines += [
            f"{id}\t{types.get(r.type, 'Association')}\t{r.first}\t{r.second}"
            for r in document.typed_relations
        ]
    return write_file("gold.pubtator", "\n".join(lines))


def test_training_continues_from_the_ready_extractor(client, write_file):
    spec = {
        "kind": "ggi-train",
        "documents": write_gold_file(write_file),
        "base_model": "builtin:ggi",
        "epochs": 0,
    }
    job = client.run(spec, progress=False)
    assert job.metrics["results"][0]["model"] == "base model"
    assert job.metrics["selected"]["typed_f1"] > 0.8 > job.metrics["no_learning"]["f1"]
    assert client.predict(job, "SOCS3 inhibits JAK2.").iloc[0][["type", "subject"]].tolist() == [
        "inhibits",
        9021,
    ]


def test_training_fine_tunes_an_encoder(client, write_file, tmp_path):
    base = write_tiny_model(tmp_path / "encoder")
    spec = {"kind": "ggi-train", "documents": write_gold_file(write_file), "base_model": base, "folds": 2}
    job = client.run(spec, progress=False)
    assert [result["model"] for result in job.metrics["results"]] == [
        "path kernel",
        "path kernel and encoder",
    ]
    assert job.metrics["selected"]["f1"] > 0.8
    settings = json.loads((job.download(tmp_path / "out") / "model/model.json").read_text())
    assert bool(settings["combiner"]) == (job.metrics["selected"]["model"] == "path kernel and encoder")


def test_encoder_learns_bags_and_survives_8_bit_storage(tmp_path):
    encoder = load_encoder(write_tiny_model(tmp_path / "base"), "tiny")
    sentences = [("@ a b #", 0, 6), ("@ c d e #", 0, 8)]
    bags = [
        TrainingBag([sentence], [1], [float(label)] * 6, [1.0] * 6)
        for label, sentence in enumerate(sentences)
    ]
    fine_tune_encoder(encoder, bags, TrainingConfig(epochs=60, learning_rate=3e-3))
    logits = encoder.compute_logits(sentences)
    assert logits[0].max() < 0 < logits[1].min()
    encoder.save(tmp_path / "saved")
    assert load_encoder(tmp_path / "saved", "saved").compute_logits(sentences) == pytest.approx(
        logits, abs=0.1
    )
