"""From free text and ontology codes to a diagnosis. The patients and the ontology are simulated."""

from pathlib import Path

import pandas as pd

from bioinfuse.client import Client

DATA = Path(__file__).parents[1] / "data"
table, ontology = DATA / "simulated-coded.csv", DATA / "simulated-signs.obo"

with Client() as client:
    # The draft finds the list of codes, the six classes, and the families that must share a fold.
    draft = client.run({"kind": "mapping", "table": table, "outcome": "diagnosis", "ontology": ontology})
    print(*draft.metrics["notices"], sep="\n")

    spec = {"kind": "cohort-study", "table": table, "mapping": draft.output("mapping.yaml"), "repeats": 1}
    study = client.run(spec | {"ontologies": {"signs": ontology}})
    print(f"Accuracy {study.metrics['selected']['accuracy']:.2f} on simulated patients")
    print(study.metrics["knowledge"][0]["verdict"])

    # Link a new patient's notes to terms, and keep the findings that are present.
    notes = pd.DataFrame({"note": ["Heart signs A7", "kidney sign (B12)", "no skin sign A3"]})
    job = client.run({"kind": "link-terms", "table": notes, "column": "note", "ontology": ontology})
    links = job.table("links.csv")
    patient = {"sex": "female", "signs": list(links.loc[links["negated"] == 0, "term"])}
    prediction = client.predict(study, patient).iloc[0]
    print(f"{prediction['prediction']} ({prediction['probability']:.2f}): {prediction['findings']}")
