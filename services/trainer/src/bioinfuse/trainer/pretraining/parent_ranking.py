"""Evaluation of pre-training: ranking the parent of terms whose sentences were all held out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from bioinfuse.shared.neural.devices import enable_autocast, get_device
from bioinfuse.shared.neural.masking import MaskedLanguageModel
from bioinfuse.shared.neural.packing import move_batch, pack_batch
from bioinfuse.shared.neural.token_store import find_token_span
from bioinfuse.trainer.pretraining.sentences import Sentence
from bioinfuse.trainer.pretraining.term_masking import locate_terms

CANDIDATE_COUNT = 10
MAX_INDEXED_SENTENCES = 3_000_000  # is-a and synonym sentences in memory, from which the terms are chosen


@dataclass(frozen=True)
class ParentQuery:
    sentence: Sentence
    parents: list[str]  # candidates; the true parent is first


def _normalize_text(text: str) -> str:
    """Return the words of `text`, each between spaces, so that a substring match is a whole-word match."""
    return f" {' '.join(re.findall(r'[^\W_]+', text.casefold()))} "


class HeldOutTerms:
    def __init__(self, corpus: Iterable[Sentence], term_count: int, seed: int) -> None:
        """Choose up to `term_count` terms (at most 10%), with a query for each.

        Negative parents are sampled by frequency, so that the prior over parents does not raise the score.
        """
        is_a_sentences, by_term = list[Sentence](), defaultdict[str, list[Sentence]](list)
        synonyms = defaultdict[str, set[str]](set)
        for sentence in corpus if term_count else ():
            if len(is_a_sentences) + len(synonyms) > MAX_INDEXED_SENTENCES:
                break
            if sentence.kind == "is_a" and all(end for _, end in locate_terms(sentence)):
                is_a_sentences.append(sentence)
                by_term[_normalize_text(sentence.subject)].append(sentence)
            elif sentence.kind == "synonym":
                label, synonym = _normalize_text(sentence.subject), _normalize_text(sentence.object)
                synonyms[label].add(synonym)
                synonyms[synonym].add(label)
        self.queries = list[ParentQuery]()
        self._names = set[str]()
        self._pairs_by_word = defaultdict[str, list[tuple[str, set[str]]]](list)  # (name, its parents)
        rng, labels = np.random.default_rng([seed, 2]), sorted(filter(str.strip, by_term))
        for index in rng.permutation(len(labels))[: min(term_count, len(labels) // 10)]:
            label, sentences = labels[index], by_term[labels[index]]
            parents = {_normalize_text(sentence.object) for sentence in sentences}
            rows = rng.integers(len(is_a_sentences), size=30 * CANDIDATE_COUNT)
            sampled = dict.fromkeys(is_a_sentences[row].object for row in rows)
            negatives = [name for name in sampled if _normalize_text(name) not in {label, *parents}]
            if len(negatives) >= CANDIDATE_COUNT - 1:
                sentence = sentences[rng.integers(len(sentences))]
                self.queries.append(
                    ParentQuery(sentence, [sentence.object, *negatives[: CANDIDATE_COUNT - 1]])
                )
                for name in filter(str.strip, {label, *synonyms[label]}):
                    self._names.add(name)
                    self._pairs_by_word[max(name.split(), key=len)].append((name, parents))

    def is_revealed_by(self, sentence: Sentence) -> bool:
        """Return whether `sentence` is about a held-out term or a synonym, or names one with its parent."""
        if not self._names:
            return False
        if (
            _normalize_text(sentence.subject) in self._names
            or _normalize_text(sentence.object) in self._names
        ):
            return True
        text = _normalize_text(sentence.text)
        return any(
            name in text and any(parent in text.replace(name, " | ") for parent in parents)
            for word in self._pairs_by_word.keys() & text.split()
            for name, parents in self._pairs_by_word[word]
        )


def rank_parents(model: MaskedLanguageModel, queries: Sequence[ParentQuery]) -> dict[str, float]:
    """Score each candidate by the mean log-probability of its tokens, with all of them masked."""
    ranks = np.array([_rank_true_parent(model, query) for query in queries])
    return {"accuracy": float(np.mean(ranks == 1)), "mean_reciprocal_rank": float(np.mean(1 / ranks))}


def _rank_true_parent(model: MaskedLanguageModel, query: ParentQuery) -> int:
    start, end = locate_terms(query.sentence)[1]
    texts = [query.sentence.text[:start] + parent + query.sentence.text[end:] for parent in query.parents]
    encoded = model.tokenizer(
        texts, truncation=True, max_length=model.max_tokens, return_offsets_mapping=True
    )
    masked_ids, lengths, outputs, candidates = list[int](), [], list[int](), []
    first_outputs = dict[int, int]()  # by token count: candidates of one length share a masked sentence
    for parent, ids, offsets in zip(
        query.parents, encoded["input_ids"], encoded["offset_mapping"], strict=True
    ):
        first, last = find_token_span(offsets, (start, start + len(parent)))
        if first == last:
            return CANDIDATE_COUNT  # the sentence was truncated before its parent
        if last - first not in first_outputs:
            first_outputs[last - first] = len(outputs)
            outputs += range(len(masked_ids) + first, len(masked_ids) + last)
            masked_ids += [*ids[:first], *[model.tokenizer.mask_token_id] * (last - first), *ids[last:]]
            lengths.append(len(ids))
        candidates.append((first_outputs[last - first], ids[first:last]))
    batch = pack_batch(np.array(masked_ids), np.array(lengths), np.array(outputs))
    with torch.no_grad(), enable_autocast():
        scores = model.compute_logits(move_batch(batch, get_device())).float().log_softmax(-1).cpu()
    means = [float(scores[range(first, first + len(ids)), ids].mean()) for first, ids in candidates]
    return sum(mean >= means[0] for mean in means)
