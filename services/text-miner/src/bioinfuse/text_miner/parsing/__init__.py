"""Sentence splitting, tokenization and dependency parsing."""

from bioinfuse.text_miner.parsing.parser import Parser, load_parser

__all__ = ["Parser", "load_parser"]
