"""The search for passages that match both a question and one of its options.

A passage's relevance is its score for the question divided by the maximum possible. Its coverage is the
IDF-weighted fraction of an option's terms in it. Their product is its joint score.
"""

import math
from collections import Counter

import numba
import numpy as np
from numpy.typing import NDArray

from bioinfuse.trainer.qa.retrieval.bm25 import Bm25Index, FloatArray

type IntArray = NDArray[np.int64]
type Postings = tuple[FloatArray, NDArray[np.int32], IntArray]

FEATURES_PER_VIEW = 18  # feature 0 is the maximum joint score
TOP_PASSAGES = 3  # returned for each option
_TOP_K = 40  # passages in the softmax-weighted coverage features
_MIN_COVERAGE = 0.8
_DENSE_MAX_SCORE = 20.0  # scales a dense relevance to the range of BM25 scores


def search_index(
    index: Bm25Index,
    question: list[str],
    options: list[list[str]],
    excluded_rows: IntArray,
    dense_relevance: FloatArray | None = None,
) -> tuple[FloatArray, IntArray, FloatArray]:
    """Return features (options, FEATURES_PER_VIEW), and each option's top rows (or -1) and joint scores.

    `dense_relevance`, from 0 to 1 for each passage, replaces the BM25 score of `question`.
    """
    distinct = [dict.fromkeys(option) for option in options]
    option_counts = Counter(term for option in distinct for term in option)
    terms = [term for option in distinct for term in option]
    question_terms = dict.fromkeys(question)
    results: tuple[FloatArray, IntArray, FloatArray] = _search_postings(
        index.arrays,
        index.size,
        np.array([index.columns.get(term, -1) for term in question_terms], np.int64),
        np.array([index.columns.get(term, -1) for term in terms], np.int64),
        np.array(
            [(0.1 if term in question_terms else 1) / option_counts[term] ** 2 for term in terms], float
        ),
        np.cumsum([0, *map(len, distinct)]),
        excluded_rows,
        np.empty(0, np.float32) if dense_relevance is None else dense_relevance,
    )
    return results


@numba.njit(cache=True, nogil=True)
def _get_postings(
    postings: Postings, column: int, size: int, excluded_rows: IntArray
) -> tuple[NDArray[np.int32], FloatArray, float]:
    """Return a term's passages, scores and IDF. An IDF that counted `excluded_rows` would leak the answer."""
    data, indices, starts = postings
    start, end = (starts[column], starts[column + 1]) if column >= 0 else (0, 0)
    rows, frequency = indices[start:end], end - start
    for row in excluded_rows:
        position = np.searchsorted(rows, row)
        frequency -= position < len(rows) and rows[position] == row
    return rows, data[start:end], math.log((size + 1) / (frequency + 0.5))


@numba.njit(cache=True, nogil=True)
def _find_top_rows(scores: FloatArray) -> tuple[IntArray, float]:
    """Return the _TOP_K best rows (with ties) among those above 40% of the top score, and that score."""
    best = np.zeros(_TOP_K, np.float32)  # ascending
    candidates = []
    floor = np.float32(1e-12)
    for row in range(len(scores)):
        if scores[row] >= floor:
            candidates.append(row)
            position = 0
            while position + 1 < _TOP_K and best[position + 1] < scores[row]:
                best[position] = best[position + 1]
                position += 1
            best[position] = scores[row]
            floor = max(floor, best[0])
    rows = np.array(candidates, np.int64)
    return rows[(scores[rows] >= floor) & (scores[rows] > 0.4 * best[-1])], float(best[-1])


