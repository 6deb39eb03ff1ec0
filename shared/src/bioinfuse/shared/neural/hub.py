"""Model downloads from the Hugging Face hub. A model name is never interpreted as a local path."""

from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import constants, hf_hub_download, snapshot_download
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError

from bioinfuse.shared.errors import InputError

TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "merges.txt")
CONFIG_FILES = ("config.json", "tokenizer_config.json")
WEIGHTS_FILE = "model.safetensors"
LEGACY_WEIGHTS_FILE = "pytorch_model.bin"  # BioBERT's and SciBERT's only format; loaded with weights_only
MAX_TIMEOUT_SECONDS = 86_400


@dataclass(frozen=True)
class ModelRevision:
    name: str
    revision: str


def _build_download_error(name: str, error: Exception) -> InputError:
    causes = [error, error.__cause__]  # the hub's client wraps some HTTP errors
    responses = (getattr(cause, "response", None) for cause in causes)
    status = next((response.status_code for response in responses if response is not None), None)
    if status in (401, 403) or any(isinstance(cause, GatedRepoError) for cause in causes):
        return InputError(
            f"Cannot get the model {name}: it is gated, private or misspelled (HTTP {status}). Accept its "
            "terms "
            "on huggingface.co and set HF_TOKEN in the worker's environment, or give a model directory."
        )
    cause = f"the hub returned HTTP {status}" if status else "the hub has no such model, or cannot be reached"
    return InputError(
        f"Cannot get the model {name}: {cause}. Check its name on huggingface.co, or give a model directory."
    )


def _cap_timeouts() -> None:
    """The hub's HTTP client raises OverflowError if an HF_HUB_*_TIMEOUT variable exceeds 2**31 ms."""
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    constants.HF_HUB_DOWNLOAD_TIMEOUT = min(constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_TIMEOUT_SECONDS)


def resolve_revision(name: str) -> ModelRevision:
    """Return the current revision of the model `name`; offline, its cached revision."""
    _cap_timeouts()
    try:
        return ModelRevision(name, Path(hf_hub_download(name, "config.json")).parent.name)
    except (HfHubHTTPError, OSError, ValueError) as error:
        raise _build_download_error(name, error) from None


def download_model(model: ModelRevision) -> Path:
    """Download the config, tokenizer and weights (no code) to the user's cache, and return the directory."""

    def download_files(*files: str) -> Path:
        return Path(str(snapshot_download(model.name, revision=model.revision, allow_patterns=list(files))))

    _cap_timeouts()
    try:
        directory = download_files(*CONFIG_FILES, *TOKENIZER_FILES, WEIGHTS_FILE)
        return directory if (directory / WEIGHTS_FILE).exists() else download_files(LEGACY_WEIGHTS_FILE)
    except (HfHubHTTPError, OSError, ValueError) as error:
        raise _build_download_error(model.name, error) from None
