from dataclasses import replace
from itertools import pairwise

import pytest

from bioinfuse.shared.contracts.literature import TrainingSettings
from bioinfuse.text_miner.candidates import find_pairs
from bioinfuse.text_miner.corpus.samples import Samples
from bioinfuse.text_miner.corpus.storage import CorpusMetadata
from bioinfuse.text_miner.documents import Document, collect
from bioinfuse.text_miner.documents.shards import select_boundaries
from bioinfuse.text_miner.extractors.kernel.evaluation import evaluate_kernel
from bioinfuse.text_miner.extractors.kernel.model import Model
from bioinfuse.text_miner.extractors.kernel.model_selection import train_final_model
from bioinfuse.text_miner.extractors.registry import EXTRACTORS, load_extractor
from bioinfuse.text_miner.extractors.typed.example_sentences import generate_documents
from bioinfuse.text_miner.knowledge import read_knowledge
from tests.text_miner.records import format_pubtator


@pytest.fixture(scope="module")
def extractors(parser):
    ready, settings = load_extractor(), TrainingSettings(folds=2)
    samples = Samples(list(find_pairs(generate_documents(150), parser)))
    out_of_fold = evaluate_kernel("path", samples, settings)[1]
    metadata = CorpusMetadata(parser.name, parser.version)
    model = train_final_model("path", samples, out_of_fold, samples.labels.mean(), metadata, settings, 0)
    return {"typed": ready, "kernel": Model(*model[:2], ready.genes, ready.knowledge)}


def extract_triples(extractor, text):
    relations = extractor.extract_relations([Document("1", text)])
    return {
        " ".join(
            (extractor.knowledge.get_symbol(r.subject), r.type, extractor.knowledge.get_symbol(r.object))
        )
        for r in relations
    }


@pytest.mark.parametrize("name", EXTRACTORS)
def test_extractor_gives_typed_relations_and_round_trips(name, extractors, tmp_path):
    documents = [
        Document("1", "STAT3 is inhibited by SOCS3."),
        Document("2", "PTEN does not bind KRAS."),
        Document("3", ""),
    ]
    (relation,) = extractors[name].extract_relations(documents)
    assert (*relation[:3], relation.is_directed) == ("9021", "inhibits", "6774", True)
    assert (relation.evidence[0].document, relation.evidence[0].offsets) == ("1", (0, 5, 22, 27))
    extractors[name].save(tmp_path / "model")
    loaded = load_extractor(tmp_path / "model")
    assert list(loaded.extract_relations(documents)) == [relation]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Silencing SIRT1 raised FOXO1 levels.", ["SIRT1 inhibits FOXO1"]),
        ("Depletion of GATA3 lowered IL13 secretion.", ["GATA3 activates IL13"]),
        ("BCL2 binds BAX, but not CASP3.", ["BCL2 binds BAX"]),
        ("SMURF1 was cloned. It degrades RHOA.", ["SMURF1 inhibits RHOA"]),
        ("CDK2 does not bind RELA but activates E2F1.", ["CDK2 activates E2F1"]),
        (
            "RUNX1 activates protein kinase A. SOX9 inhibits MMP13.",
            ["RUNX1 activates PKA", "SOX9 inhibits MMP13"],
        ),
        ("SOX2 and NANOG were measured by qPCR.", []),
    ],
)
def test_ready_extractor_reads_type_and_direction(text, expected, extractors):
    assert extract_triples(extractors["typed"], text) == set(expected)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MDM2 does not bind TP53.", "negated"),
        ("Binding of MDM2 to TP53 was not detected.", "negated"),
        ("MDM2 knockdown had no effect on TP53.", "negated"),
        ("We asked whether MDM2 binds TP53.", "speculated"),
        ("MDM2 may inhibit TP53.", "speculated"),
        ("MDM2 not only binds TP53 but also degrades it.", "asserted"),
    ],
)
def test_only_asserted_sentences_are_positive(text, expected, extractors):
    ((_, (prediction,)),) = extractors["typed"].predict_documents([Document("1", text)])
    assert (prediction.label.assertion, prediction.label.is_positive) == (expected, expected == "asserted")


def test_format_1_model_is_not_gated_by_assertion(extractors):
    model = extractors["kernel"]
    old = replace(model, settings=replace(model.settings, reads_statements=False, threshold=-9))
    ((_, (prediction,)),) = old.predict_documents([Document("1", "MDM2 may inhibit TP53.")])
    assert prediction.label[1:5] == (True, "associated", "", "")


def test_gold_types_and_subjects_are_read(write_file, parser):
    text = (
        format_pubtator(1, "{B2:2} is repressed by {A1:1}.").rstrip()
        + "\n1\tNegative_Correlation\t2\t1\tNo\n1\t1\t2\tSubject:1\n"
    )
    (pair,) = find_pairs(collect([write_file("a", text)]), parser)
    assert (pair.label, pair.type, pair.subject) == (True, "inhibits", "1")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AAA1\tBBB2\tRepression\t123\nCCC3\tBBB2\tActivation\t124\n", ("inhibits", "AAA1")),
        ("ENTITYA,ENTITYB,EFFECT\nBBB2,AAA1,up-regulates activity\n", ("activates", "BBB2")),
        ("Gene1,Gene2,Annotation,Direction\nAAA1,BBB2,inhibited by,|-\n", ("inhibits", "BBB2")),
        ("gene_a,gene_b,relation\nAAA1,BBB2,binding/association\n", ("binds", "")),
        ("gene_a,gene_b,relation\nAAA1,BBB2,activation\nAAA1,BBB2,inhibition\n", ("", "AAA1")),
        ("gene_a,gene_b\nAAA1,BBB2\n", ("", "")),
        (
            '<pathway name="p"><entry id="1" name="x:AAA1" type="gene"/>'
            '<entry id="2" name="x:BBB2" type="gene"/>'
            '<relation entry1="2" entry2="1" type="GErel"><subtype name="expression"/></relation></pathway>',
            ("activates", "BBB2"),
        ),
    ],
)
def test_knowledge_keeps_sign_and_direction(text, expected, write_file):
    assert read_knowledge([write_file("known", text)]).get_effect("AAA1", "BBB2") == expected


def test_added_documents_leave_most_shards_unchanged():
    hashes = [index * 2654435761 % 2**32 for index in range(20_200)]

    def split_hashes(values, count):
        return {tuple(values[start:end]) for start, end in pairwise(select_boundaries(values, count))}

    before = split_hashes(hashes[:20_000], 40)
    after = split_hashes(hashes[:9000] + hashes[20_000:] + hashes[9000:20_000], 42)
    assert sum(map(len, before)) == 20_000
    assert sum(map(len, before & after)) > 0.75 * 20_000