@numba.njit(cache=True, nogil=True)
def _search_postings(
    postings: Postings,
    size: int,
    question: IntArray,
    option_terms: IntArray,
    term_weights: NDArray[np.float64],
    option_starts: IntArray,
    excluded_rows: IntArray,
    dense_relevance: FloatArray,
) -> tuple[FloatArray, IntArray, FloatArray]:
    if len(dense_relevance):
        scores, max_score = dense_relevance * np.float32(_DENSE_MAX_SCORE), _DENSE_MAX_SCORE
    else:
        scores, max_score = np.zeros(size, np.float32), 1e-6
        for column in question:
            rows, values, idf = _get_postings(postings, column, size, excluded_rows)
            for entry in range(len(rows)):
                scores[rows[entry]] += values[entry]
            max_score += idf
    scores[excluded_rows] = -1
    top_rows, top_score = _find_top_rows(scores)

    option_count = len(option_starts) - 1
    features = np.zeros((option_count, FEATURES_PER_VIEW), np.float32)
    best_rows = np.full((option_count, TOP_PASSAGES), -1, np.int64)
    best_scores = np.zeros((option_count, TOP_PASSAGES), np.float32)
    coverage, covering_counts = np.zeros(size, np.float32), np.zeros(size, np.uint8)
    matches, covered_by_option = np.empty(size, np.int32), []
    for option in range(option_count):
        match_count, total_weight = 0, 1e-6
        for term in range(option_starts[option], option_starts[option + 1]):
            rows, _, idf = _get_postings(postings, option_terms[term], size, excluded_rows)
            weight = idf * term_weights[term]
            total_weight += weight
            for row in rows:
                if scores[row] >= 0:
                    if coverage[row] == 0:
                        matches[match_count] = row
                        match_count += 1
                    coverage[row] += weight
        output = features[option]
        top_coverages = (coverage[top_rows] / total_weight) ** 2
        for offset, inverse_temperature in enumerate((3.0, 1.0, 0.3)):
            weights = np.exp(inverse_temperature * (scores[top_rows] - top_score))
            output[7 + offset] = (weights * top_coverages).sum() / (weights.sum() + 1e-9)
        covered_count, relevance_sum, exponential_sum = 0, 0.0, 0.0
        for row in matches[:match_count]:
            fraction, relevance = coverage[row] / total_weight, scores[row] / max_score
            coverage[row] = 0
            joint, rank = relevance * fraction, TOP_PASSAGES
            while rank and joint > best_scores[option, rank - 1]:
                rank -= 1
                if rank + 1 < TOP_PASSAGES:
                    best_rows[option, rank + 1] = best_rows[option, rank]
                    best_scores[option, rank + 1] = best_scores[option, rank]
                best_rows[option, rank], best_scores[option, rank] = row, joint
            output[1] = max(output[1], joint * fraction * fraction)
            if fraction > _MIN_COVERAGE:
                output[2] = max(output[2], relevance)
                relevance_sum += relevance
                exponential_sum += math.exp((scores[row] - top_score) * 0.7)
                covering_counts[row] += 1
                matches[covered_count] = row
                covered_count += 1
        covered_by_option.append(matches[:covered_count].copy())
        output[0] = best_scores[option, 0]
        output[3] = output[0] * max_score / (top_score + 1e-6)
        output[4] = math.log(exponential_sum + 1e-4) / 10
        output[5] = math.log1p(covered_count) / 10
        output[6] = math.sqrt(relevance_sum / (covered_count + 3))
        output[10], output[11], output[12] = top_score / max_score, top_score / 20, total_weight / 20
        output[13] = best_scores[option].mean()
    # A passage that names one option alone is evidence for it. One that lists several shows the odd one out.
    for option, covered in enumerate(covered_by_option):
        output, exclusive_sum, listed_count = features[option], 0.0, 0
        for row in covered:
            relevance = scores[row] / max_score
            if covering_counts[row] == 1:
                output[14] = max(output[14], relevance)
                exclusive_sum += (scores[row] / (top_score + 1e-6)) ** 4
            else:
                output[15] = max(output[15], relevance)
                listed_count += covering_counts[row] > 2
        output[16], output[17] = math.log1p(10 * exclusive_sum) / 5, math.log1p(listed_count) / 5
    return features, best_rows, best_scores
