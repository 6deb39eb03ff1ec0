# The paper's study: PubMed's abstracts, labelled by KEGG's disease pathways (for academic use only).
# It calls NCBI and KEGG, and needs Homo_sapiens.gene_info.gz from NCBI Gene in data/.
kind: ggi-train
query: '"signal transduction"[MeSH Major Topic] AND neoplasms[MeSH] AND humans[MeSH] AND 2020[dp]'
knowledge: kegg:disease
genes: data/Homo_sapiens.gene_info.gz
