import re
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.runtime.artifacts import Artifact, Blob, Origin
from bioinfuse.shared.runtime.code_dependencies import find_dependencies
from bioinfuse.shared.runtime.jobs import PlannedStep
from bioinfuse.shared.runtime.keys import compute_step_key, get_versions, read_libraries
from bioinfuse.shared.runtime.queues import QUEUES
from bioinfuse.shared.runtime.tasks import list_contracts

TASKS = sorted(
    contract.get_task_name()
    for contract in list_contracts()
    if contract.__module__.startswith("bioinfuse.") and not contract.__subclasses__()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


def make_artifact(name="a.csv", content="0", made_by=None):
    return Artifact.create(name, {"": Blob(sha256=content * 64, size=1)}, made_by)


def compute_key(
    value=None,
    ref="artifact:a",
    source=None,
    versions=None,
    job="1",
    external=False,
    task="embedder.mix",
    owner="admin",
):
    step = PlannedStep(
        name="any",
        task=task,
        queue="embedder",
        external=external,
        parameters={"x": value, "in": [ref]},
        inputs=[ref],
    )
    return compute_step_key(
        step, {ref: source or make_artifact()}, versions or {}, SimpleNamespace(id=job, owner=owner)
    )


@given(VALUES, VALUES)
def test_keys_are_equal_just_when_the_parameters_are(one, other):
    assert (compute_key(one) == compute_key(other)) == (repr(one) == repr(other))


@given(VALUES)
def test_where_an_input_came_from_does_not_count(value):
    job_ids = make_artifact(made_by=Origin(step="s", parameters={}, inputs={}, versions={}))
    assert compute_key(value) == compute_key(value, ref="step:3/a.csv", source=job_ids, job="2")


def test_all_that_can_change_a_result_changes_the_key():
    keys = [
        compute_key(),
        compute_key(source=make_artifact(content="1")),
        compute_key(source=make_artifact(name="a.tsv")),
        compute_key(versions={"numba": "2"}),
        compute_key(task="embedder.other"),
        compute_key(owner="lab"),
        compute_key(external=True),
        compute_key(external=True, job="2"),
    ]
    assert len(set(keys)) == len(keys)


def list_dependency_names(task):
    return {path.name for path in find_dependencies(QUEUES[task.partition(".")[0]], task).files}


@pytest.mark.parametrize("task", TASKS)
def test_every_step_s_code_is_found(task):
    assert find_dependencies(QUEUES[task.partition(".")[0]], task).definitions


def test_a_style_sheet_is_a_dependency_only_of_steps_that_write_reports():
    styled_tasks = {task for task in TASKS if "report.css" in list_dependency_names(task)}
    assert styled_tasks
    assert not [
        task
        for task in styled_tasks
        if re.search("fit|^train|pretrain|fine-?tune|embed-", task.partition(".")[2])
    ]


def test_a_built_in_directory_s_files_are_dependencies_of_the_step_that_reads_them():
    assert "lexicon.json.gz" in list_dependency_names("text-miner.tag-genes")


def test_versions_cover_the_service_s_libraries_and_plugins(tmp_path, monkeypatch):
    assert {"numba", "numpy", "python"} <= read_libraries("embedder").keys()
    assert "torch" not in read_libraries("embedder")
    monkeypatch.syspath_prepend(tmp_path)
    hashes = set()
    for index in range(2):
        (directory := tmp_path / f"keyed_{index}").mkdir()
        (directory / "__init__.py").write_text(f"x = {index}")
        hashes.add(get_versions("embedder.custom", {}, directory.name)["code"])
    assert len(hashes) == 2
