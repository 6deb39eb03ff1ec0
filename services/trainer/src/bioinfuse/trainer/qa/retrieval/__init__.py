"""BM25 passage retrieval, and the ranker that scores options from its results."""
