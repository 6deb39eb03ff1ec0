"""Writes a store with a model of each family, as a fixture: `python -m tests.stored.write_store`.

Run it once for a release that changes a stored format. Never write an earlier release's file again.
"""

import shutil
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from bioinfuse.client import Client, JobFailed
from tests.support.tiny_bert import write_tiny_model


def main():
    with tempfile.TemporaryDirectory() as name, Client(home=name) as client:
        study = {"kind": "cohort-study", "table": "builtin:cleveland", "folds": 2, "repeats": 1}
        study |= {"ontologies": "builtin:heart-small"}
        questions = {"kind": "mcq-finetune", "train": "builtin:made-up-questions-train", "max_steps": 5}
        trainings = [
            (study | {"features": "knowledge", "classifiers": "logistic"}, "builtin:cleveland"),
            (study | {"features": "distance-rdf2vec", "classifiers": "xgboost"}, "builtin:cleveland"),
            (study | {"features": "table", "classifiers": "svm"}, "builtin:cleveland"),
            (client.demos()["ggi"] | {"kernels": ["path"]}, "builtin:made-up-new-abstracts"),
            (client.demos()["ggi"] | {"kernels": ["nh"]}, "builtin:made-up-new-abstracts"),
            (
                questions | {"base_model": write_tiny_model(Path(name) / "bert")},
                "builtin:made-up-questions-test",
            ),
        ]
        for spec, data in trainings:
            client.run({"kind": "predict", "model": client.run(spec).output("model"), "data": data})
        with suppress(JobFailed):
            client.run({"kind": "kg-build", "table": "builtin:made-up-genes", "mapping": "builtin:heart"})
        with Client(home=name, working=False) as idle:
            idle.submit({"kind": "onto2sen", "ontologies": "builtin:heart-small"})
        shutil.make_archive(
            str(Path(__file__).with_name(metadata.version("bioinfuse"))), "zip", name, "store"
        )


if __name__ == "__main__":
    main()
