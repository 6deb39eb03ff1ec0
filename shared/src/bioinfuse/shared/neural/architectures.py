"""The module layout of each supported encoder architecture."""

from typing import NamedTuple


class Architecture(NamedTuple):
    head: tuple[str, ...]  # names of the MLM head's modules, in call order
    # The first module after the last attention. From there on, only the output positions are computed.
    last_attention_output: str | None
    first_position: int = 0


_BERT_ATTENTION_OUTPUT = "encoder.layer.{last}.attention.output"
_ROBERTA = Architecture(("lm_head",), _BERT_ATTENTION_OUTPUT, first_position=2)

ARCHITECTURES = {
    "bert": Architecture(("cls",), _BERT_ATTENTION_OUTPUT),
    "distilbert": Architecture(
        ("vocab_transform", "activation", "vocab_layer_norm", "vocab_projector"),
        "transformer.layer.{last}.sa_layer_norm",
    ),
    "modernbert": Architecture(("head", "decoder"), None),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
}
