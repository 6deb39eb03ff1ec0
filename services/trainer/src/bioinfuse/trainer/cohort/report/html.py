"""`report.html`, laid out after the TRIPOD+AI reporting guideline."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from bioinfuse.shared.cohort import Cohort
from bioinfuse.shared.report import render_page
from bioinfuse.shared.report.figures import render_svg
from bioinfuse.trainer.cohort import audit, results
from bioinfuse.trainer.cohort.classifiers import CLASSIFIERS
from bioinfuse.trainer.cohort.coefficients import Coefficient
from bioinfuse.trainer.cohort.model_files import INTENDED_USE
from bioinfuse.trainer.cohort.report import paper, plots
from bioinfuse.trainer.cohort.report.markdown import SIMULATED_NOTICE, describe_cohort
from bioinfuse.trainer.cohort.report.sections import SECTIONS
from bioinfuse.trainer.cohort.study import StudyResults

MAX_LISTED_COEFFICIENTS = 120
MAX_LISTED_CODES = 30


def render_report(
    study: StudyResults, graphs: dict[str, Any], lineage: Sequence[tuple[str, str, str]]
) -> str:
    is_cleveland, task = paper.is_cleveland(study.cohort), study.model.task
    releases = {
        name: resources.knowledge.findings.release
        for name, resources in study.grid.resources_by_ontology.items()
    }
    return render_page(
        Path(__file__).with_name("report.html"),
        study=study,
        task=task,
        section=SECTIONS[task.name](study),
        graphs=graphs,
        lineage=[
            (role, name, digest, releases.get(role.removeprefix("ontology "), "") if " " in role else "")
            for role, name, digest in lineage
        ],
        outcome=study.cohort.mapping.outcome,
        description=describe_cohort(study.cohort),
        simulated_notice=SIMULATED_NOTICE if study.cohort.mapping.simulated else "",
        flow=[
            _count_participants("Development", study.table, study.cohort, 0),
            *(
                _count_participants(
                    test.name,
                    test.table,
                    test.select_scored_rows(),
                    int((test.is_in_training & (test.table.outcomes >= 0)).sum()),
                )
                for test in study.tests
            ),
        ],
        outcome_sizes={name: len(rows) for name, rows in audit.split_by_outcome(study.cohort).items()},
        coefficients=_select_coefficients(study.coefficients, task.width),
        choices=Counter(fold.selected for fold in study.folds).most_common(),
        statements=_list_risk_statements(study),
        stores_training_rows=CLASSIFIERS[study.model.config.classifier].stores_training_rows,
        intended_use=INTENDED_USE,
        paper=paper.CITATION if is_cleveland else None,
        paper_scores=paper.load_published_scores() if is_cleveland else {},
        paper_graphs=paper.GRAPHS if is_cleveland else {},
        versions={name: version(name) for name in ("bioinfuse", "numpy", "scipy", "scikit-learn")},
        curves={
            name: render_svg(partial(plots.plot_learning_curve, task, points), f"Learning curve for {name}")
            for name, points in study.curves.items()
        },
    )


def _count_participants(name: str, table: Cohort, analyzed: Cohort, overlap_count: int) -> dict[str, Any]:
    return {
        "name": name,
        "source": table.source,
        "read": table.source_row_count,
        "merged": table.source_row_count - len(table),
        "unlabelled": int((table.outcomes < 0).sum()),
        "overlapping": overlap_count,
        "analyzed": len(analyzed),
        "patients": results.count_patients(analyzed),
        "incomplete": int((analyzed.levels < 0).any(axis=1).sum()),
        "positives": results.count_positives(analyzed),
        "follow_up": None if np.isnan(analyzed.times).all() else f"{np.median(analyzed.times):.4g}",
    }


def _select_coefficients(coefficients: list[Coefficient], class_count: int) -> list[Coefficient]:
    """Return each class's largest code coefficients, after its other ones if they all fit on the page."""
    columns = [row for row in coefficients if row.information_content == ""]
    counts, codes = Counter[str](), []
    for row in coefficients:
        if row.information_content != "":
            counts[row.outcome] += 1
            codes += [row] * (counts[row.outcome] <= max(MAX_LISTED_CODES // class_count, 3))
    return (columns if len(columns) <= MAX_LISTED_COEFFICIENTS or not codes else [])[
        : 4 * MAX_LISTED_COEFFICIENTS
    ] + codes


def _list_risk_statements(study: StudyResults) -> list[dict[str, Any]]:
    """Return the risk statements of the selected model's ontology."""
    mapping, findings = study.model.mapping, study.model.findings
    return [
        {"column": mapping.get_label(column), "level": level or "higher values", "finding": finding}
        for column, level in study.grid.layout.encoded_columns
        if (finding := findings.get_finding(column, level)).risk
    ]
