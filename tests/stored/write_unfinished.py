"""Writes a store with canceled and unfinished jobs: `python -m tests.stored.write_unfinished`.

Run it once per release, with that release's code. Never rewrite an earlier release's file.
"""

import shutil
import tempfile
import time
from importlib import metadata
from pathlib import Path

from bioinfuse.client import Client
from tests.support.tiny_bert import write_tiny_model


def build_specs(client, home):
    study = {"kind": "cohort-study", "table": "builtin:cleveland", "folds": 2, "repeats": 1}
    study |= {"ontologies": "builtin:heart-small", "features": ["knowledge", "rdf2vec"]}
    study |= {"classifiers": "logistic"}
    mining = client.demos()["ggi"]
    language = client.demos()["bioontobert"] | {"base_model": write_tiny_model(home / "bert"), "max_steps": 2}
    model = client.run(mining | {"kernels": ["path"]}).output("model")
    return [
        study,
        mining | {"kernels": ["sp"]},
        language,
        {"kind": "predict", "model": model, "data": "builtin:made-up-new-abstracts"},
        {"kind": "gene-network", "knowledge": "builtin:made-up-pathways"},
        {"kind": "kg-embed", "graph": "builtin:heart-small"},
        {"kind": "mapping", "table": "builtin:cleveland", "outcome": "exang"},
    ]


def main():
    with tempfile.TemporaryDirectory() as home:
        with Client(home=home) as client:
            specs = build_specs(client, Path(home))
        with Client(home=home, working=False) as idle:
            for spec in specs:
                idle.submit(spec).cancel()
                idle.submit(spec | {"seed": 1})
        # Closing the client leaves this job with some steps finished and the others not.
        with Client(home=home) as client:
            job = client.submit(specs[0] | {"seed": 2})
            while not any(step["state"] == "succeeded" for step in client.job(job.id).json["steps"]):
                time.sleep(0.02)
        target = Path(__file__).parent / "unfinished" / metadata.version("bioinfuse")
        shutil.make_archive(str(target), "zip", home, "store")


if __name__ == "__main__":
    main()
