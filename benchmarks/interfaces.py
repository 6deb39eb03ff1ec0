"""Every kind of job and prediction, through each interface, on a usual input and one ten times as large.

Times are wall-clock. `python -m benchmarks.interfaces start embedded up` runs only the parts named.
"""

import csv
import gzip
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import httpx
import yaml

from benchmarks.harness import Table, get_data_directory, measure
from bioinfuse.client import Client
from bioinfuse.shared.builtin import get_builtin_path
from bioinfuse.shared.runtime.queues import QUEUES
from bioinfuse.shared.runtime.supervisor import CLI_COMMAND
from tests.support.fixtures import run_test_stack
from tests.support.tiny_bert import write_tiny_model

Spec = dict[str, Any]
TRAINED = {"cohort-study": "patients.csv", "ggi-train": "abstracts.pubtator", "mcq-finetune": "test.jsonl"}


def write_inputs(directory: Path, scale: int) -> dict[str, Spec]:
    """A job of each kind, with `scale` times the usual data. The language model is a tiny one."""
    directory.mkdir()
    data, rng = get_data_directory(), random.Random(0)
    header, *rows = csv.reader(get_builtin_path("cleveland").read_text().splitlines())
    with (directory / "patients.csv").open(
        "w", newline=""
    ) as file:  # age and cholesterol vary, so that rows differ
        varied = (
            [int(r[0]) + rng.randint(-3, 3), *r[1:4], int(r[4]) + rng.randint(-20, 20), *r[5:]]
            for r in rows * scale
        )
        csv.writer(file).writerows([header, *varied])
    nodes = 2000 * scale
    (directory / "edges.tsv").write_text(
        "".join(f"n{n % nodes}\tn{rng.randrange(nodes)}\n" for n in range(10 * nodes))
    )
    articles = (data / "literature/biored/Train.PubTator").read_text().split("\n\n")[: 40 * scale]
    (directory / "abstracts.pubtator").write_text("\n\n".join(articles))
    terms = gzip.decompress((data / "ontologies/hp.obo.gz").read_bytes()).decode().split("\n[Term]\n")
    (directory / "terms.obo").write_text("\n[Term]\n".join(terms[: 500 * scale]))
    with gzip.open(data / "questions/medmcqa_train_part.jsonl.gz", "rt") as questions:
        for name, count in (("train.jsonl", 200), ("test.jsonl", 50)):
            (directory / name).write_text("".join(islice(questions, count * scale)))
    (directory / "corpus.txt").write_text(
        "".join(f"thing{n % 40} is a kind{n % 12} {n}\n" for n in range(1000 * scale))
    )

    table, documents = {"table": "patients.csv"}, {"documents": "abstracts.pubtator"}
    base = {"base_model": str(write_tiny_model(directory / "bert"))}
    question_fields = base | {"train": "train.jsonl", "test": "test.jsonl"}
    pathways = {
        "knowledge": str(data / "literature/knowledge/kegg" / ("hsa0521*" if scale == 1 else "hsa05*"))
    }
    return {
        "mapping": table | {"outcome": "num"},
        "kg-build": table | {"mapping": "builtin:heart", "ontology": "builtin:heart-extended"},
        "kg-embed": {"graph": "edges.tsv", "walks": 10},
        "cohort-study": table | {"repeats": 1},
        "gene-network": pathways,
        "ggi-corpus": documents | pathways,
        "ggi-train": documents,
        "onto2sen": {"ontologies": "terms.obo"},
        "bert-pretrain": base | {"corpus": "corpus.txt", "epochs": 1},
        "mcq-finetune": question_fields,
        "bioontobert": question_fields | {"ontologies": "terms.obo", "pretraining": {"epochs": 1}},
    }


def write_job_files(directory: Path, scale: int) -> dict[str, Path]:
    files = {}
    for kind, fields in write_inputs(directory, scale).items():
        files[kind] = directory / f"{kind}.yaml"
        files[kind].write_text(yaml.safe_dump({"kind": kind, **fields}))
    return files


