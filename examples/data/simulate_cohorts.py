"""Simulates the coded cohort and the survival cohort of the examples. No real patient is involved."""

import csv
from pathlib import Path

import numpy as np

SYSTEMS = ("nerve", "muscle", "heart", "kidney", "skin", "eye")
GROUPS_PER_SYSTEM, SIGNS_PER_GROUP = 3, 25


def write_rows(path: Path, rows: list[dict[str, object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def format_id(system: int, group: int = -1, sign: int = -1) -> str:
    return f"SIM:{system + 1}{group + 1}{sign + 1:02}"


def write_ontology(path: Path) -> None:
    stanzas = [
        "format-version: 1.2\ndata-version: simulated/1\nontology: sim\nremark: Every term is made up."
    ]
    for system, name in enumerate(SYSTEMS):
        stanzas.append(f"[Term]\nid: {format_id(system)}\nname: {name} sign")
        for group, letter in enumerate("ABC"):
            parent = format_id(system, group)
            stanzas.append(f"[Term]\nid: {parent}\nname: {name} sign {letter}\nis_a: {format_id(system)}")
            stanzas += [
                f"[Term]\nid: {format_id(system, group, sign)}\nname: {name} sign "
                f"{letter}{sign + 1}\nis_a: {parent}"
                for sign in range(SIGNS_PER_GROUP)
            ]
    path.write_text("\n\n".join(stanzas) + "\n", encoding="utf-8")


def simulate_coded_cohort(rng: np.random.Generator, patient_count: int = 240) -> list[dict[str, object]]:
    """Each of six syndromes causes signs of two groups. Two relatives share a syndrome and one sign."""
    rows: list[dict[str, object]] = []
    for family in range(patient_count // 2):
        syndrome = family % len(SYSTEMS)
        groups = [(syndrome, 0), ((syndrome + 1) % len(SYSTEMS), 1)]
        shared_sign = format_id(*groups[0], rng.integers(SIGNS_PER_GROUP))
        for _ in range(2):
            others = [(rng.integers(len(SYSTEMS)), rng.integers(GROUPS_PER_SYSTEM)) for _ in range(4)]
            signs = {
                format_id(*group, rng.integers(SIGNS_PER_GROUP))
                for group in [groups[rng.integers(2)], *others]
            }
            rows.append(
                {
                    "patient_id": f"P{len(rows) + 1:03}",
                    "family_id": f"F{family + 1:03}",
                    "sex": rng.choice(["female", "male"]),
                    "signs": ";".join(sorted(signs | {shared_sign})),
                    "diagnosis": f"syndrome {'UVWXYZ'[syndrome]}",
                }
            )
    return rows


def simulate_survival_cohort(rng: np.random.Generator, patient_count: int = 400) -> list[dict[str, object]]:
    """Hazards are proportional, and follow-up ends between 2 and 8 years."""
    rows: list[dict[str, object]] = []
    for index in range(patient_count):
        age, stage, marker = round(rng.normal(63, 10)), int(rng.integers(3)), round(rng.lognormal(2, 0.8), 1)
        log_hazard = 0.04 * (age - 63) + 0.6 * (stage - 1) + 0.5 * (np.log(marker) - 2)
        time, limit = rng.exponential(80 / np.exp(log_hazard)), rng.uniform(24, 96)
        rows.append(
            {
                "patient_id": f"S{index + 1:03}",
                "age": age,
                "sex": rng.choice(["female", "male"]),
                "stage": "I" * (stage + 1),
                "marker": "<2" if marker < 2 else marker,
                "months": round(min(time, limit) + 0.1, 1),
                "died": int(time <= limit),
            }
        )
    return rows


if __name__ == "__main__":
    directory = Path(__file__).parent
    write_ontology(directory / "simulated-signs.obo")
    write_rows(directory / "simulated-coded.csv", simulate_coded_cohort(np.random.default_rng(0)))
    write_rows(directory / "simulated-survival.csv", simulate_survival_cohort(np.random.default_rng(0)))
