"""Readers of pathway and interaction databases."""

from bioinfuse.text_miner.knowledge.knowledge_base import KnowledgeBase
from bioinfuse.text_miner.knowledge.reader import read_knowledge

__all__ = ["KnowledgeBase", "read_knowledge"]
