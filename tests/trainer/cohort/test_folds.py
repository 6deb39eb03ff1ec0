from dataclasses import replace

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from bioinfuse.shared.contracts.cohort import CrossValidationSettings
from bioinfuse.shared.evaluation.splitters import assign_multiclass_group_folds
from bioinfuse.trainer.cohort.duplicates import assign_duplicate_ids, group_duplicate_rows
from bioinfuse.trainer.cohort.folds import generate_splits, sample_rows
from tests.support.cohorts import create_task, draft_table, load_cleveland, write_columns

COHORT = load_cleveland()
TASK = create_task(COHORT)


@given(st.lists(st.tuples(st.integers(0, 302), st.integers(0, 80)), min_size=4), st.integers(2, 10))
def test_duplicates_and_groups_share_a_fold_and_every_fold_has_both_classes(rows, fold_count):
    patients, groups = np.array(rows).T
    cohort = group_duplicate_rows(replace(COHORT.select_rows(patients), groups=groups))
    assume(TASK.get_max_fold_count(cohort) >= 2)
    splits = generate_splits(TASK, cohort, CrossValidationSettings(folds=fold_count, repeats=2, seed=0))
    copies = assign_duplicate_ids(cohort)
    for split in splits:
        assert set(cohort.outcomes[split.test]) == set(cohort.outcomes[split.train]) == {0, 1}
        assert set(copies[split.test]).isdisjoint(copies[split.train])
        assert set(groups[split.test]).isdisjoint(groups[split.train])
    assert np.bincount(np.concatenate([split.test for split in splits])).tolist() == [2] * len(rows)


def test_folds_are_stratified_and_differ_between_repeats():
    splits = generate_splits(TASK, COHORT, CrossValidationSettings(folds=5, repeats=2, seed=0))
    assert {COHORT.outcomes[split.test].sum() for split in splits} == {27, 28}
    assert set(splits[0].test) != set(splits[5].test)


def test_a_sample_keeps_a_rare_outcome():
    rare = replace(COHORT, outcomes=(np.arange(303) == 7).astype(np.int16))
    assert sample_rows(rare, 20, np.random.default_rng(0)).outcomes.tolist().count(1) == 1


def test_copies_of_distinctive_rows_are_grouped_and_equal_coarse_rows_are_not(tmp_path):
    assert len(set(assign_duplicate_ids(COHORT.select_rows(np.arange(909) % 303)))) == 303
    rng = np.random.default_rng(0)
    columns = {name: rng.choice(["no", "yes"], 200) for name in ("smoker", "diabetes", "y")}
    assert len(set(assign_duplicate_ids(draft_table(write_columns(tmp_path / "t.csv", columns))[1]))) == 200


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 30)), min_size=5), st.integers(2, 5))
def test_multiclass_folds_keep_groups_whole_and_are_never_empty(rows, fold_count):
    labels, groups = np.array(rows).T
    folds = assign_multiclass_group_folds(labels, groups, fold_count, np.random.default_rng(0))
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert len(set(folds)) == min(fold_count, len(set(groups)))


def test_multiclass_folds_spread_each_class():
    labels = np.arange(100) % 20
    folds = assign_multiclass_group_folds(labels, np.arange(100), 5, np.random.default_rng(0))
    assert len(set(zip(labels, folds, strict=True))) == 100
