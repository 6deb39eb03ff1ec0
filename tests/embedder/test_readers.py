import gzip

import networkx as nx
import pytest

from bioinfuse.client import JobFailed, Refused
from bioinfuse.embedder.readers import read_edges
from bioinfuse.shared.errors import InputError

TURTLE = """@prefix : <http://example.org/> .
:ann :has :fever ; :age 61 ; :outcome :ill ; :visit [ :at :clinic ] ."""


def read_graph_text(tmp_path, text, name="graph.tsv", **options):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
    return read_edges(path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "007\tTNF-α\t2.0\nNAT\t007\t0.5\n",
        "\ufeff007\tTNF-α\t2.0\r\n\r\nNAT\t007\t.5",
        "# made by hand, today\n007 TNF-α 2.0\nNAT  007 5e-1\n",
        'Source,Target,Weight\n"007","TNF-α",2\n,,\nNAT, 007, 0.5\n',
        "007;TNF-α;2,0;\nNAT;007;0,5;\n",
    ],
)
def test_edge_list_format_variants_parse_equally(tmp_path, text):
    edges = read_graph_text(tmp_path, text, "edges.txt.gz")
    assert edges.nodes == ["007", "NAT", "TNF-α"]
    assert [list(edges.sources), list(edges.targets), list(edges.weights)] == [[0, 1], [2, 0], [2, 0.5]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a\tb\nc\nd\te\n", "row 2: found 1"),
        ("a\tb\t1\nb\tc\t-1\n", "row 2.*not a positive number"),
        ("a,b,1\nb,c,\nc,d,2\n", "row 2.*no weight"),
        ("p\tq\tr\ts\n", "4 column.*`columns`"),
        ("7157\tbinds\t4193\n", "triple or a weighted"),
        ("1\t7\t2\n2\t7\t3\n5\t8\t1\n", "triple or a weighted"),
        ("drug,disease,year\nA,B,2001\n", '"drug", "disease", "year".*`columns`'),
        (",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n", "adjacency matrix"),
        ("SET\thttp://example.org/1\tA\tB\n", "gene sets"),
        ("graph [\n  node [ id 0 ]\n]", "GML"),
    ],
)
def test_a_bad_edge_list_is_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_graph_text(tmp_path, text)


@pytest.mark.parametrize("outcome", ["outcome", "http://example.org/outcome"])
def test_literals_and_skipped_predicates_are_excluded(tmp_path, outcome):
    edges = read_graph_text(tmp_path, TURTLE, "graph.ttl", skip_predicates=[outcome, "age"])
    assert [name.rpartition("/")[2] for name in edges.nodes[:-1]] == ["ann", "clinic", "fever"]
    assert len(edges.sources) == 3


def test_a_misspelt_predicate_to_skip_is_refused(tmp_path):
    with pytest.raises(InputError, match='no edge has the predicate "outcom"'):
        read_graph_text(tmp_path, TURTLE, "graph.ttl", skip_predicates=["outcom"])


def test_blank_nodes_get_the_same_names_each_time(tmp_path):
    assert (
        read_graph_text(tmp_path, TURTLE, "graph.ttl").nodes
        == read_graph_text(tmp_path, TURTLE, "graph.ttl").nodes
    )


@pytest.mark.parametrize("text", ["id_1,id_2\n0,1\n", "source,relation,target\n0,binds,1\n"])
def test_known_header_is_skipped(tmp_path, text):
    assert read_graph_text(tmp_path, text).nodes == ["0", "1"]


