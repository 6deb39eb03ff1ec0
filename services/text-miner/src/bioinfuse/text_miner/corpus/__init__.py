"""Gene pairs in parsed sentences: their types, labels, sampling and Parquet storage."""
