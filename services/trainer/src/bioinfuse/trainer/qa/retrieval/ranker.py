"""The ranker: a small network that maps retrieval and lexical features to a score for each option.

It trains on thousands of questions in seconds. The reader's encoder then learns the residual.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from bioinfuse.trainer.qa.questions import Question
from bioinfuse.trainer.qa.retrieval import format1
from bioinfuse.trainer.qa.retrieval.bm25 import FloatArray
from bioinfuse.trainer.qa.retrieval.search import FEATURES_PER_VIEW

_OPTION_PATTERNS = [
    re.compile(pattern, re.I)
    for pattern in (
        r"^all( of)?( the)?( above| these| are \w+)?\W*$",
        r"^(none|neither)( of)?( the)?( above| these)?\W*$",
        r"^both\b|^[a-e]{2,5}$",
        r"\b(always|only|never|all)\b",
        r"\b(no|not|absent|absence)\b",
        r"\b(may|can|usually|often)\b",
        r"\band\b|[,+&]",
        r"^\W*\d",
    )
]
LEXICAL_FEATURE_COUNT = 7 + len(_OPTION_PATTERNS)
_HIDDEN_SIZE, _BATCH_SIZE, _EPOCHS = 96, 128, 6
_PRIOR_VIEWS = 4  # the first views, whose passages are true statements
_DOCUMENT_WEIGHT = 8.0  # remains in force if no training question is about the user's texts


def compute_lexical_features(question: Question, stems: list[list[str]], negated: bool) -> FloatArray:
    """Return shape (options, LEXICAL_FEATURE_COUNT). `stems` are those of the text, then of each option."""
    text, options = question.text, question.options
    question_stems, *option_stems = map(set, stems)
    stem_counts = Counter(word for option in option_stems for word in option)
    numbers = [
        float(match[0]) if (match := re.search(r"\d+(\.\d+)?", option)) else None for option in options
    ]
    all_numbers = [number for number in numbers if number is not None]
    rows = [
        [
            negated,
            math.log1p(len(text)) / 5,
            math.log1p(len(option)) / 3,
            len(words & question_stems) / (len(words) + 1),
            sum(stem_counts[word] - 1 for word in words) / (len(words) + 1) / len(options),
            0 if number is None else (sum(other < number for other in all_numbers) + 1) / len(options),
            options.count(option) > 1,
            *(bool(regex.search(option)) for regex in _OPTION_PATTERNS),
        ]
        for option, words, number in zip(options, option_stems, numbers, strict=True)
    ]
    return np.array(rows, np.float32)


class Ranker(nn.Module):
    """Permutation-equivariant: each option's features are compared with their mean and maximum.

    `own`, `out` and `trust` are tensor names in model format 1: the per-option layer, the output layers
    and the weight of the retrieval prior.
    """

    def __init__(self, view_count: int, *, is_format_1: bool = False) -> None:
        """The features are the lexical ones, each view's, and (not in format 1) the documents' support."""
        super().__init__()
        self._view_width = format1.FEATURES_PER_VIEW if is_format_1 else FEATURES_PER_VIEW
        hidden_size = format1.HIDDEN_SIZE if is_format_1 else _HIDDEN_SIZE
        inputs = LEXICAL_FEATURE_COUNT + view_count * self._view_width + (not is_format_1)
        self.own = nn.Linear(3 * inputs, hidden_size)
        self.out = nn.Sequential(
            nn.Linear(2 * hidden_size, hidden_size), nn.GELU(), last := nn.Linear(hidden_size, 1)
        )
        nn.init.zeros_(last.weight)
        self.trust = nn.Parameter(torch.tensor(1.0))
        self.document_weight = None if is_format_1 else nn.Parameter(torch.tensor(0.0))

    def forward(self, features: Tensor, option_mask: Tensor) -> Tensor:
        """Map `features` (questions, options, features) to scores (questions, options), −∞ at padding."""
        mask = option_mask.unsqueeze(-1)
        count = mask.sum(1, keepdim=True)
        above_mean = features - (features * mask).sum(1, keepdim=True) / count
        below_max = features - features.masked_fill(~mask, -math.inf).amax(1, keepdim=True)
        hidden = nn.functional.gelu(self.own(torch.cat([features, 4 * above_mean, 4 * below_max], -1)))
        others_mean = ((hidden * mask).sum(1, keepdim=True) - hidden) / (count - 1)
        # Retrieval prior: each option's highest joint score, with the sign reversed for a negated question.
        joint_scores = features[..., LEXICAL_FEATURE_COUNT :: self._view_width][..., :_PRIOR_VIEWS]
        prior = 10 * self.trust * joint_scores.amax(-1) * (1 - 2 * features[..., 0])
        if self.document_weight is not None:
            prior = prior + _DOCUMENT_WEIGHT * (1 + self.document_weight) * features[..., -1]
        scores: Tensor = prior + self.out(torch.cat([hidden, others_mean], -1)).squeeze(-1)
        return scores.masked_fill(~option_mask, -math.inf)

    def score_options(self, features: Sequence[FloatArray]) -> list[FloatArray]:
        """Return the option scores of each question in `features`."""
        scores = list[FloatArray]()
        for start in range(0, len(features), _BATCH_SIZE):
            batch = features[start : start + _BATCH_SIZE]
            with torch.no_grad():
                padded = self(*_pad_features(batch)).numpy()
            scores += [row[: len(options)] for row, options in zip(padded, batch, strict=True)]
        return scores


def _pad_features(features: Sequence[FloatArray]) -> tuple[Tensor, Tensor]:
    counts = torch.tensor([len(options) for options in features])
    padded = nn.utils.rnn.pad_sequence([torch.from_numpy(options) for options in features], batch_first=True)
    return padded, torch.arange(padded.shape[1]) < counts[:, None]


def fit_ranker(features: Sequence[FloatArray], answers: Sequence[int], view_count: int, seed: int) -> Ranker:
    torch.manual_seed(seed)
    (inputs, option_mask), targets = _pad_features(features), torch.tensor(answers)
    ranker = Ranker(view_count)
    with torch.no_grad():  # a feature that is always 0 gets no gradient, and would keep its random weights
        ranker.own.weight *= inputs.flatten(0, 1).any(0).repeat(3)
    optimizer = torch.optim.AdamW(ranker.parameters(), lr=3e-3, weight_decay=0.3, fused=True)
    batches = [rows for _ in range(_EPOCHS) for rows in torch.randperm(len(targets)).split(_BATCH_SIZE)]
    scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(batches))
    for rows in batches:
        optimizer.zero_grad()
        nn.functional.cross_entropy(ranker(inputs[rows], option_mask[rows]), targets[rows]).backward()
        optimizer.step()
        scheduler.step()
    return ranker
