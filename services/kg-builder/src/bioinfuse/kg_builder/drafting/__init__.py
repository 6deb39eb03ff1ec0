"""Drafts a mapping for a patient table (`bioinfuse mapping`)."""

from bioinfuse.kg_builder.drafting.draft import Draft, draft_mapping

__all__ = ["Draft", "draft_mapping"]