def time_command(*arguments: object, repeats: int = 1, **settings: str) -> float:
    line = [*CLI_COMMAND, *map(str, arguments)]
    runs = [
        measure(lambda: subprocess.run(line, env=os.environ | settings, capture_output=True, check=True))
        for _ in range(repeats)
    ]
    return min(run.wall for run in runs)


def measure_startup(table: Table, directory: Path) -> None:
    table.note("--help", command_s=time_command("--help", repeats=5))
    (directory / "edges.tsv").write_text("a\tb\nb\tc\n")
    tiny = {
        "kg-embed": "graph: edges.tsv",
        "kg-build": "table: builtin:cleveland\nmapping: builtin:heart",
        "onto2sen": "ontologies: builtin:heart-small",
    }
    for kind, fields in tiny.items():
        (directory / "tiny.yaml").write_text(f"kind: {kind}\n{fields}")
        run = ("run", directory / "tiny.yaml", "--out", directory / "out")
        seconds = [
            time_command(*run, BIOINFUSE_HOME=str(directory / f"{kind}-{number}")) for number in range(3)
        ]
        table.note(f"tiny {kind}", mode="embedded", command_s=min(seconds))


@contextmanager
def open_gateway(mode: str, directory: Path) -> Iterator[tuple[Client, dict[str, str]]]:
    """A client, and the settings under which the command line reaches the same store."""
    if mode == "embedded":
        with Client(home=directory / "home") as client:
            yield client, {"BIOINFUSE_HOME": str(directory / "home")}
    else:
        with (
            run_test_stack(directory / "stack", QUEUES, BIOINFUSE_PLUGINS="") as stack,
            Client(stack.url) as client,
        ):
            yield client, {"BIOINFUSE_URL": stack.url}


def run_over_http(http: httpx.Client, spec: Spec) -> None:
    job = http.post("/v1/jobs", json=spec).raise_for_status().headers["Location"]
    http.get(f"{job}/events")
    for name in http.get(job).json()["outputs"]:
        http.get(f"{job}/outputs/{name}").raise_for_status()


def measure_jobs(table: Table, directory: Path, mode: str) -> None:
    """Each job first runs through the client. Run again, it reuses every step: only the interface is left.

    The client turns a large prediction into a job, so it reuses the command line's.
    """
    with open_gateway(mode, directory) as (client, settings):
        http, out = client._http._client, directory / "out"
        for scale in (1, 10):
            inputs = directory / f"{mode}-{scale}"
            for kind, file in write_job_files(inputs, scale).items():
                first = measure(lambda file=file: client.run(file, progress=False))
                job = first.result
                table.note(
                    f"{kind} ×{scale}",
                    mode=mode,
                    first_run_s=first.wall,
                    command_s=time_command("run", file, "--out", out, **settings),
                    client_s=measure(lambda file=file: client.run(file, progress=False).download(out)).wall,
                    http_s=measure(lambda job=job: run_over_http(http, job.json["spec"])).wall,
                )
                if kind in TRAINED:
                    data, url = inputs / TRAINED[kind], f"/v1/models/{job.id}/predict"

                    def request_prediction(data: Path = data, url: str = url) -> None:
                        http.post(
                            url, params={"name": data.name}, content=data.read_bytes()
                        ).raise_for_status()

                    table.note(
                        f"predict, {kind} ×{scale}",
                        mode=mode,
                        first_run_s=measure(request_prediction).wall,
                        command_s=time_command("predict", job.id, data, **settings),
                        client_s=measure(lambda job=job, data=data: client.predict(job, data)).wall,
                        http_s=measure(request_prediction).wall,
                    )


def main() -> None:
    table = Table("Jobs and predictions through each interface")
    for part in sys.argv[1:] or ("start", "embedded", "up"):
        with tempfile.TemporaryDirectory() as name:
            if part == "start":
                measure_startup(table, Path(name))
            else:
                measure_jobs(table, Path(name), part)
    table.show()


if __name__ == "__main__":
    main()
