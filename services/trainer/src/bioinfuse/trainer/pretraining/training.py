"""The pre-training procedure: masked language modelling, with parent ranking before and after."""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, Literal

from bioinfuse.shared.neural.distributed import get_rank
from bioinfuse.shared.neural.loading import PretrainedModel
from bioinfuse.shared.neural.masking import MaskedLanguageModel, MaskingLoss
from bioinfuse.shared.neural.token_store import TokenStore
from bioinfuse.shared.neural.training import TrainingCallback, TrainingConfig, train_model
from bioinfuse.trainer.pretraining.parent_ranking import CANDIDATE_COUNT, HeldOutTerms, rank_parents
from bioinfuse.trainer.pretraining.sentences import Sentence
from bioinfuse.trainer.pretraining.term_masking import find_maskable_spans, select_term_spans


def load_and_pretrain(
    load_model: Callable[[], PretrainedModel],
    corpus: Iterable[Sentence],
    config: TrainingConfig,
    **options: Any,
) -> tuple[PretrainedModel, dict[str, Any]]:
    """The work of one rank. `options` are those of `pretrain_model`."""
    pretrained = load_model()
    return pretrained, pretrain_model(pretrained, corpus, config, **options)


def pretrain_model(
    pretrained: PretrainedModel,
    corpus: Iterable[Sentence],
    config: TrainingConfig,
    *,
    masking: Literal["tokens", "terms"] = "tokens",
    max_tokens: int = 128,
    held_out_terms: int = 100,
    callback: TrainingCallback | None = None,
) -> dict[str, Any]:
    """Train `pretrained` in place, and return the entries for `metrics.json`. `corpus` is iterated twice."""
    model, held_out = (
        MaskedLanguageModel(pretrained, max_tokens),
        HeldOutTerms(corpus, held_out_terms, config.seed),
    )
    queries = held_out.queries if get_rank() == 0 else []
    # A randomly initialized head scores at chance, whatever the encoder knows.
    before = rank_parents(model, queries) if queries and not pretrained.has_new_head else None
    tied_weights = pretrained.model.get_input_embeddings().weight
    new_parameters = [
        weights
        for weights in model.head.parameters()
        if pretrained.has_new_head and weights is not tied_weights
    ]
    texts = (
        (sentence.text, find_maskable_spans(sentence) if masking == "terms" else ())
        for sentence in corpus
        if not held_out.is_revealed_by(sentence)
    )
    with tempfile.TemporaryDirectory() as directory:
        store = TokenStore(texts, model.tokenizer, model.max_tokens, Path(directory))
        loss = MaskingLoss(model, store, partial(select_term_spans, store) if masking == "terms" else None)
        history = train_model(pretrained.model, loss, len(store), config, callback, new_parameters)
    parents = None
    if queries:
        after = rank_parents(model, queries)
        parents = {"terms": len(queries), "candidates": CANDIDATE_COUNT, "before": before, "after": after}
    return {
        "sentences": len(store),
        **history.to_metrics("sentences"),
        "masking": masking,
        "new_head": pretrained.has_new_head,
        "held_out_parents": parents,
    }
