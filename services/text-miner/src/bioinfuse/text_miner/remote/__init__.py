"""Rate-limited clients for PubMed, PubTator3 and KEGG."""
