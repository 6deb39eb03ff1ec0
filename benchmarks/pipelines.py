"""Each whole pipeline through `bioinfuse run`, beside a plain script on the libraries that its paper used.

    python -m benchmarks.pipelines [heart] [ggi] [language]

Times are CPU seconds of fresh processes on one thread, imports included. Our job's CPU time is shared among
its stages by their steps' durations, so start-up and the platform count against them. Each stage of a script
is its own process, whose start-up counts too.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from statistics import fmean
from typing import Any

from benchmarks.harness import THREAD_VARIABLES, Table, get_data_directory, install_peer_environment

BUILTIN = Path(str(files("bioinfuse.shared") / "builtin"))


@dataclass(frozen=True)
class Pipeline:
    job: dict[str, Any]
    # Stage → a word in the names of our steps, the script's library, and its command.
    stages: dict[str, tuple[tuple[str, ...], str, list[object]]]
    score: Callable[[dict[str, Any]], float]  # from our metrics: what the script's last stage returns


def build_stage_command(script: str, stage: str, directory: Path) -> list[object]:
    return [sys.executable, "-m", "benchmarks.pipelines", "--stage", script, stage, directory]


def prepare_heart(directory: Path) -> Pipeline:
    from benchmarks.embed import PEERS, UNPINNED_PEERS

    shutil.copy(BUILTIN / "cleveland.csv", directory / "table.csv")
    shutil.copy(BUILTIN / "heart-small.ttl", directory / "ontology.ttl")
    python = install_peer_environment("embed", PEERS, UNPINNED_PEERS)

    def build_embedding_command(method: str, peer: str, length: int) -> list[object]:
        (directory / method).mkdir()
        # What our defaults come to on this graph. pyRDF2Vec gets 4 hops, not our 19, which take it minutes.
        settings = {
            "cores": 1,
            "walks": 95,
            "walk_length": length,
            "window": 5,
            "p": 1,
            "q": 1,
            "dimensions": [64],
        }
        script = Path(__file__).with_name("embed_peers.py")
        return [python, "-P", script, peer, directory / "edges.tsv", directory / method, json.dumps(settings)]

    methods = ("rdf2vec", "node2vec")
    job = {
        "kind": "cohort-study",
        "table": "table.csv",
        "ontologies": {"small": "ontology.ttl"},
        "features": [
            "table",
            *(prefix + method for prefix in ("", "table+", "distance-") for method in methods),
        ],
        "classifiers": ["knn", "svm", "xgboost", "mlp"],
        "repeats": 1,
    }
    stages = {
        "graph": (
            ("extract findings", "build graph"),
            "rdflib",
            build_stage_command("heart", "build_graph", directory),
        ),
        "rdf2vec": (("rdf2vec",), "pyrdf2vec", build_embedding_command("rdf2vec", "pyrdf2vec", 5)),
        "node2vec": (("node2vec",), "node2vec", build_embedding_command("node2vec", "node2vec", 40)),
        "classifiers": (
            ("read table", "score folds"),
            "scikit-learn",
            build_stage_command("heart", "evaluate_classifiers", directory),
        ),
    }
    return Pipeline(job, stages, lambda metrics: fmean(cell["accuracy"] for cell in metrics["results"]))


def prepare_ggi(directory: Path) -> Pipeline:
    from bioinfuse.shared.contracts.literature import DEFAULT_PARSER as PARSER
    from bioinfuse.shared.runtime.conda import fetch_data
    from bioinfuse.text_miner.parsing.parser import DOWNLOADABLE_PARSERS

    corpora = ["AIMed-test.xml", "IEPA-train.xml"]
    for name in corpora:
        shutil.copy(get_data_directory() / "literature/ppi" / name, directory)
    package = fetch_data(f"spacy-model-{PARSER}", DOWNLOADABLE_PARSERS[PARSER])
    (directory / "parser").write_text(
        str(Path(package, "site-packages", PARSER, f"{PARSER}-{DOWNLOADABLE_PARSERS[PARSER]}"))
    )
    stages = {
        "graphs": (
            ("read documents", "parse", "label pairs"),
            "spacy",
            build_stage_command("ggi", "build_graphs", directory),
        ),
        "kernels": (("cross-validate",), "grakel", build_stage_command("ggi", "evaluate_kernels", directory)),
    }
    job = {"kind": "ggi-train", "documents": corpora, "kernels": ["sp", "wl", "nh"]}
    return Pipeline(job, stages, lambda metrics: fmean(result["auc"] for result in metrics["results"]))


def prepare_language(directory: Path) -> Pipeline:
    from benchmarks.plain.language import MODEL
    from bioinfuse.shared.neural.hub import download_model, resolve_revision
    from bioinfuse.trainer.qa.question_files import read_questions

    shutil.copy(BUILTIN / "heart-small.ttl", directory / "ontology.ttl")
    (directory / "base").write_text(str(download_model(resolve_revision(MODEL))))
    for part in ("train", "test"):
        questions = read_questions(next(BUILTIN.glob(f"made-up-questions-{part}.*")))
        rows = [{"question": q.text, "options": q.options, "answer": "ABCD"[q.answer]} for q in questions]
        (directory / f"{part}.json").write_text(json.dumps(rows))
    job = {
        "kind": "bioontobert",
        "ontologies": ["ontology.ttl"],
        "base_model": MODEL,
        "train": "train.json",
        "test": "test.json",
        "context": False,
        "batch_size": 8,
        "pretraining": {"epochs": 1, "batch_size": 8, "held_out_terms": 0},
    }
    stages = {
        "sentences": (
            ("ontology", "sentences"),
            "rdflib",
            build_stage_command("language", "write_sentences", directory),
        ),
        "pre-training": (
            ("pre-train",),
            "trainer",
            build_stage_command("language", "pretrain_model", directory),
        ),
        "questions": (
            ("questions", "BioOntoBERT"),
            "trainer",
            build_stage_command("language", "finetune_model", directory),
        ),
    }
    return Pipeline(job, stages, lambda metrics: metrics["accuracy"])


PIPELINES = {"heart": prepare_heart, "ggi": prepare_ggi, "language": prepare_language}


def time_command(command: list[object], directory: Path) -> tuple[float, str]:
    """The CPU seconds of a command and its children, and the last line that it prints."""
    settings = dict.fromkeys((*THREAD_VARIABLES, "BIOINFUSE_SLOTS"), "1") | {
        "BIOINFUSE_HOME": str(directory / "home")
    }
    environment = {name: value for name, value in os.environ.items() if name != "BIOINFUSE_URL"} | settings
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    process = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if process.returncode:
        sys.exit(f"{command} failed:\n{process.stderr[-3000:]}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, ["", *process.stdout.splitlines()][
        -1
    ]


def compare_pipeline(name: str, directory: Path, table: Table) -> None:
    pipeline = PIPELINES[name](directory)
    (directory / "job.json").write_text(json.dumps(pipeline.job))
    our_seconds, _ = time_command(
        [sys.executable, "-m", "bioinfuse.cli", "run", directory / "job.json", "--out", directory / "out"],
        directory,
    )
    steps = {
        step["name"]: step["seconds"]
        for step in json.loads((directory / "out/job.json").read_text())["steps"]
    }
    shares = {step: our_seconds * seconds / sum(steps.values()) for step, seconds in steps.items()}
    total = 0.0
    for stage, (words, peer, command) in pipeline.stages.items():
        peer_seconds, score = time_command(command, directory)
        stage_seconds = [shares.pop(step) for step in list(shares) if any(word in step for word in words)]
        table.compare(f"{name}: {stage}", peer, sum(stage_seconds), peer_seconds)
        total += peer_seconds
    table.note(f"{name}: ours only", ours_s=sum(shares.values()))
    our_score = pipeline.score(json.loads((directory / "out/metrics.json").read_text()))
    table.compare(
        f"{name}: whole", "script", our_seconds, total, ours_score=our_score, peer_score=float(score)
    )


def main() -> None:
    table = Table("Whole pipelines: CPU seconds on one thread")
    for name in sys.argv[1:] or PIPELINES:
        with tempfile.TemporaryDirectory() as directory:
            compare_pipeline(name, Path(directory), table)
    table.show()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--stage"]:
        print(getattr(import_module(f"benchmarks.plain.{sys.argv[2]}"), sys.argv[3])(Path(sys.argv[4])))
    else:
        main()
