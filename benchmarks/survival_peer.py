"""scikit-survival on given folds. It runs in its own environment: `survival_peer.py MODEL ARRAYS.npz`."""

import json
import sys
import time

import numpy as np
from sksurv import metrics
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv


def compute_reference_metrics(arrays, outcomes) -> dict[str, float]:
    risks, grid = arrays["risks"], arrays["grid"]
    return {
        "harrell": metrics.concordance_index_censored(arrays["events"], arrays["times"], risks)[0],
        "uno": metrics.concordance_index_ipcw(outcomes, outcomes, risks, tau=grid[-1])[0],
        "brier": metrics.integrated_brier_score(outcomes, outcomes, 1 - arrays["probabilities"], grid),
    }


def cross_validate(name: str, arrays, outcomes) -> dict[str, float]:
    x, folds, scores, start = arrays["x"], arrays["folds"], [], time.process_time()
    for fold in np.unique(folds):
        # The forest has its default 100 trees. Leaves of 15 rows are the usual setting for survival.
        model = (
            CoxPHSurvivalAnalysis(alpha=1)
            if name == "cox"
            else RandomSurvivalForest(min_samples_leaf=15, low_memory=True, random_state=0)
        )
        scores.append(
            model.fit(x[folds != fold], outcomes[folds != fold]).score(
                x[folds == fold], outcomes[folds == fold]
            )
        )
    return {"c_index": float(np.mean(scores)), "cpu": time.process_time() - start}


if __name__ == "__main__":
    inputs = np.load(sys.argv[2])
    y = Surv.from_arrays(inputs["events"], inputs["times"])
    print(
        json.dumps(
            compute_reference_metrics(inputs, y)
            if sys.argv[1] == "metrics"
            else cross_validate(sys.argv[1], inputs, y)
        )
    )
