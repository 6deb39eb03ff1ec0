"""Builds `builtin:ggi` from public corpora: `python -m bioinfuse.text_miner.builtin_model`."""
