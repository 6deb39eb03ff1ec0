"""Loading of untrusted model directories, which cannot run code or reference other files or kernels."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.neural.architectures import ARCHITECTURES, Architecture
from bioinfuse.shared.neural.devices import explain_out_of_memory, get_device
from bioinfuse.shared.neural.hub import CONFIG_FILES, LEGACY_WEIGHTS_FILE, TOKENIZER_FILES, WEIGHTS_FILE

MAX_PARAMETERS = 2_000_000_000
_UNSAFE_KEY_PARTS = (
    "file",
    "path",
    "implementation",
    "auto_map",
    "quantization",
    "transformers_weights",
    "custom",
    "init_inputs",
)


@dataclass(frozen=True)
class PretrainedModel:
    model: Any
    tokenizer: Any
    architecture: Architecture
    has_new_head: bool  # the weights had no MLM head, so it is randomly initialized

    @property
    def max_tokens(self) -> int:
        return int(self.model.config.max_position_embeddings) - self.architecture.first_position

    def save(self, directory: Path) -> None:
        self.model.save_pretrained(directory)
        self.tokenizer.save_pretrained(directory)


def load_pretrained(directory: Path, name: str, *, with_mlm_head: bool, seed: int = 0) -> PretrainedModel:
    """Load the model in `directory`. `name` identifies it in error messages."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    offline_options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    loader: Any = AutoModelForMaskedLM if with_mlm_head else AutoModel
    with tempfile.TemporaryDirectory() as staging_directory:
        try:
            model_type = _stage_model_files(directory, Path(staging_directory), name)
            with torch.device("meta"):
                parameter_count = loader.from_config(
                    transformers.AutoConfig.from_pretrained(staging_directory)
                ).num_parameters()
            if parameter_count > MAX_PARAMETERS:
                raise InputError(f"{name}: has more than the limit of {MAX_PARAMETERS:,} parameters.")
            torch.manual_seed(seed)
            tokenizer = AutoTokenizer.from_pretrained(staging_directory, **offline_options)
            model, loading_info = loader.from_pretrained(
                staging_directory,
                dtype=torch.float32,
                output_loading_info=True,
                weights_only=True,
                **offline_options,
            )
        except (InputError, MemoryError):
            raise
        except Exception as error:  # the parser of each file format has its own exception types
            cause = str(error).replace(staging_directory, name).partition("\n")[0][:200]
            raise InputError(
                f"{name}: cannot be loaded ({cause}). Save it again with save_pretrained."
            ) from None
    architecture, missing = (
        ARCHITECTURES[model_type],
        [key for key in loading_info["missing_keys"] if "pooler" not in key],
    )
    if missing_encoder_keys := [key for key in missing if not key.startswith(architecture.head)]:
        raise InputError(
            f"{name}: its weights lack {min(missing_encoder_keys)}. Save it again with save_pretrained."
        )
    if None in (tokenizer.mask_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id):
        raise InputError(f"{name}: its tokenizer needs a mask, a class and a separator token.")
    if len(tokenizer) > model.config.vocab_size:
        raise InputError(f"{name}: its tokenizer has more tokens than the model. Save its own tokenizer.")
    with explain_out_of_memory():
        model.to(get_device())
    return PretrainedModel(model, tokenizer, architecture, bool(missing))


def _stage_model_files(directory: Path, staging_directory: Path, name: str) -> str:
    """Copy the known files to `staging_directory`, without unsafe config keys. Return the `model_type`."""
    weights = next(
        (file for file in (WEIGHTS_FILE, LEGACY_WEIGHTS_FILE) if (directory / file).is_file()), None
    )
    vocabulary = [file for file in TOKENIZER_FILES if (directory / file).is_file()]
    if not (weights and vocabulary and (directory / "config.json").is_file()):
        raise InputError(
            f"{name}: a model directory needs config.json, {WEIGHTS_FILE} and tokenizer.json or vocab.txt, "
            "as save_pretrained writes them."
        )
    (staging_directory / weights).symlink_to((directory / weights).resolve())
    for file in vocabulary:
        shutil.copyfile(directory / file, staging_directory / file)
    for file in filter(lambda file: (directory / file).is_file(), CONFIG_FILES):
        config = json.loads((directory / file).read_bytes())
        config = {
            key: value for key, value in config.items() if not any(part in key for part in _UNSAFE_KEY_PARTS)
        }
        if file == "config.json":
            model_type = str(config.setdefault("model_type", "bert"))
            if model_type not in ARCHITECTURES or config.get("is_decoder"):
                raise InputError(
                    f'{name}: is a "{model_type}" model. Use an encoder: {", ".join(ARCHITECTURES)}.'
                )
        else:
            config = {key: value for key, value in config.items() if key not in ("vocab", "merges")}
        (staging_directory / file).write_text(json.dumps(config), encoding="utf-8")
    if model_type in ("bert", "distilbert"):
        _declare_letter_case(staging_directory)
    return model_type


def _declare_letter_case(directory: Path) -> None:
    """Set a missing `do_lower_case` from the vocabulary. Its default would lowercase BioBERT's input."""
    path = directory / "tokenizer_config.json"
    config = json.loads(path.read_bytes()) if path.exists() else {}
    if "do_lower_case" in config:
        return
    if (directory / "tokenizer.json").exists():
        tokenizer = json.loads((directory / "tokenizer.json").read_bytes())
        tokens, is_lowercased = (
            tokenizer["model"]["vocab"],
            (tokenizer.get("normalizer") or {}).get("lowercase"),
        )
    else:
        tokens, is_lowercased = (directory / "vocab.txt").read_text(encoding="utf-8").split(), None
    if is_lowercased is None:
        is_lowercased = not any(
            token.isalpha() and token.isascii() and not token.islower() for token in tokens
        )
    path.write_text(json.dumps(config | {"do_lower_case": is_lowercased}), encoding="utf-8")
