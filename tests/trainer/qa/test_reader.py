from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bioinfuse.shared.neural.loading import load_pretrained
from bioinfuse.shared.neural.training import TrainingConfig
from bioinfuse.trainer.qa.evaluation.confidence import compute_confidence_metrics
from bioinfuse.trainer.qa.evaluation.metrics import compare_paired_accuracy, compute_accuracy, estimate_effect
from bioinfuse.trainer.qa.evaluation.predictions import evaluate_model
from bioinfuse.trainer.qa.questions import Answer
from bioinfuse.trainer.qa.reader.calibration import fit_score_weights
from bioinfuse.trainer.qa.reader.encoding import LAYOUTS, TokenizedQuestion
from bioinfuse.trainer.qa.reader.model import Reader, ReaderConfig
from bioinfuse.trainer.qa.retrieval.passages import Example
from tests.support.tiny_bert import make_keyword_questions, write_tiny_model


def make_examples(count, seed):
    return list(map(Example, make_keyword_questions(count, seed)))


def measure_accuracy(answers, examples):
    return np.mean(
        [answer.choice == question.answer for answer, (question, _) in zip(answers, examples, strict=True)]
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reader_learns_and_reloads_with_equal_output(tmp_path, layout):
    pretrained = load_pretrained(write_tiny_model(tmp_path / "base"), "tiny", with_mlm_head=False)
    reader, test = Reader(pretrained, ReaderConfig(layout)), make_examples(60, seed=1)
    assert measure_accuracy(reader.predict(test), test) < 0.45
    reader.fit(make_examples(300, seed=0), TrainingConfig(2, 16, 2e-3))
    answers = reader.predict(test)
    assert measure_accuracy(answers, test) > 0.9
    reader.save(tmp_path / "model")
    reloaded_answers = Reader.load(tmp_path / "model").predict(test[:1])
    assert reloaded_answers[0].probabilities == pytest.approx(answers[0].probabilities, abs=0.02)


TOKEN_IDS = st.lists(st.integers(5, 99), max_size=60)


@pytest.mark.parametrize("layout", LAYOUTS)
@given(TOKEN_IDS, st.lists(st.tuples(TOKEN_IDS, TOKEN_IDS), min_size=2, max_size=6), st.integers(48, 128))
def test_encoding_respects_max_tokens_and_covers_all_options(layout, question, options, limit):
    encoded = LAYOUTS[layout](
        TokenizedQuestion(question, *map(list, zip(*options, strict=True)), 1, 2), limit
    )
    assert max(map(len, encoded.sequences)) <= limit
    assert len(encoded.token_types) == sum(map(len, encoded.sequences)) >= encoded.option_spans[-1].stop
    assert len(encoded.option_spans) == len(options) and all(encoded.option_spans)


def test_shuffled_options_detect_position_bias():
    questions = [Example(replace(question, answer=0)) for question in make_keyword_questions(100, seed=0)]

    def choose_first_option(batch):
        assert all(question.answer is None for question, _ in batch)
        return [Answer([1.0, 0.0], [], None) for _ in batch]

    def choose_by_keyword(batch):
        return [
            Answer([float("good" in option) for option in question.options], [], None)
            for question, _ in batch
        ]

    assert evaluate_model(choose_first_option, questions, 0)["shuffled_choices"].count(0) < 45
    run = evaluate_model(choose_by_keyword, questions, 0)
    assert run["shuffled_choices"] == run["choices"]


def test_statistics_match_reference_values():
    assert compute_accuracy([True] * 81 + [False] * 182)["interval"] == pytest.approx(
        [0.2553, 0.3662], abs=1e-4
    )
    first = np.array([True] * 9 + [False] + [True] * 10)
    effect = compare_paired_accuracy(first, np.array([False] * 9 + [True] * 11))
    assert (effect["difference"], effect["p"]) == (0.4, pytest.approx(22 / 1024))


def test_effect_interval_covers_the_variation_between_seeds():
    def estimate_from_wins(win_counts):
        return estimate_effect(
            np.array([np.sign(count) * (np.arange(5000) < abs(count)) for count in win_counts])
        )

    consistent, erratic = estimate_from_wins([95, 100, 105]), estimate_from_wins([-200, 100, 400])
    assert consistent["difference"] == erratic["difference"] == 0.02
    assert consistent["interval"][0] > 0 > erratic["interval"][0]
    assert estimate_from_wins([0, 0])["p"] == 1


def test_calibration_recovers_the_scale_and_ignores_noise():
    rng = np.random.default_rng(0)
    scores = 3 * rng.normal(size=(3000, 4, 2))
    answers = (0.4 * scores[..., 0] + rng.gumbel(size=(3000, 4))).argmax(1)
    assert fit_score_weights(list(scores), answers) == pytest.approx((0.4, 0), abs=0.04)


def test_confidence_metrics_match_a_worked_example():
    metrics = compute_confidence_metrics(
        np.array([0.95, 0.95, 0.55, 0.55]), np.array([True, True, True, False])
    )
    assert metrics["calibration_error"] == pytest.approx(0.05)
    assert [(point["coverage"], point["accuracy"]) for point in metrics["coverage"]] == [(0.5, 1), (1, 0.75)]