def list_edges(edges):
    return [
        (edges.nodes[source], edges.nodes[target])
        for source, target in zip(edges.sources, edges.targets, strict=True)
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.tsv", "TF\tTarget\nA\tB\nB\tC\n"),
        ("g.csv", "Upstream gene,Downstream gene\nA,B\nB,C\n"),
        ("g.csv", "writer,reader\nA,B\nB,C\n"),
        ("g.csv", "left,right,score\nA,B,0.5\nB,C,1.5\n"),
        ("g.csv", "My network\n\nsource,target\nA,B\nB,C\nC,NA\n"),
        ("g.csv", ",target,source\n0,B,A\n1,C,B\n"),
        ("g.csv", "pmid,gene_1,gene_2,type\n7,A,B,binds\n8,B,C,binds\n"),
        ("g.csv", "A,B,activates\nB,C,inhibits\n"),
        ("g.txt", "A binds B\nB binds C\n"),
        ("g.txt", "# Nodes: 3\n# FromNodeId\tToNodeId\nA\tB\nB\tC\n"),
        ("g.txt", "% sym unweighted\nA B\nB C\n"),
        ("g.tsv", '"from"\t"to"\n"1"\t"A"\t"B"\n"2"\t"B"\t"C"\n'),
        ("g.tsv", "#node1\tnode2\tnode1_id\tnode2_id\tcombined_score\nA\tB\tx\ty\t0.9\nB\tC\ty\tz\t0.9\n"),
        ("g.sif", "source\tmetaedge\ttarget\nA\tGiG\tB\nB\tGiG\tC\n"),
        ("g.sif", "A pp B\nB pp C\nD\n"),
    ],
)
def test_layouts_give_the_same_edges(tmp_path, name, text):
    assert list_edges(read_graph_text(tmp_path, text, name)) == [("A", "B"), ("B", "C")]


@pytest.mark.parametrize(
    "text", ["SMAD1,SMAD2\nSMAD3,SMAD4\n", "gene1,gene2\ngene2,gene3\n", "alice,bob\ncarol,dave\n"]
)
def test_a_first_edge_is_not_a_header(tmp_path, text):
    assert len(read_graph_text(tmp_path, text).sources) == 2


@pytest.mark.parametrize("weight", [None, 0.5])
def test_files_that_networkx_and_pandas_write(tmp_path, weight):
    graph = nx.Graph()
    graph.add_edges_from(["AB", "BC"], **({"weight": weight} if weight else {}))
    nx.write_edgelist(graph, tmp_path / "g.edgelist")
    nx.write_weighted_edgelist(graph, tmp_path / "g.txt")
    nx.write_graphml(graph, tmp_path / "g.graphml")
    nx.to_pandas_edgelist(graph).to_excel(tmp_path / "g.xlsx")
    nx.to_pandas_edgelist(graph).to_parquet(tmp_path / "g.parquet")
    for path in tmp_path.iterdir():
        edges = read_edges(path)
        assert list_edges(edges) == [("A", "B"), ("B", "C")], path.name
        assert (edges.predicates, edges.weights is not None and list(edges.weights)) == (
            None,
            [0.5] * 2 if weight else False,
        )


def test_explicit_columns_settle_an_ambiguous_file(tmp_path):
    edges = read_graph_text(
        tmp_path, "1\t7\t2\n2\t7\t3\n", columns={"source": 1, "predicate": 2, "target": 3}
    )
    assert list_edges(edges) == [("1", "2"), ("2", "3")]
    edges = read_graph_text(
        tmp_path,
        "drug,disease,year,score\nA,B,2001,-1\n",
        columns={"source": "drug", "target": "disease", "weight": ""},
    )
    assert (list_edges(edges), edges.weights) == ([("A", "B")], None)


def test_a_job_reports_its_input_and_validation_reads_it(client, tmp_path):
    (tmp_path / "g.csv").write_text("from,to\nA,B\nB,NA\n")
    spec = {"kind": "kg-embed", "graph": tmp_path / "g.csv"}
    assert client.validate(spec)
    for _ in range(2):  # the second job is cached
        job = client.run(spec, progress=False)
        (summary,) = job.json["read"]
        assert (summary["rows"], summary["skipped"]) == (1, {"missing source or target": 1})
        assert set(job.outputs) == {"embeddings.parquet", "metrics.json"}
    with pytest.raises(JobFailed, match="limit"):
        client.run(
            spec | {"walks": 10_000, "walk_length": 1000, "epochs": 1000, "dimensions": 2048}, progress=False
        )
    (tmp_path / "g.csv").write_text("from,to\n")
    with pytest.raises(Refused, match=r"graph: g\.csv: .*no rows"):
        client.validate(spec)
