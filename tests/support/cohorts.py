"""Cohorts and ontologies for tests that call the cohort functions without running a job."""

from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from bioinfuse.kg_builder.drafting import draft_mapping
from bioinfuse.kg_builder.findings import ANNOTATIONS, extract_findings
from bioinfuse.shared.cohort import read_cohort, read_mapping
from bioinfuse.shared.cohort.reader import read_patient_table
from bioinfuse.shared.contracts.graph import DraftOptions
from bioinfuse.shared.io.csv_output import write_csv
from bioinfuse.shared.io.ontology import Ontology, read_ontology
from bioinfuse.trainer.cohort.encoding import FeatureLayout
from bioinfuse.trainer.cohort.features import OntologyResources
from bioinfuse.trainer.cohort.grid import Grid
from bioinfuse.trainer.cohort.knowledge import EncodedKnowledge
from bioinfuse.trainer.cohort.tasks import TASKS

BUILTIN_DIRECTORY = Path(str(files("bioinfuse.shared") / "builtin"))
CLEVELAND_LINES = (BUILTIN_DIRECTORY / "cleveland.csv").read_text().splitlines()
BRANCH_COUNT, LEAVES_PER_BRANCH = 4, 60


@cache
def load_heart_mapping():
    return read_mapping(BUILTIN_DIRECTORY / "heart.yaml")


def load_cleveland():
    return read_cohort(BUILTIN_DIRECTORY / "cleveland.csv", load_heart_mapping(), outcomes=True)


def load_findings(mapping, ontology=BUILTIN_DIRECTORY / "heart-extended.ttl"):
    return extract_findings(mapping, read_ontology(ontology, ANNOTATIONS))


def create_task(cohort):
    return TASKS[cohort.mapping.outcome.type].from_cohort(cohort)


def build_grid(cohort, findings, features=("knowledge", "table"), classifiers=None, vectors=None):
    layout, task = FeatureLayout.from_mapping(cohort.mapping), create_task(cohort)
    resources = OntologyResources(EncodedKnowledge.from_findings(layout, findings), vectors or {})
    return Grid(task, layout, {"o": resources}, features, classifiers or task.classifiers[:1])


def write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_columns(path, columns):
    write_csv(
        path, list(columns), zip(*(np.asarray(v, object).tolist() for v in columns.values()), strict=True)
    )
    return path


def draft_table(path, outcome="y", ontology=None, **options):
    """Return the draft, and the cohort that a study would read under its YAML text."""
    table = read_patient_table(path, [outcome])
    draft = draft_mapping(table, DraftOptions(outcome=outcome, **options), ontology or Ontology(""))
    mapping = read_mapping(write_lines(path.with_name("mapping.yaml"), [draft.to_yaml()]))
    assert mapping == draft.mapping
    return draft, read_cohort(path, mapping, outcomes=True, groups=True)


def get_leaf_id(branch, leaf):
    return f"EX:{branch + 1}{leaf + 1:03}"


def write_tree_ontology(path):
    """A root, its branches and their leaves. The first leaf has the former id EX:9999."""
    stanzas = [
        "format-version: 1.2\ndata-version: ex/releases/2026-03-01\nontology: ex",
        "[Term]\nid: EX:0000\nname: root",
    ]
    for branch in range(BRANCH_COUNT):
        stanzas.append(f"[Term]\nid: EX:{branch + 1}000\nname: branch {'abcd'[branch]}\nis_a: EX:0000")
        stanzas += [
            f"[Term]\nid: {get_leaf_id(branch, leaf)}\nname: sign {'abcd'[branch]} number {leaf}\nis_a: "
            f"EX:{branch + 1}000" + "\nalt_id: EX:9999" * (branch == leaf == 0)
            for leaf in range(LEAVES_PER_BRANCH)
        ]
    return write_lines(path, ["\n\n".join(stanzas)])


def simulate_columns(outcome_type, row_count=240, seed=0):
    """Return patients whose outcome follows `marker` and the branch of their first two codes."""
    rng = np.random.default_rng(seed)
    branches = rng.integers(3 if outcome_type == "multiclass" else 2, size=row_count)
    marker = (branches + rng.normal(size=row_count)).round(2)
    codes = [
        ";".join(
            get_leaf_id(b, rng.integers(LEAVES_PER_BRANCH - 1)) for b in (branch, branch, rng.integers(4))
        )
        for branch in branches
    ]
    columns = {
        "patient_id": [f"P{seed}-{row}" for row in range(row_count)],
        "sex": rng.choice(["F", "M"], row_count),
        "marker": marker,
        "signs": codes,
    }
    if outcome_type == "survival":
        times, limits = (
            rng.exponential(500 / np.exp(1.5 * branches + 0.4 * marker)),
            rng.uniform(50, 900, row_count),
        )
        return columns | {"days": np.minimum(times, limits).round() + 1, "y": (times <= limits).astype(int)}
    noisy = np.where(rng.random(row_count) < 0.08, rng.permutation(branches), branches)
    return columns | {
        "y": noisy if outcome_type == "binary" else np.array(["gout", "lupus", "psoriasis"])[noisy]
    }
