import json
import shutil

import pytest
import transformers

from bioinfuse.shared.errors import InputError
from bioinfuse.shared.neural import hub
from bioinfuse.shared.neural.loading import load_pretrained
from tests.support.tiny_bert import write_tiny_model


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    return write_tiny_model(tmp_path_factory.mktemp("tiny"))


def load_model(model_directory):
    return load_pretrained(model_directory, "tiny", with_mlm_head=True)


def test_model_config_cannot_reference_code_or_files(model_directory, tmp_path):
    model = shutil.copytree(model_directory, tmp_path / "model")
    (model / "custom.py").write_text("raise SystemExit('ran')")
    (tmp_path / "other.txt").write_text("not a tokenizer")
    changes = {
        "config.json": {"auto_map": {"AutoModelForMaskedLM": "custom.Model"}, "attn_implementation": "x/y"},
        "tokenizer_config.json": dict.fromkeys(("tokenizer_file", "vocab"), str(tmp_path / "other.txt")),
    }
    for name, change in changes.items():
        (model / name).write_text(json.dumps(json.loads((model / name).read_text()) | change))
    loaded = load_model(model)
    assert type(loaded.model) is transformers.BertForMaskedLM
    assert loaded.tokenizer.tokenize("good one") == ["good", "one"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", '{"model_type": "gpt2"}', "Use an encoder"),
        ("model.safetensors", "x", "cannot be loaded"),
    ],
)
def test_invalid_model_raises_input_error(model_directory, tmp_path, file, content, message):
    (shutil.copytree(model_directory, tmp_path / "model") / file).write_text(content)
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "model")


def test_a_hub_name_is_never_a_path(model_directory, tmp_path, monkeypatch):
    shutil.copytree(model_directory, tmp_path / "lab" / "model")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="Cannot get the model lab/model"):
        hub.download_model(hub.resolve_revision("lab/model"))


def test_missing_mlm_head_is_reported(tmp_path):
    assert load_model(write_tiny_model(tmp_path, with_mlm_head=False)).has_new_head


@pytest.mark.parametrize(("word", "expected"), [("Good", ["Good"]), ("better", ["good"])])
def test_letter_case_follows_the_vocabulary_without_a_tokenizer_config(
    model_directory, tmp_path, word, expected
):
    model = shutil.copytree(model_directory, tmp_path / "model", ignore=shutil.ignore_patterns("tokenizer*"))
    (model / "vocab.txt").write_text("\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", word]))
    assert load_model(model).tokenizer.tokenize("Good") == expected
