"""The peers' side of the embedding benchmark. It runs in their environment: PEER EDGES DIRECTORY SETTINGS.

Each peer writes `DIMENSIONS.npz` (nodes, vectors) to DIRECTORY, and prints its seconds as JSON.
Imports and reading the edge list are not timed, on either side.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

peer, edge_list, directory, settings = sys.argv[1], sys.argv[2], Path(sys.argv[3]), json.loads(sys.argv[4])
rows = [line.split("\t") for line in Path(edge_list).read_text().splitlines()]
nodes = sorted({name for row in rows for name in (row[0], row[-1])})
cores, walks, length, window = (settings[name] for name in ("cores", "walks", "walk_length", "window"))
clock = time.process_time if cores == 1 else time.perf_counter
seconds = {}


def time_call(name, function, *arguments, **options):
    start = clock()
    result = function(*arguments, **options)
    seconds[str(name)] = clock() - start
    return result


def fit_gensim(sentences):
    from gensim.models import Word2Vec

    for size in settings["dimensions"]:
        options = {"vector_size": size, "window": window, "workers": cores}
        model = time_call(size, Word2Vec, sentences, sg=1, negative=5, epochs=1, min_count=0, **options)
        np.savez(directory / str(size), nodes=nodes, vectors=model.wv[nodes])


if peer == "ensmallen":
    from ensmallen import Graph, models

    graph = Graph.from_csv(
        edge_path=edge_list,
        edge_list_separator="\t",
        edge_list_header=False,
        sources_column_number=0,
        destinations_column_number=len(rows[0]) - 1,
        directed=False,
        verbose=False,
    )
    for size in settings["dimensions"]:
        model = models.SkipGram(
            embedding_size=size,
            window_size=window,
            walk_length=length,
            iterations=walks,
            epochs=1,
            number_of_negative_samples=5,
            return_weight=1 / settings["p"],
            explore_weight=1 / settings["q"],
            verbose=False,
        )
        vectors = time_call(size, model.fit_transform, graph)[0]
        np.savez(directory / str(size), nodes=graph.get_node_names(), vectors=vectors)
elif peer == "node2vec":
    import networkx
    from node2vec import Node2Vec

    graph = networkx.Graph((row[0], row[-1]) for row in rows)
    options = {"walk_length": length, "num_walks": walks, "p": settings["p"], "q": settings["q"]}
    sentences = time_call("walks", Node2Vec, graph, workers=1, quiet=True, seed=0, **options).walks
    index = {name: row for row, name in enumerate(nodes)}
    np.save(directory / "walks", np.array([[index[name] for name in walk] for walk in sentences], np.int32))
    fit_gensim(sentences)
elif peer == "gensim":
    fit_gensim([[nodes[row] for row in walk] for walk in np.load(directory / "walks.npy").tolist()])
elif peer == "pyrdf2vec":
    from pyrdf2vec import RDF2VecTransformer
    from pyrdf2vec.graphs import KG, Vertex
    from pyrdf2vec.walkers import RandomWalker

    graph = KG(skip_verify=True)
    for subject, predicate, target in rows:  # both directions, which gives it the same walks as ours
        for source, label, destination in ((subject, predicate, target), (target, f"^{predicate}", subject)):
            head, tail = Vertex(source), Vertex(destination)
            graph.add_walk(head, Vertex(label, predicate=True, vprev=head, vnext=tail), tail)
    walker = RandomWalker(length - 1, walks, n_jobs=1, md5_bytes=None)
    # Its walker runs in a child process, whose CPU time this process's clock does not see.
    import resource

    entity_walks = time_call("walks", RDF2VecTransformer(walkers=[walker]).get_walks, graph, nodes)
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds["walks"] += children.ru_utime + children.ru_stime
    fit_gensim([walk for entity in entity_walks for walk in entity])

print(json.dumps(seconds))
