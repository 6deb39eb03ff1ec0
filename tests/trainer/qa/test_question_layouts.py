import json

import pytest

from bioinfuse.shared.contracts.language import QuestionColumns
from bioinfuse.shared.errors import InputError
from bioinfuse.trainer.pretraining.corpus import read_corpus
from bioinfuse.trainer.qa.evaluation.metrics import compute_metrics
from bioinfuse.trainer.qa.question_files import read_questions
from bioinfuse.trainer.qa.questions import Question

TEXT, OPTIONS = "Which part is buried?", ["Stem", "Leaf", "Root"]
RECORD = {"question": TEXT, "options": OPTIONS, "answer": "C"}
ITEMS = [{"label": label, "text": text} for label, text in zip("ABC", OPTIONS, strict=True)]


@pytest.fixture
def write_file(tmp_path):
    def write_content(content):
        (tmp_path / "q.txt").write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "q.txt"

    return write_content


@pytest.mark.parametrize(
    "content",
    [
        {"version": 1, "items": [RECORD]},
        [RECORD | {"answer": ["Root"]}],
        [RECORD | {"answer": "C. Root"}],
        [RECORD | {"context": "Which part", "question": "is buried?"}],
        [{"question_stem": TEXT, "choices": {"text": OPTIONS, "label": list("123")}, "answerKey": "3"}],
        [{"question": {"stem": TEXT, "choices": ITEMS}, "answerKey": "C"}],
        [RECORD, RECORD | {"answer": "3"}],
        f"question,choices,answer\n{TEXT},\"['Stem' 'Leaf'\n 'Root']\",C\n",
        f"question\tchoices\tanswer\n{TEXT}\t{{'text': array({OPTIONS}, dtype=object)}}\t['Root']\n",
        f"{TEXT},Stem,Leaf,Root,C\nWhich letter?,A,B,C,A\n",
        f"Question;(A);(B);(C);Answers\n{TEXT};Stem;Leaf;Root;c\n",
        f"q1,{TEXT},Stem,Leaf,Root,C\n",
    ],
)
def test_layout_gives_the_same_question(write_file, content):
    question = read_questions(write_file(content))[0]
    assert (question.text, list(question.options), question.answer) == (TEXT, OPTIONS, 2)


def test_correct_option_column_has_no_fixed_position(write_file):
    records = [{"question": TEXT, "correct_answer": f"x{index}", "distractor1": "y"} for index in range(20)]
    questions = read_questions(write_file(records))
    assert {question.answer for question in questions} == {0, 1}
    assert all(question.options[question.answer].startswith("x") for question in questions)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"{TEXT}\nA. Stem\nB. Root\nANSWER: B\n", "Aiken"),
        (f"::1:: {TEXT} {{~Stem =Root}}\n", "GIFT"),
        (f"botany,{TEXT},Stem,Leaf,Root,C\n", "has no header"),
        ([RECORD | {"answer": ["Stem", "Root"]}], "2 answers"),
        ([RECORD | {"correct_answer": "A"}], "columns.answer"),
        (f"item,first,second,solution\n{TEXT},Stem,Root,B\n", "columns.question"),
    ],
)
def test_refusal_names_the_cause(write_file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_questions(write_file(content))


def test_columns_override_the_usual_names(write_file):
    path = write_file(f"item,first,second,solution,answer,context\n{TEXT},Stem,Root,B,A,Roots are.\n")
    columns = QuestionColumns(question="item", options=["first", "second"], answer="solution", context=False)
    assert read_questions(path, columns=columns) == [Question("1", TEXT, ("Stem", "Root"), 1)]


def test_answers_from_is_never_overridden(write_file):
    with pytest.raises(InputError, match="not a number from 1 to 3"):
        read_questions(write_file([RECORD | {"answer": 0}]), answers_from=1)


def test_copy_of_the_right_option_is_right():
    run = {"choices": [1], "shuffled_choices": [2], "retrieval_choices": [], "training": {}}
    run["answers"] = [{"probabilities": [0.2, 0.7, 0.1], "evidence": []}]
    metrics = compute_metrics([Question("1", TEXT, ("Root", "Root", "Leaf"), 0)], [("model", run)])
    assert (metrics["accuracy"], metrics["shuffled_accuracy"]) == (1, 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"graphs": [{"nodes": []}]}, "is an ontology"),
        ([RECORD], "no sentence column"),
        ("age,sex\n63,1\n40,0\n", "no sentence column"),
        ("a\0b", "binary"),
    ],
)
def test_corpus_of_another_kind_is_refused(write_file, content, cause):
    with pytest.raises(InputError, match=cause):
        read_corpus([write_file(content)])
