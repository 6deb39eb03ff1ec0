import json
import random
from dataclasses import replace

import bm25s
import numpy as np
import pytest

from bioinfuse.shared.neural.loading import load_pretrained
from bioinfuse.trainer.qa.clusters import cluster_questions
from bioinfuse.trainer.qa.negation import is_negated
from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.retrieval.bm25 import K1, B, Bm25Builder, Bm25Index
from bioinfuse.trainer.qa.retrieval.dense import DenseEncoder
from bioinfuse.trainer.qa.retrieval.documents import read_passages
from bioinfuse.trainer.qa.retrieval.indexes import PassageIndexes
from bioinfuse.trainer.qa.retrieval.passages import Passage, load_results, save_results
from bioinfuse.trainer.qa.retrieval.retriever import Retriever
from bioinfuse.trainer.qa.stemming import extract_stems
from tests.support.tiny_bert import write_tiny_model


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("SLC25A12", "SLC25A13"),
        ("hypercalcemia", "hypercapnia"),
        ("hypercalcemia", "hypercalciuria"),
        ("NO synthase", "no synthase"),
        ("WAS gene", "was gene"),
        ("vitamin A", "vitamin"),
        ("vitamin C or factor D", "vitamin D or factor C"),
        ("AIDS", "aid"),
    ],
)
def test_distinct_terms_have_distinct_stems(first, second):
    assert set(extract_stems(first)) != set(extract_stems(second))


@pytest.mark.parametrize(
    ("first", "second"),
    [("inhibits", "Inhibited"), ("anemia", "anaemia"), ("IL6", "IL-6"), ("Vitamin A", "vitamin a")],
)
def test_variants_share_their_stems(first, second):
    assert set(extract_stems(first)) <= set(extract_stems(second))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fever must last at least", False),
        ("A false positive test occurs in", False),
        ("He does not smoke. Which test is the best?", False),
        ("Which is least likely?", True),
        ("All are true EXCEPT", True),
        ("Which drug doesn't cause gout?", True),
    ],
)
def test_negated_questions_are_detected(text, expected):
    assert is_negated(text) == expected


def test_bm25_scores_match_reference(tmp_path):
    rng, builder = random.Random(0), Bm25Builder()
    passages = [rng.choices("abcdefghij", k=rng.randint(1, 12)) for _ in range(30)]
    for terms in passages:
        builder.add_passage(terms)
    builder.build_index().save(tmp_path / "index")
    index, reference = Bm25Index.load(tmp_path / "index"), bm25s.BM25(k1=K1, b=B)
    reference.index(passages, show_progress=False)
    data, rows, starts = index.arrays
    for term, column in index.columns.items():
        span = slice(starts[column], starts[column + 1])
        assert np.bincount(rows[span], data[span], 30) == pytest.approx(
            reference.get_scores([term]), abs=1e-5
        )
    np.save(tmp_path / "index/indices.csc.index.npy", rows + 1)
    with pytest.raises(ValueError, match="must be <"):
        Bm25Index.load(tmp_path / "index")


def make_unrelated_questions(count):
    """Each question has a unique topic, so only its own explanation contains its answer."""
    rng, questions = random.Random(0), []
    for index in range(count):
        options, answer = tuple(f"o{index}x{k}" for k in range(4)), rng.randrange(4)
        explanation = f"{options[answer]} treats d{index}."
        questions.append(Question(str(index), f"What treats d{index}?", options, answer, explanation))
    return questions


def fit_retriever(train, documents=(), encoder=None):
    retriever = Retriever(PassageIndexes.build(train, documents=documents), encoder)
    return retriever, retriever.fit(train, cluster_questions(train), 0)


def measure_accuracy(results, questions):
    pairs = zip(results, questions, strict=True)
    return np.mean([result.scores.argmax() == question.answer for result, question in pairs])


def test_retrieval_excludes_own_explanation_and_cluster():
    questions = make_unrelated_questions(200)
    copies = [replace(question, text=f"Known {question.text}", explanation="") for question in questions]
    _, results = fit_retriever(questions + copies)
    assert measure_accuracy(results, questions + copies) < 0.4
    assert not any(texts for result in results for texts in result.candidates)
    retriever, _ = fit_retriever(questions)
    results = retriever.retrieve([replace(question, explanation="") for question in questions])
    assert not any(texts for result in results for texts in result.candidates)
    # A different question on the same topic does retrieve the explanation.
    others = [
        replace(question, text=f"Best drug in d{question.id}", explanation="") for question in questions
    ]
    assert measure_accuracy(retriever.retrieve(others), others) == 1


