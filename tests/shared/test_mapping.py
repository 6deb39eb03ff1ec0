import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.cohort import Mapping, read_cohort, read_mapping
from bioinfuse.shared.cohort.categories import normalize_category
from bioinfuse.shared.cohort.column_types import compute_quantile_bins
from bioinfuse.shared.errors import InputError
from bioinfuse.shared.io.cells import parse_number
from tests.support.cohorts import (
    BUILTIN_DIRECTORY,
    CLEVELAND_LINES,
    load_cleveland,
    load_heart_mapping,
    write_lines,
)

OUTCOME = "outcome: {column: y, positive: yes, negative: no}"


def read_lines(tmp_path, lines, columns="{a: {type: number}, b: {type: number}}", extra=""):
    mapping = read_mapping(write_lines(tmp_path / "m.yaml", [OUTCOME, f"columns: {columns}", extra]))
    return read_cohort(write_lines(tmp_path / "t.csv", lines), mapping, outcomes=True)


def test_the_builtin_table_equals_ucis(datasets):
    actual = load_cleveland()
    expected = read_cohort(
        datasets / "cohorts/heart/processed.cleveland.data", load_heart_mapping(), outcomes=True
    )
    for name in ("numbers", "levels", "outcomes"):
        np.testing.assert_array_equal(getattr(actual, name), getattr(expected, name))


@pytest.mark.parametrize(
    ("name", "rows", "positive_count"),
    [("paper_table.csv", 303, 139), ("kaggle_words.csv", 597, 245), ("processed.hungarian.data", 294, 106)],
)
def test_one_mapping_reads_every_copy(datasets, name, rows, positive_count):
    cohort = read_cohort(datasets / "cohorts/heart" / name, load_heart_mapping(), outcomes=True)
    assert (len(cohort), cohort.outcomes.sum()) == (rows, positive_count)


@pytest.mark.parametrize("name", ["kaggle_303.csv", "kaggle_1025.csv"])
def test_kaggles_copies_are_refused_or_read_as_cleveland(datasets, name):
    def collect_patients(cohort):
        return {(*codes, y) for codes, y in zip(cohort.levels.tolist(), cohort.outcomes, strict=True)}

    path = datasets / "cohorts/heart" / name
    with pytest.raises(InputError, match="builtin:heart-kaggle"):
        read_cohort(path, load_heart_mapping())
    kaggle = read_cohort(path, read_mapping(BUILTIN_DIRECTORY / "heart-kaggle.yaml"), outcomes=True)
    assert collect_patients(kaggle) <= collect_patients(load_cleveland())


def test_semicolons_decimal_commas_and_capitals(tmp_path):
    lines = [line.replace(",", "; ").replace(".", ",").upper() for line in CLEVELAND_LINES]
    cohort = read_cohort(
        write_lines(tmp_path / "t.csv", ["Cleveland, 1988", "", *lines]), load_heart_mapping()
    )
    np.testing.assert_array_equal(cohort.numbers, load_cleveland().numbers)
    np.testing.assert_array_equal(cohort.levels, load_cleveland().levels)


def test_the_outcome_is_read_only_when_asked():
    assert (read_cohort(BUILTIN_DIRECTORY / "cleveland.csv", load_heart_mapping()).outcomes == -1).all()


@pytest.mark.parametrize(("other", "value"), [("2,5", 1.234), ("2.5", 1234)])
def test_other_cells_determine_the_decimal_mark(tmp_path, other, value):
    assert read_lines(tmp_path, ["a;b;y", f"1,234;{other};yes"]).numbers[0].tolist() == [value, 2.5]


def test_ambiguous_number_requires_declared_decimal_mark(tmp_path):
    with pytest.raises(InputError, match=r'row 2, column "a": "1,234" may have a decimal mark'):
        read_lines(tmp_path, ["a;b;y", "1,234;2;yes"])
    assert read_lines(tmp_path, ["a;b;y", "1,234;2;yes"], extra='decimal: ","').numbers[0, 0] == 1.234


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_read_back_under_either_mark(value):
    assert parse_number(repr(value)) == parse_number(repr(value).replace(".", ","), ",") == value


