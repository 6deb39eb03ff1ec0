"""Train a gene interaction extractor, ask it about a sentence, and mine a network. The data is made up."""

from bioinfuse.client import Client

with Client() as client:
    # Leave out `kernels` to compare all four.
    extractor = client.run(
        {
            "kind": "ggi-train",
            "documents": "builtin:made-up-abstracts",  # or PubTator, BioC or PubMed files
            "knowledge": "builtin:made-up-pathways",  # or KGML files, BioGRID, SIGNOR
            "genes": "builtin:made-up-genes",  # or NCBI's gene_info
            "kernels": ["path"],
            "folds": 5,
        }
    )
    print(f"F1 {extractor.metrics['selected']['f1']:.2f}, in folds by article")

    pairs = client.predict(extractor, "GLOW4 directly binds DOKA1. Samples were stained for KEEL1 and SOOT7.")
    print(pairs[["gene_a", "gene_b", "score", "prediction"]])

    network = client.run(
        {"kind": "predict", "model": extractor.output("model"), "data": "builtin:made-up-new-abstracts"}
    )
    print("{edges} interactions, of which the pathways had {known_edges}".format(**network.metrics))
