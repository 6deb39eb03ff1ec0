"""The registry of relation extractors, and the loading of a stored one."""

import json
from pathlib import Path

from safetensors import SafetensorError

from bioinfuse.shared.builtin import get_builtin_path
from bioinfuse.shared.contracts.literature import FAMILY, MODEL_GENES, MODEL_KNOWLEDGE, MODEL_SETTINGS
from bioinfuse.shared.contracts.model_marker import read_marker
from bioinfuse.shared.errors import InputError
from bioinfuse.text_miner.extractors.base import FORMAT, RelationExtractor
from bioinfuse.text_miner.extractors.kernel.model import Model
from bioinfuse.text_miner.extractors.typed.model import TypedExtractor
from bioinfuse.text_miner.knowledge.knowledge_base import read_knowledge_json
from bioinfuse.text_miner.normalization.genes import read_stored_genes

EXTRACTORS: dict[str, type[RelationExtractor]] = {"kernel": Model, "typed": TypedExtractor}


def load_extractor(directory: Path | None = None) -> RelationExtractor:
    """Load a job's `model` directory, or `builtin:ggi` without one."""
    directory = directory or get_builtin_path("ggi")
    read_marker(directory, FAMILY, FORMAT)
    try:
        settings = json.loads((directory / MODEL_SETTINGS).read_bytes())
        genes = read_stored_genes(directory / MODEL_GENES)
        knowledge = read_knowledge_json(directory / MODEL_KNOWLEDGE, genes)
        return EXTRACTORS[settings.pop("extractor", "kernel")].load(directory, settings, genes, knowledge)
    except (OSError, SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = "a file is missing" if isinstance(error, OSError) else error
        raise InputError(f"The model is damaged ({cause}). Download it again.") from None