DOCUMENTS = [
    Passage("The drug of choice for Tessel fever is bromavir.", "1"),
    Passage("Lunacil is contraindicated in Orvik disease and must never be used to treat it.", "2"),
    Passage("Night blindness follows a deficiency of vitamin A.", "3"),
    Passage("Edwards syndrome is trisomy 18.", "4"),
    Passage("Hepatitis B is prevented by a recombinant vaccine, but not by lunacil.", "5"),
]
DRUGS = ("lunacil", "bromavir", "recombinant vaccine")


@pytest.fixture(scope="module")
def retriever():
    return fit_retriever(make_unrelated_questions(20), DOCUMENTS)[0]


@pytest.mark.parametrize(
    ("text", "options", "supported"),
    [
        ("What is the drug of choice for Tessel fever?", DRUGS, 1),
        ("What is the drug of choice for Orvik fever?", DRUGS, None),
        ("What is not the drug of choice for Tessel fever?", DRUGS, None),
        ("Which drug is used to treat Orvik disease?", DRUGS, None),
        ("Which is contraindicated in Orvik disease?", DRUGS, 0),
        ("Night blindness is caused by deficiency of", ("Vitamin C", "Vitamin A", "Vitamin K"), 1),
        ("Edwards syndrome is", ("Trisomy 13", "Trisomy 21", "Trisomy 18"), 2),
        ("Hepatitis B is prevented by", DRUGS, 2),
        ("Hepatitis C is prevented by", DRUGS, None),
        ("Which choice did the pirate make on the moon?", DRUGS, None),
    ],
)
def test_only_supporting_passages_are_evidence(retriever, text, options, supported):
    [result] = retriever.retrieve([Question("q", text, options)])
    assert [bool(passages) for passages in result.evidence] == [index == supported for index in range(3)]
    assert supported in (None, result.scores.argmax())


@pytest.mark.parametrize("is_dense", [False, True])
def test_saved_retriever_ignores_option_order(tmp_path, is_dense):
    pretrained = load_pretrained(write_tiny_model(tmp_path / "tiny"), "tiny", with_mlm_head=False)
    retriever, _ = fit_retriever(
        make_unrelated_questions(20), DOCUMENTS, DenseEncoder(pretrained) if is_dense else None
    )
    retriever.save(tmp_path / "retriever")
    question = Question("q", "Drug of choice for Tessel fever", DRUGS)
    save_results(Retriever.load(tmp_path / "retriever").retrieve([question]), tmp_path / "results.parquet")
    [result], [reordered] = (
        load_results(tmp_path / "results.parquet"),
        retriever.retrieve([question.reorder_options([2, 0, 1])]),
    )
    assert result.evidence == [[], DOCUMENTS[:1], []]
    assert reordered.scores == pytest.approx(result.scores[[2, 0, 1]], abs=1e-3)


@pytest.mark.parametrize(
    ("name", "content", "source"),
    [
        ("a.txt", "\nIt responds\nto bromavir.\n", "a.txt, line 2"),
        ("a.nbib", "PMID- 123\nAB  - It responds\n      to bromavir.\n", "a.nbib, PMID:123"),
        ("a.jsonl", json.dumps({"id": 123, "text": "It responds to bromavir."}), "a.jsonl, id 123"),
        ("a.csv", "id,PMID,text\nch4,123,It responds to bromavir.\n", "a.csv, id ch4, PMID:123"),
        ("a.csv", "id,PMID,text\nch4,,It responds to bromavir.\n", "a.csv, id ch4"),
        ("a.csv", "PMID,abstract\n123,It responds to bromavir.\n", "a.csv, PMID:123"),
    ],
)
def test_passages_cite_their_source(tmp_path, name, content, source):
    (tmp_path / name).write_text(content)
    assert list(read_passages(tmp_path / name)) == [Passage("It responds to bromavir.", source)]
