"""The typed extractor: path-kernel heads, an optional transformer, and their combination per article."""
