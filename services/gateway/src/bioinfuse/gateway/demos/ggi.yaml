# Train a gene–gene interaction extractor on made-up abstracts, labelled by made-up pathways. The scores show the workings only.
kind: ggi-train
documents: builtin:made-up-abstracts
knowledge: builtin:made-up-pathways
genes: builtin:made-up-genes
