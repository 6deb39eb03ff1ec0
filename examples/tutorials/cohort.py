"""Train a heart disease classifier, ask whether the ontology helped, and score a new patient."""

from bioinfuse.client import Client

with Client() as client:
    # Leave out `features` and `classifiers` to compare them all.
    study = client.run(
        {
            "kind": "cohort-study",
            "table": "builtin:cleveland",  # or a path, or a DataFrame
            "ontologies": {"small": "builtin:heart-small"},
            "features": ["table", "knowledge"],
            "classifiers": ["logistic"],
            "repeats": 2,
        }
    )
    selected = study.metrics["selected"]
    print(f"AUC {selected['auc']:.3f}, accuracy {selected['accuracy']:.3f}, by nested cross-validation")
    print(study.metrics["knowledge"][0]["verdict"])

    patient = {
        "age": 58,
        "sex": "male",
        "cp": "asymptomatic",
        "trestbps": 150,
        "chol": 270,
        "fbs": "no",
        "restecg": "normal",
        "thalach": 111,
        "exang": "yes",
        "oldpeak": 2.2,
        "slope": "flat",
        "ca": None,  # not measured
        "thal": "reversible defect",
    }
    prediction = client.predict(study, patient).iloc[0]
    print(f"Probability {prediction['probability']:.2f}. {prediction['findings']}")
