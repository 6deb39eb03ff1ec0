from dataclasses import replace

import numpy as np
import pytest

from bioinfuse.shared.cohort import read_cohort, read_mapping
from bioinfuse.shared.cohort.leakage import check_leaks
from bioinfuse.shared.errors import InputError
from tests.support.cohorts import draft_table, write_columns, write_lines

ROW_COUNT = 300
RNG = np.random.default_rng(0)
EVENT_TIMES, LIMITS = RNG.exponential(900, ROW_COUNT), RNG.uniform(400, 1200, ROW_COUNT)
TIMES, EVENTS = np.minimum(EVENT_TIMES, LIMITS).round() + 1, (EVENT_TIMES <= LIMITS).astype(int)
PREDICTORS = {
    "age": RNG.integers(40, 85, ROW_COUNT),
    "egfr": (RNG.normal(80, 15, ROW_COUNT) - 15 * EVENTS).round(),
    "years_since_diagnosis": RNG.exponential(5, ROW_COUNT).round(1),
    "family_history_of_sudden_death": RNG.integers(2, size=ROW_COUNT),
    "sbp": RNG.normal(135, 15, ROW_COUNT).round(),
}


def write_table(tmp_path, **columns):
    return write_columns(tmp_path / "t.csv", PREDICTORS | columns | {"y": columns.get("y", EVENTS)})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("OS_MONTHS", TIMES / 30),
        ("v17", TIMES),
        ("v18", np.where(EVENTS, TIMES, 1826)),
        (
            "organ",
            np.where(EVENTS & (RNG.random(ROW_COUNT) < 0.5), RNG.choice(["lung", "liver"], ROW_COUNT), ""),
        ),
        (
            "moved_to",
            np.where(
                EVENTS & (RNG.random(ROW_COUNT) < 0.4), "morgue", RNG.choice(["home", "ward"], ROW_COUNT)
            ),
        ),
        ("flag", np.where(RNG.random(ROW_COUNT) < 0.02, 1 - EVENTS, EVENTS)),
        ("readmitted_30d", RNG.integers(2, size=ROW_COUNT)),
    ],
)
def test_a_leak_is_left_out_with_its_reason_and_can_be_kept(tmp_path, name, values):
    path = write_table(tmp_path, **{name: values})
    draft, cohort = draft_table(path)
    check_leaks(cohort)
    assert (list(draft.mapping.columns), list(draft.mapping.left_out)) == (list(PREDICTORS), [name])
    assert any(f'--keep "{name}"' in notice for notice in draft.notices)
    _, kept = draft_table(path, keep=[name])
    assert name in kept.mapping.columns
    check_leaks(kept)
    with pytest.raises(InputError, match=rf'keep: \["{name}"\]'):
        check_leaks(replace(kept, mapping=kept.mapping.model_copy(update={"keep": []})))


def test_a_follow_up_time_does_not_mask_another_leak(tmp_path):
    rng = np.random.default_rng(1)
    times = np.where(EVENTS, rng.uniform(1, 800, ROW_COUNT), rng.uniform(500, 1300, ROW_COUNT)).round()
    destinations = np.where(EVENTS & (rng.random(ROW_COUNT) < 0.4), "morgue", "ward")
    draft, _ = draft_table(write_table(tmp_path, moved_to=destinations, v17=times))
    assert list(draft.mapping.left_out) == ["moved_to", "v17"]


def test_endpoints_that_follow_the_outcome_are_left_out(tmp_path):
    columns = PREDICTORS | {"y": EVENTS} | {name: RNG.integers(2, size=ROW_COUNT) for name in ("mi", "cva")}
    assert list(draft_table(write_columns(tmp_path / "t.csv", columns))[0].mapping.left_out) == ["mi", "cva"]


@pytest.mark.parametrize(
    "identifiers",
    [
        np.arange(1, 81),
        RNG.choice(10**6, 80, replace=False),
        np.char.add("k", RNG.permutation(80).astype(str)),
    ],
)
def test_patients_under_an_unusual_column_name_share_a_fold(tmp_path, identifiers):
    patients = np.repeat(np.arange(80), 3)
    columns = {
        "zq": identifiers[patients],
        "weight": (RNG.normal(80, 12, 80)[patients] + RNG.normal(size=240)).round(1),
        "pulse": RNG.normal(70, 9, 240).round(),
        "y": RNG.integers(2, size=80)[patients],
    }
    path = write_columns(tmp_path / "t.csv", columns)
    draft, cohort = draft_table(path)
    assert (list(draft.mapping.columns), len(set(cohort.groups))) == (["weight", "pulse"], 80)
    lines = ["outcome: {column: y, positive: 1, negative: 0}", "columns: {weight: {type: number}}"]
    without_group = read_mapping(write_lines(tmp_path / "m.yaml", lines))
    assert len(set(read_cohort(path, without_group, outcomes=True, groups=True).groups)) == 80


def test_blank_outcomes_with_follow_up_stop_a_binary_draft_and_are_censored_in_survival(tmp_path):
    path = write_table(tmp_path, fu_days=TIMES, y=np.where(EVENTS, "1", np.where(TIMES > 900, "0", "")))
    with pytest.raises(InputError, match='--time "fu_days"'):
        draft_table(path)
    assert draft_table(path, time="fu_days")[1].outcomes.tolist() == EVENTS.tolist()
    assert draft_table(path, type="binary")[1].outcomes.min() == -1


@pytest.mark.parametrize(
    ("name", "values"), [("cens", EVENTS), ("cens", 1 - EVENTS), ("CNSR", 1 - EVENTS), ("status", EVENTS + 1)]
)
def test_the_event_is_found_under_each_coding(tmp_path, name, values):
    path = write_columns(tmp_path / "t.csv", PREDICTORS | {"t": TIMES, name: values})
    assert draft_table(path, name, time="t")[1].outcomes.tolist() == EVENTS.tolist()


def test_three_values_are_classes_unless_one_is_positive(tmp_path):
    path = write_table(tmp_path, t=TIMES, y=RNG.choice(["censored", "dead", "transplant"], ROW_COUNT))
    assert draft_table(path)[0].mapping.outcome.classes == ["censored", "dead", "transplant"]
    assert draft_table(path, positive="dead")[0].mapping.outcome.negative == ["censored", "transplant"]
    with pytest.raises(InputError, match="Name the event with --positive"):
        draft_table(path, time="t")


def test_a_mapped_identifier_is_refused(tmp_path):
    path = write_table(tmp_path, RANDID=np.repeat(np.arange(ROW_COUNT // 3), 3))
    lines = ["outcome: {column: y, positive: 1, negative: 0}", "columns: {RANDID: {type: number}}"]
    cohort = read_cohort(path, read_mapping(write_lines(tmp_path / "m.yaml", lines)), outcomes=True)
    with pytest.raises(InputError, match='"RANDID": its name marks an identifier'):
        check_leaks(cohort)


def test_visit_counts_are_features_and_not_patient_ids(tmp_path):
    counts = np.random.default_rng(2).poisson(1.5, (2, ROW_COUNT))
    draft, _ = draft_table(write_table(tmp_path, number_inpatient=counts[0], number_outpatient=counts[1]))
    assert (draft.mapping.id, draft.mapping.group, draft.mapping.left_out) == (None, None, {})
