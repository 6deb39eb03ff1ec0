# Label the gene pairs of made-up abstracts. A ggi-train job takes the result as its `corpus`.
kind: ggi-corpus
documents: builtin:made-up-abstracts
knowledge: builtin:made-up-pathways
genes: builtin:made-up-genes