def test_signs_and_ranges_distinguish_categories():
    assert (
        len({normalize_category(cell) for cell in ("A+", "A-", "A", "1-2", "12", "-1", "1", "<5", ">5")}) == 9
    )


@given(st.lists(st.integers(-5, 50), min_size=1))
def test_no_quantile_bin_is_empty(values):
    bins = compute_quantile_bins(np.array(values, float))
    edges = [level.below for level in bins.values()][:-1]
    assert set(np.digitize(values, edges)) == set(range(len(bins)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("typical angina", "sharp", 'row 2, column "cp": "sharp" is not one of typical angina'),
        ("233", "high", 'row 2, column "chol": "high" is not a number'),
        ("233", "6.1", 'row 2, column "chol": "6.1" is outside 20 to 2000 mg/dl'),
        ("thalach", "thalach2", 'found no column "thalach"; the nearest is "thalach2"'),
        ("fbs", "age", 'two columns are named "age"'),
    ],
)
def test_invalid_table_error_names_its_location(tmp_path, old, new, message):
    path = write_lines(tmp_path / "t.csv", [line.replace(old, new) for line in CLEVELAND_LINES[:2]])
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read_cohort(path, load_heart_mapping())


@pytest.mark.parametrize(
    ("columns", "extra", "message"),
    [
        ("{a: {type: number, lable: x}}", "", 'at columns.a: unknown field "lable". Did you mean label'),
        ("{a: {type: number}, a: {type: number}}", "", 'line 2.*"a" is given twice'),
        (
            "{a: {type: number, bins: {x: {below: 2}, y: {below: 1}, z: {}}}}",
            "",
            "higher than the one before",
        ),
        ("{a: {type: category, values: {x: {spellings: 1}, 1.0: {}}}}", "", "two different values"),
        ("{y: {type: category}}", "", "must not be listed"),
        ("{Y: {type: category}}", "", "both the outcome and"),
        ("{a: &x {type: number}, b: *x}", "", "aliases"),
        ("{a: {type: number}}", "format: 2", "Upgrade"),
        ("{a: {type: number}}", "extends: ../../settings", "expected a built-in mapping"),
    ],
)
def test_invalid_mapping_error_names_its_location(tmp_path, columns, extra, message):
    with pytest.raises(InputError, match=message):
        read_lines(tmp_path, ["a,b,y", "1,2,yes"], columns, extra)


def test_a_mapping_can_change_a_builtin_one(tmp_path):
    lines = ["extends: builtin:heart", "group: site", "columns: {ca: null, age: {label: Years}}"]
    mapping = read_mapping(write_lines(tmp_path / "m.yaml", lines))
    assert (mapping.group, len(mapping.columns), mapping.get_label("age")) == ("site", 12, "Years")
    assert mapping.columns["age"].bins == load_heart_mapping().columns["age"].bins


def test_a_stated_decimal_comma_does_not_turn_another_files_point_into_thousands(tmp_path):
    columns = {"sg": {"type": "number"}, "k": {"type": "number"}}
    mapping = Mapping(outcome={"column": "y", "positive": "1", "negative": "0"}, columns=columns, decimal=",")

    def read_numbers(name, text):
        (tmp_path / name).write_text(text)
        return read_cohort(tmp_path / name, mapping).numbers[0].tolist()

    assert read_numbers("t.csv", "sg;k\n1,025;4.000\n") == [1.025, 4000]
    assert read_numbers("t.json", '{"sg": 1.025, "k": 4}') == [1.025, 4]
    with pytest.raises(InputError, match=r'row 2, column "sg".*The mapping says decimal: ","'):
        read_numbers("t.csv", "sg,k\n1.025,4.5\n")
