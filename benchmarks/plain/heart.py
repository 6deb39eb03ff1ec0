"""The heart study on pandas, rdflib, scikit-learn and XGBoost. The embeddings run from `embed_peers`."""

from pathlib import Path

import numpy as np
import pandas as pd

NUMERIC_COLUMNS = ["age", "trestbps", "chol", "thalach", "oldpeak"]
PATIENT = "https://example.org/patient/"


def build_graph(directory: Path):
    import rdflib

    table = pd.read_csv(directory / "table.csv").drop(columns="num")
    kg, ns = rdflib.Graph().parse(directory / "ontology.ttl"), rdflib.Namespace("https://example.org/")
    for column in table:
        levels = pd.qcut(table[column], 4, duplicates="drop") if column in NUMERIC_COLUMNS else table[column]
        for row, code in enumerate(pd.factorize(levels)[0]):
            patient = rdflib.URIRef(f"{PATIENT}{row}")
            kg.add((patient, rdflib.RDF.type, ns.Patient))
            kg.add((patient, ns[column], ns[f"{column}/{code}"]))
            if column in NUMERIC_COLUMNS:
                kg.add((patient, ns[f"measured/{column}"], rdflib.Literal(float(table[column][row]))))
    kg.serialize(directory / "graph.ttl")
    edges = ["\t".join(triple) for triple in kg if all(isinstance(part, rdflib.URIRef) for part in triple)]
    (directory / "edges.tsv").write_text("\n".join(sorted(edges)))


def evaluate_classifiers(directory: Path):
    from sklearn.impute import SimpleImputer
    from sklearn.metrics import accuracy_score, fbeta_score
    from sklearn.model_selection import StratifiedKFold
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC
    from xgboost import XGBClassifier

    table = pd.read_csv(directory / "table.csv")
    y, table_features = table.pop("num").to_numpy(), pd.get_dummies(table).to_numpy(float)
    scores = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(table_features, y):
        features = [table_features]
        for method in ("rdf2vec", "node2vec"):
            saved = np.load(directory / method / "64.npz")
            by_node = dict(zip(saved["nodes"], saved["vectors"], strict=True))
            vectors = np.array([by_node[f"{PATIENT}{row}"] for row in range(len(y))])
            centroids = [vectors[train][y[train] == outcome].mean(axis=0) for outcome in (0, 1)]
            distances = [np.linalg.norm(vectors - centroid, axis=1) for centroid in centroids]
            features += [
                vectors,
                np.hstack([table_features, vectors]),
                np.column_stack([table_features, *distances]),
            ]
        for x in features:
            for model in (
                KNeighborsClassifier(),
                SVC(),
                XGBClassifier(n_jobs=1),
                MLPClassifier(random_state=0),
            ):
                pipeline = make_pipeline(SimpleImputer(), StandardScaler(), model).fit(x[train], y[train])
                predicted = pipeline.predict(x[test])
                scores.append((accuracy_score(y[test], predicted), fbeta_score(y[test], predicted, beta=2)))
    return np.mean(scores, axis=0)[0]
