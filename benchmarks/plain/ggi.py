"""Gene interactions on spaCy, NetworkX, GraKeL and scikit-learn, from a corpus in the unified PPI format."""

import json
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
lazy import networkx as nx
lazy import spacy
lazy from grakel import Graph, NeighborhoodHash, ShortestPath, WeisfeilerLehman
lazy from sklearn.model_selection import GroupKFold, cross_val_score
lazy from sklearn.svm import SVC


def build_graphs(directory: Path):

    nlp = spacy.load((directory / "parser").read_text(), exclude=["ner"])
    documents = [
        document for path in sorted(directory.glob("*.xml")) for document in ElementTree.parse(path).getroot()
    ]
    sentences = [
        (sentence.get("text"), (document.get("id"), sentence))
        for document in documents
        for sentence in document
        if len(sentence.findall("entity")) > 1
    ]
    samples = []
    for doc, (article, sentence) in nlp.pipe(sentences, as_tuples=True):
        known = {frozenset((pair.get("e1"), pair.get("e2"))) for pair in sentence.iter("interaction")}
        tokens = {}
        for entity in sentence.iter("entity"):
            start = int(entity.get("charOffset").split("-")[0])
            tokens[entity.get("id")] = max(token.i for token in doc if token.idx <= start)
        arcs = [(token.head.i, token.i) for token in doc if token.head != token]
        tree = nx.Graph(arcs)
        tree.add_nodes_from(range(len(doc)))
        for a, b in combinations(tokens, 2):
            ends = tokens[a], tokens[b]
            path = set(nx.shortest_path(tree, *ends)) if nx.has_path(tree, *ends) else set()
            labels = ["GENE" if token.i in ends else token.pos_ for token in doc]
            edges = [(*arc, 3 if set(arc) <= path else 1) for arc in arcs]
            samples.append((article, frozenset((a, b)) in known, labels, edges))
    (directory / "samples.json").write_text(json.dumps(samples))


def evaluate_kernels(directory: Path):

    articles, y, labels, edges = zip(*json.loads((directory / "samples.json").read_text()), strict=True)
    aucs = []
    for kernel in (ShortestPath, WeisfeilerLehman, NeighborhoodHash):
        samples = []
        for tags, arcs in zip(labels, edges, strict=True):
            adjacency = np.zeros((len(tags), len(tags)))
            for head, dependent, weight in arcs:
                adjacency[head, dependent] = weight
            samples.append(Graph(adjacency, node_labels=dict(enumerate(tags))))
        gram = np.nan_to_num(kernel(normalize=True).fit_transform(samples))
        svm = SVC(kernel="precomputed", class_weight="balanced")
        aucs.append(
            cross_val_score(svm, gram, y, groups=articles, cv=GroupKFold(10), scoring="roc_auc").mean()
        )
    return np.mean(aucs)
