import csv

import pytest

from bioinfuse.kg_builder.drafting.matching import TermMatcher
from bioinfuse.kg_builder.linking import TermLinker
from bioinfuse.shared.io.ontology import read_ontology
from tests.support.cohorts import write_lines

TERMS = [
    ["Seizure"],
    ["Hypertension"],
    ["Pulmonary hypertension"],
    ["Ageusia"],
    ["Absent speech"],
    ["Hypoglycemia"],
    ["Renal cyst", "Kidney cyst"],
    ["Renal failure"],
    ["Basal cell carcinoma"],
    ["Atrial septal defect", "ASD"],
    ["Autistic behavior", "ASD"],
]


@pytest.fixture(scope="module")
def ontology_path(tmp_path_factory):
    stanzas = [
        f"\n[Term]\nid: EX:{index:04}\nname: {label}"
        + "".join(f'\nsynonym: "{text}" EXACT []' for text in synonyms)
        for index, (label, *synonyms) in enumerate(TERMS)
    ]
    return write_lines(tmp_path_factory.mktemp("linking") / "o.obo", ["format-version: 1.2", *stanzas])


@pytest.mark.parametrize(
    ("text", "label", "negated"),
    [
        ("Seizures (absent)", "Seizure", True),
        ("no history of seizures", "Seizure", True),
        ("Hypertension (pulmonary)", "Pulmonary hypertension", False),
        ("HTN", "Hypertension", False),
        ("absent speech", "Absent speech", False),
        ("hypoglycaemia", "Hypoglycemia", False),
        ("failure of the kidneys", "Renal failure", False),
        ("BCCs", "Basal cell carcinoma", False),
        ("hyperglycemia", "", False),
        ("age", "", False),
        ("ASD", "", False),
        ("", "", False),
    ],
)
def test_a_text_is_linked_or_abstained_from(ontology_path, text, label, negated):
    ontology = read_ontology(ontology_path)
    (link,) = TermLinker(ontology).link_texts([text])
    assert (link.term and ontology.terms[link.term].label, link.negated) == (label, negated)


def test_the_drafter_does_not_complete_a_short_name(ontology_path):
    matcher = TermMatcher(read_ontology(ontology_path))
    assert (matcher.match_name("age"), matcher.get_label(matcher.match_name("kidney_cysts"))) == (
        None,
        "Renal cyst",
    )


def test_the_job_writes_one_row_for_each_input_row(run_job, ontology_path, tmp_path):
    table = write_lines(tmp_path / "t.csv", ["note", "cyst, renal", "", "denies seizures", "cyst, renal"])
    output = run_job({"kind": "link-terms", "table": table, "column": "note", "ontology": ontology_path})
    rows = list(csv.DictReader((output / "links.csv").read_text().splitlines()))
    assert [(row["term"], row["negated"]) for row in rows] == [
        ("EX:0006", "0"),
        ("", "0"),
        ("EX:0000", "1"),
        ("EX:0006", "0"),
    ]
