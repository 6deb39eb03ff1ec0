"""The `predict` kind, which every model family shares."""

from typing import Literal

from pydantic import Field

from bioinfuse.shared.contracts.base import Directory, File, Files, JobSpec
from bioinfuse.shared.contracts.literature import (
    DocumentColumns,
    DocumentColumnsField,
    KnowledgeColumns,
    KnowledgeColumnsField,
)


class Predict(JobSpec):
    """Apply a trained model to new patients, abstracts or questions."""

    kind: Literal["predict"] = "predict"
    model: Directory = Field(description="The `model` output of an earlier job.")
    data: Files = Field(min_length=1, description="A table of patients, documents, or questions.")
    genes: File | None = Field(
        default=None, description="Gene interactions only: an NCBI `gene_info` file to tag plain text with."
    )
    knowledge: Files = Field(
        default=[], description="Gene interactions only: known interactions, to tell them from new ones."
    )
    document_columns: DocumentColumnsField = DocumentColumns()
    knowledge_columns: KnowledgeColumnsField = KnowledgeColumns()
