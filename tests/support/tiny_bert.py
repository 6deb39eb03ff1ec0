"""A tiny randomly initialized encoder, and synthetic data that it can learn."""

import random

import torch
import transformers

from bioinfuse.trainer.pretraining.sentences import Sentence
from bioinfuse.trainer.qa.questions import Question

KINDS = [f"kind{index}" for index in range(12)]
THINGS = [f"thing{index}" for index in range(40)]
WORDS = [*KINDS, *THINGS, *["is", "a", "has", "synonym", "defined", "as", "which", "one", "good", "bad"]]


def write_tiny_model(directory, architecture="bert", with_mlm_head=True):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    transformers.BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(
        directory
    )
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
    if architecture == "distilbert":
        sizes = {"dim": 32, "n_layers": 2, "n_heads": 2, "hidden_dim": 64}
    if architecture == "modernbert":
        ids = {"bos_token_id": 2, "cls_token_id": 2, "eos_token_id": 3, "sep_token_id": 3}
        sizes |= {"local_attention": 4, **ids}
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokens),
        max_position_embeddings=128,
        pad_token_id=1 if architecture == "roberta" else 0,
        initializer_range=0.1,
        **sizes,
    )
    torch.manual_seed(0)
    loader = transformers.AutoModelForMaskedLM if with_mlm_head else transformers.AutoModel
    loader.from_config(config).save_pretrained(directory)
    return directory


def make_hierarchy_corpus():
    """Each term's label contains its parent's label, so the parents of held-out terms are predictable."""
    pairs = [(f"{thing} {kind}", kind) for kind in KINDS for thing in THINGS]
    return [Sentence(f"{term} is a {kind}", "is_a", term, kind) for term, kind in pairs]


def make_keyword_questions(count, seed):
    """The correct option is the one that contains "good"."""
    rng, questions = random.Random(seed), []
    for number in range(count):
        size = rng.choice([3, 4, 5])
        answer = rng.randrange(size)
        options = tuple(
            f"{'good' if index == answer else 'bad'} {rng.choice(THINGS)}" for index in range(size)
        )
        text = f"which {rng.choice(KINDS)} {rng.choice(THINGS)}"
        questions.append(Question(f"q{seed}-{number}", text, options, answer, subject=rng.choice("xy")))
    return questions
