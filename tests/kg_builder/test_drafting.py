import numpy as np
import pytest

from bioinfuse.kg_builder.drafting import draft_mapping
from bioinfuse.kg_builder.term_links import link_terms
from bioinfuse.shared.cohort import read_cohort, read_mapping
from bioinfuse.shared.contracts.graph import DraftOptions
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.ontology import Ontology, read_ontology
from bioinfuse.shared.io.ontology.vocabulary import LABEL, SKOS
from bioinfuse.shared.io.tables import read_table
from tests.support.cohorts import BUILTIN_DIRECTORY, write_lines

ROWS = range(30)


def draft_and_read(tmp_path, columns, positive=None, ontology=None, **options):
    columns = {"x": [row % 7 + 0.5 for row in ROWS], "y": ["no", "yes"] * 15} | columns
    rows = [columns, *zip(*columns.values(), strict=True)]
    path = write_lines(tmp_path / "t.csv", [";".join(map(str, row)) for row in rows])
    draft = draft_mapping(
        read_table(path), DraftOptions(outcome="Y", positive=positive, **options), ontology or Ontology("")
    )
    mapping = read_mapping(write_lines(tmp_path / "m.yaml", [draft.to_yaml()]))
    assert mapping == draft.mapping
    return draft, read_cohort(path, mapping, outcomes=True, groups=True)


def test_identifiers_dates_and_constants_are_excluded_and_reported(tmp_path):
    unusable = {
        "PatientID": [f"p{row // 2}" for row in ROWS],
        "seq": list(ROWS),
        "chart": [7_000_003 + 7919 * (row * 7 % 30) for row in ROWS],
        "note": [f"note {row}" for row in ROWS],
        "seen": [f"2020-01-{row % 5 + 10}" for row in ROWS],
        "born": [f"{row % 3 + 1} March 1950" for row in ROWS],
        "weight": [f"{60 + row} {'kg' if row % 3 else 'lb'}" for row in ROWS],
        "same": [1] * 30,
        "Site": list("abc") * 10,
    }
    draft, cohort = draft_and_read(tmp_path, unusable | {"opioid": list("abc") * 10})
    assert list(draft.mapping.left_out) == list(unusable)
    assert all(f'# Left out "{name}"' in draft.to_yaml() for name in unusable)
    assert len(set(cohort.groups)) == 15


def test_types_spellings_and_missing_marks(tmp_path):
    columns = {
        "dose": ["-999", "-", "?", *(f"{row},5" for row in range(27))],
        "smoker": ["Yes", "yes ", "NO", "n", "", "no"] * 5,
    }
    draft, cohort = draft_and_read(tmp_path, columns)
    assert draft.mapping.columns["dose"].missing == ["-999", "-"]
    np.testing.assert_array_equal(cohort.numbers[:4, 1], [np.nan, np.nan, np.nan, 0.5])
    assert cohort.levels[:6, 2].tolist() == [1, 1, 0, 0, -1, 0]


@pytest.mark.parametrize(
    ("values", "requested", "positive"),
    [
        (["ckd", "ckd", "notckd"], None, ["ckd"]),
        (["0", "1", "2"], [1, 2], ["1", "2"]),
        (["0:LIVING", "1:DECEASED", "1:DECEASED"], None, ["1:DECEASED"]),
        (["0:LIVING", "1:DECEASED", "1:DECEASED"], "living", ["0:LIVING"]),
        (["", "x", ""], None, ["x"]),
        (["1", "2", "2"], None, ["2"]),
        (["no", "yes", "unknown"], None, ["yes"]),
        (["-", "+", "+"], None, ["+"]),
        (["B", "B", "M"], None, ["M"]),
        (["True", "True", "False"], None, ["True"]),
        (["0", "1", "1"], "0.0", ["0"]),
    ],
)
def test_the_positive_class_is_picked_and_named(tmp_path, values, requested, positive):
    draft, _ = draft_and_read(tmp_path, {"y": values * 10}, requested)
    assert draft.mapping.outcome.positive == positive
    assert f"is {', '.join(positive)} (" in draft.notices[0]


def test_terms_match_by_label_synonym_and_abbreviation(tmp_path):
    columns = {
        "Total cholesterol (mg/dl)": [1.5, 2, 3] * 10,
        "HTN": ["yes", "no", "no"] * 10,
        "sex": ["Male", "female"] * 15,
    }
    draft, _ = draft_and_read(
        tmp_path, columns, ontology=read_ontology(BUILTIN_DIRECTORY / "heart-small.ttl")
    )
    _, cholesterol, hypertension, sex = draft.mapping.columns.values()
    terms = [cholesterol.terms, hypertension.values["yes"].terms, sex.values["Male"].terms]
    assert [term.split("#")[1] for (term,) in terms] == ["SerumCholesterol", "Hypertension", "Male"]


@pytest.mark.parametrize(
    ("values", "requested", "message"),
    [
        ([1] * 30, None, "found 1 different"),
        (list(ROWS), None, "found 30"),
        ([0, 1] * 15, "ill", "no row has"),
    ],
)
def test_a_bad_outcome_is_refused(tmp_path, values, requested, message):
    with pytest.raises(InputError, match=f't.csv, column "y": {message}'):
        draft_and_read(tmp_path, {"y": values}, requested)


@pytest.mark.parametrize("name", ["record_id", "PTID", "USUBJID", "patient_nbr", "RID", "Study No."])
def test_repeated_identifier_becomes_group_column(tmp_path, name):
    distractors = {
        "patient_visit_date": [f"2020-01-{row % 12 + 10}" for row in ROWS],
        "admission_type_id": [row % 6 for row in ROWS],
    }
    draft, cohort = draft_and_read(tmp_path, distractors | {name: [100 + row // 2 for row in ROWS]})
    assert (draft.mapping.group, list(draft.mapping.columns)) == (name, ["x"])
    assert len(set(cohort.groups)) == 15


def test_an_empty_identifier_does_not_let_a_patient_cross_folds(tmp_path):
    with pytest.raises(InputError, match='row 2, column "patient": is empty, but it groups the folds'):
        draft_and_read(tmp_path, {"patient": ["", *(f"p{row // 2}" for row in ROWS[1:])]})


def test_column_is_not_linked_to_similarly_named_gene(tmp_path):
    genes = {"AMACR": "RACE", "APC": "GS", "EFNA2": "ELF-1", "ERBB2": "HER2", "TP53": "LFS1", "ESR1": "ER"}
    lines = [
        f'<http://x/{n}> a <http://x/Gene> ; <{LABEL}> "{symbol}" ; <{SKOS}altLabel> "{alias}" .'
        for n, (symbol, alias) in enumerate(genes.items())
    ]
    names = ["race", "APCS", "ELF1", "her2", "TP53 (7157)", "ER", "apc"]
    network = read_ontology(write_lines(tmp_path / "o.ttl", lines))
    draft, _ = draft_and_read(tmp_path, {name: [1.5, 2, 3] * 10 for name in names}, ontology=network)
    labels = [draft.mapping.columns[name].label for name in names]
    assert labels == ["", "", "", "ERBB2", "TP53", "ESR1", "APC"]
    assert link_terms(draft.mapping, network).unmatched == ["x", "race", "APCS", "ELF1"]
