"""Predict the five-year risk of death from censored follow-up. The patients are simulated."""

from pathlib import Path

from bioinfuse.client import Client

table = Path(__file__).parents[1] / "data/simulated-survival.csv"

with Client() as client:
    draft = client.run({"kind": "mapping", "table": table, "outcome": "died", "time": "months"})
    spec = {"kind": "cohort-study", "table": table, "mapping": draft.output("mapping.yaml")}
    study = client.run(spec | {"horizon": 60, "features": ["table", "knowledge"], "repeats": 1})
    selected, calibration = study.metrics["selected"], study.metrics["calibration"]
    print(f"On simulated patients: C {selected['c_index']:.2f}, Brier {selected['integrated_brier']:.3f}")
    print(
        f"Risk by 60 months: predicted {calibration['expected']:.2f}, observed {calibration['observed']:.2f}"
    )

    prediction = client.predict(study, {"age": 71, "sex": "male", "stage": "III", "marker": 14.5}).iloc[0]
    print(f"Five-year risk {prediction['probability']:.2f}. {prediction['findings']}")
