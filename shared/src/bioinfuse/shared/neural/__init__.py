"""Transformer encoders: model loading, sequence packing, the training loop and checkpoints.

This package also runs on GPU hosts that have only Python 3.12, torch 2.11, transformers and numpy. It imports
nothing from bioinfuse except `shared.errors`, and uses no newer syntax and no unquoted forward reference.
"""
