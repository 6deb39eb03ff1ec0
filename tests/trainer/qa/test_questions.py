import csv
import json
from dataclasses import replace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.errors import InputError
from bioinfuse.trainer.qa.question_files import read_questions
from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.splitting import split_questions

ROWS = [("Which is β?", ["one", "two, or so", "None", "four"], 0), ("And now?", ["w", "x", "y", "z"], 3)]


def write_records(path, records):
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8-sig") as stream:
            writer = csv.DictWriter(stream, records[0], delimiter=";")
            writer.writeheader()
            writer.writerows(records)
    else:
        path.write_text(
            "\n".join(map(json.dumps, records)) if path.suffix == ".jsonl" else json.dumps(records)
        )
    return path


def label_options(names, options):
    return dict(zip(names, options, strict=True))


RECORD_BUILDERS = {
    "medmcqa": lambda q, options, answer: {
        "question": q,
        **label_options(["opa", "opb", "opc", "opd"], options),
        "cop": answer + 1,
    },
    "medmcqa from 0": lambda q, options, answer: {
        "question": q,
        **label_options(["opa", "opb", "opc", "opd"], options),
        "cop": answer,
    },
    "medqa": lambda q, options, answer: {
        "question": q,
        "options": label_options("ABCD", options),
        "answer": options[answer],
        "answer_idx": "ABCD"[answer],
    },
    "mmlu": lambda q, options, answer: {"question": q, "choices": options, "answer": answer},
    "by text": lambda q, options, answer: {
        "question": q,
        "options": options,
        "answer": options[answer].upper(),
    },
    "typed": lambda q, options, answer: {
        "Question": q,
        **label_options([f"Option {n}" for n in "1234"], options),
        "Answer": "abcd"[answer],
    },
}


@pytest.mark.parametrize("suffix", [".jsonl", ".json", ".csv", ".parquet"])
@pytest.mark.parametrize("schema", RECORD_BUILDERS)
def test_every_format_gives_the_same_questions(tmp_path, schema, suffix):
    questions = read_questions(
        write_records(tmp_path / f"q{suffix}", [RECORD_BUILDERS[schema](*row) for row in ROWS])
    )
    assert [(q.text, list(q.options), q.answer) for q in questions] == ROWS


TEXT = st.text(st.characters(categories=["L", "N", "P"]), min_size=1, max_size=8)


@given(
    st.lists(
        st.tuples(TEXT, st.lists(TEXT, min_size=2, max_size=7), st.integers(0, 6)), min_size=1, max_size=4
    )
)
def test_questions_round_trip_through_jsonl(tmp_path, rows):
    rows = [(text, options, answer % len(options)) for text, options, answer in rows]
    records = [
        {"question": q, "options": options, "answer": "ABCDEFG"[answer]} for q, options, answer in rows
    ]
    questions = read_questions(write_records(tmp_path / "q.jsonl", records))
    assert [(q.text, list(q.options), q.answer) for q in questions] == rows


def test_ambiguous_numbering_requires_answers_from(tmp_path):
    path = write_records(
        tmp_path / "q.jsonl", [{"question": "q", "options": list("wxyz"), "cop": n} for n in (1, 3)]
    )
    with pytest.raises(InputError, match="answers_from"):
        read_questions(path)
    assert [q.answer for q in read_questions(path, answers_from=1)] == [0, 2]
    assert [q.answer for q in read_questions(path, answers=False)] == [None, None]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"cop": 4}, 'row 2: the answer "4" is not a number from 0 to 3'),
        ({"options": ["only"]}, "row 2: found 1 option"),
        ({"question": None}, 'row 2: found no "question"'),
    ],
)
def test_invalid_question_error_has_location(tmp_path, second, message):
    first = {"question": "q", "options": list("wxyz"), "cop": 0}
    with pytest.raises(InputError, match=message):
        read_questions(write_records(tmp_path / "q.jsonl", [first, first | second]))


def test_matching_training_questions_are_dropped():
    test_question = Question("t", "Which nerve is cut?", ("Ulnar", "Radial", "Median", "Sural"), 0)
    duplicate = replace(
        test_question, text="which  nerve is cut", options=("sural", "ulnar.", "radial", "tibial")
    )
    other = replace(test_question, options=("Vagus", "Facial", "Optic", "Ulnar"))
    train, _, counts = split_questions(
        [duplicate, other, replace(other, answer=None)], [test_question], 0, "q"
    )
    assert train == [other]
    assert counts == {"train_questions": 1, "dropped": 1, "without_answer": 1}


def test_a_reworded_test_question_is_dropped():
    options = ("Sporozoite", "Schizont", "Hypnozoite", "Merozoite", "Ookinete")
    test_question = Question("t", "Which stage explains late relapse of vivax malaria?", options, 2)
    reworded = replace(test_question, text="Late relapse in vivax malaria: the stage is")
    other = replace(test_question, text="Which form enters with the mosquito's bite?", answer=0)
    assert split_questions([reworded, other], [test_question], 0, "q")[0] == [other]


def test_public_datasets_are_parsed(datasets):
    dev = read_questions(datasets / "questions/medmcqa_dev.jsonl")
    assert (len(dev), sum(q.answer == 0 for q in dev)) == (4183, 1348)
    assert len(read_questions(datasets / "questions/anatomy_test.csv")) == 135
    assert read_questions(datasets / "questions/medqa_sample.jsonl")[0].answer == 1


def test_default_split_keeps_near_duplicates_together():
    templates = ("Therapy for d{0} with s{0}", "In d{0}, s{0} responds to", "A child has d{0} and s{0}. Give")
    questions = [
        Question(f"{fact}", template.format(fact), (f"t{fact}", f"x{fact}y{number}", f"z{fact}y{number}"), 0)
        for fact in range(100)
        for number, template in enumerate(templates)
    ]
    train, test, _ = split_questions(questions, None, 0, "q")
    assert (len(train), len(test)) == (270, 30)
    assert not {question.id for question in train} & {question.id for question in test}


@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
@pytest.mark.parametrize("context", [["Aim.", "Result."], {"contexts": ["Aim.", "Result."]}, "Aim. Result."])
def test_yes_no_questions_get_their_options_and_context(tmp_path, suffix, context):
    record = {"pubid": 7, "question": "Does it work?", "context": context, "long_answer": "It does not."}
    expected = Question("7", "Aim. Result. Does it work?", ("yes", "no", "maybe"), 1)
    assert read_questions(write_records(tmp_path / f"a{suffix}", [record | {"final_decision": "No"}])) == [
        expected
    ]
    assert read_questions(write_records(tmp_path / f"b{suffix}", [record])) == [
        replace(expected, answer=None)
    ]


def test_unknown_option_columns_are_not_read_as_yes_no(tmp_path):
    record = {"question": "Which?", "context": "A child.", "first": "x", "second": "y"}
    with pytest.raises(InputError, match="found no options"):
        read_questions(write_records(tmp_path / "q.jsonl", [record]))
