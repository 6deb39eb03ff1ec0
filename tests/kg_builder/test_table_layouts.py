"""Patient tables as people export them, from the draft to the parsed values."""

import json
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bioinfuse.shared.cohort import read_cohort, read_mapping
from bioinfuse.shared.errors import InputError
from tests.support.cohorts import draft_table, write_columns, write_lines

ROWS = range(30)
BASE = {"x": [row % 7 + 0.5 for row in ROWS], "y": [0, 1] * 15}


def list_codes(cohort, name, row):
    return sorted(
        cohort.code_sets[name].vocabulary[index] for index in cohort.code_sets[name].get_indices(row)
    )


def test_censored_values_units_pairs_and_tick_boxes(tmp_path):
    columns = {
        "crp": ["<5", ">200 mg/L", "[Not Available]", *(f"{row + 6} mg/l" for row in range(27))],
        "bp": [f"{110 + row * 7 % 40}/{70 + row % 11}" for row in ROWS],
        "smoker": ["x", "", ""] * 10,
    }
    draft, cohort = draft_table(write_columns(tmp_path / "t.csv", columns | BASE))
    assert list(draft.mapping.columns) == ["crp", "bp systolic", "bp diastolic", "smoker", "x"]
    np.testing.assert_allclose(cohort.numbers[:3, :3], [[5, 110, 70], [200, 117, 71], [np.nan, 124, 72]])
    assert cohort.levels[:3, 3].tolist() == [1, 0, 0]
    with pytest.raises(InputError, match='row 2, column "crp": "3 g/dl" has the unit "g/dl"'):
        read_cohort(write_lines(tmp_path / "new.csv", ["crp,bp,smoker,x", "3 g/dl,120/80,,1"]), draft.mapping)


def test_durations_are_days_and_lists_are_codes(tmp_path):
    columns = {
        "ill_for": [timedelta(hours=36 * (row % 9)) for row in ROWS],
        "signs": [["HP:0000001", f"HP:000001{row % 5}"] for row in ROWS],
    }
    pq.write_table(pa.table(columns | BASE), tmp_path / "t.parquet")
    _, cohort = draft_table(tmp_path / "t.parquet")
    assert (cohort.numbers[1, 0], list_codes(cohort, "signs", 1)) == (1.5, ["HP:0000001", "HP:0000011"])


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("f", ["HP:0001250|hp_0001251", "HP:0001252"], ["HP:0001250", "HP:0001251"]),
        ("f", ["['HP:0001250', 'HP:0001251']", "['HP:0001252']"], ["HP:0001250", "HP:0001251"]),
        ("f", ["Seizure (HP:0001250); NOT HP:0001251", "Ataxia (HP:0001251)"], ["!HP:0001251", "HP:0001250"]),
        ("diagnoses", ["E119 I10", "J45.9"], ["E11.9", "I10"]),
        ("diag_1", ["38", "250.01", "V58", "428"], ["038"]),
        ("drugs", ["C09AA02,A10BA02", "N02BE01"], ["A10BA02", "C09AA02"]),
        ("problem", ["22298006", "38341003", "73211009"], ["22298006"]),
    ],
)
def test_codes_are_recognized_in_any_spelling(tmp_path, name, cells, expected):
    values = [cells[row // 2 % len(cells)] for row in ROWS]
    assert (
        list_codes(draft_table(write_columns(tmp_path / "t.csv", {name: values} | BASE))[1], name, 0)
        == expected
    )


def test_a_long_table_is_merged_with_its_excluded_findings(tmp_path):
    lines = [f"p{p},{40 + p % 9},HP:00000{10 + (p + k) % 8},{k == 2},{p % 2}" for p in ROWS for k in range(3)]
    _, cohort = draft_table(write_lines(tmp_path / "t.csv", ["patient,age,term,excluded,y", *lines]))
    assert (len(cohort), list_codes(cohort, "term", 0)) == (30, ["!HP:0000012", "HP:0000010", "HP:0000011"])


def test_columns_named_by_codes_are_one_list_that_takes_new_codes(tmp_path):
    columns = {f"HP:000000{code}": [int(row % 5 == code) for row in ROWS] for code in range(4)}
    draft, _ = draft_table(write_columns(tmp_path / "t.csv", columns | BASE))
    new = read_cohort(write_lines(tmp_path / "new.csv", ["x,HP_0000001,HP_0000777", "1,0,1"]), draft.mapping)
    assert list_codes(new, "HP codes", 0) == ["HP:0000777"]


def test_redcap_events_give_baseline_predictors_and_the_later_outcome(tmp_path):
    lines = ["record_id,redcap_event_name,sbp,pain___1,weight_6m,form_complete,y"]
    for record in ROWS:
        lines.append(
            f"{record + 1},baseline_arm_1,{120 + record % 13 if record else ''},{record % 3 // 2},,2,"
        )
        lines.append(f"{record + 1},month_6_arm_1,199,,{60 + record},2,{record % 2}")
    draft, cohort = draft_table(write_lines(tmp_path / "t.csv", lines))
    assert (list(draft.mapping.columns), cohort.outcomes.tolist()) == (["sbp", "pain___1"], BASE["y"])
    np.testing.assert_array_equal(cohort.numbers[:2, 0], [np.nan, 121])


def test_a_directory_of_phenopackets(tmp_path):
    (tmp_path / "packets").mkdir()
    for row in range(12):
        packet = {
            "id": f"case-{row:02}",
            "subject": {"sex": "MALE" if row % 2 else "FEMALE"},
            "phenotypicFeatures": [
                {"type": {"id": f"HP:000001{k}"}, "excluded": k > 4} for k in (row % 4, 4, 5 + row % 2)
            ],
            "diseases": [{"term": {"id": f"OMIM:10000{row % 3}", "label": f"disease {row % 3}"}}],
        }
        (tmp_path / f"packets/{row:02}.json").write_text(json.dumps(packet))
    draft, cohort = draft_table(tmp_path / "packets", "diagnosis")
    assert list(draft.mapping.columns) == ["sex", "phenotypes", "excluded_phenotypes"]
    assert list_codes(cohort, "excluded_phenotypes", 1) == ["HP:0000016"]
    assert draft.mapping.columns["excluded_phenotypes"].excluded


def test_a_non_breaking_space_in_a_mapping_is_named(tmp_path):
    lines = ["outcome: {column: y, positive: 1, negative: 0}", "columns:", "\xa0\xa0age: {type: number}"]
    with pytest.raises(InputError, match="line 3: found a non-breaking space"):
        read_mapping(write_lines(tmp_path / "m.yaml", lines))
