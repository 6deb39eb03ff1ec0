"""Readers of abstracts and full texts, with or without annotations."""

from bioinfuse.text_miner.documents.collection import collect
from bioinfuse.text_miner.documents.document import Document, Mention
from bioinfuse.text_miner.documents.formats import ReadStatistics, read_documents

__all__ = ["Document", "Mention", "ReadStatistics", "collect", "read_documents"]
