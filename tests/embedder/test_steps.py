import json

import pyarrow.parquet as pq

from bioinfuse.embedder.estimator import GraphEmbedder


def test_a_job_writes_the_vectors_that_the_estimator_gives(run_job, tmp_path):
    graph = tmp_path / "graph.ttl"
    graph.write_text("@prefix : <urn:x:> . :é :near :b , [ :near :c ] .", encoding="utf-8")
    out = run_job({"kind": "kg-embed", "graph": str(graph), "method": "rdf2vec", "dimensions": 7, "seed": 3})
    table = pq.read_table(out / "embeddings.parquet").to_pydict()
    assert table["node"] == ["urn:x:b", "urn:x:c", "urn:x:é"]
    expected = GraphEmbedder(graph, method="rdf2vec", dimensions=7, random_state=3).fit_transform(
        table["node"]
    )
    assert table["vector"] == expected.tolist()
    assert json.loads((out / "metrics.json").read_text())["nodes"] == 3
