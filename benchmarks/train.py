"""Training speed, compared with the paper's recipe and with a tuned Hugging Face Trainer.

    python -m benchmarks.train [--corpus sentences.parquet] [--questions FILE] [--steps N] [--peak-tflops X]

With `--corpus` and no `--questions` it needs only Python 3.12, torch, transformers, accelerate, numpy and
pyarrow. On a CPU it compares CPU seconds on one thread; on a GPU, wall-clock seconds.
"""

import argparse
import contextlib
import math
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
import transformers

from benchmarks.harness import Table, get_data_directory, measure
from bioinfuse.shared.neural.devices import get_device, supports_bf16
from bioinfuse.shared.neural.hub import download_model, resolve_revision
from bioinfuse.shared.neural.loading import load_pretrained
from bioinfuse.shared.neural.masking import MaskedLanguageModel, MaskingLoss
from bioinfuse.shared.neural.packing import move_batch
from bioinfuse.shared.neural.token_store import TokenStore
from bioinfuse.shared.neural.training import WARMUP_FRACTION, TrainingConfig, train_model

HAS_CUDA = torch.cuda.is_available()
MEGABATCH_SIZE = 50  # the Trainer sorts this many batches by length at a time
MAX_TOKENS = 128


def measure_seconds(function):
    def run_synchronized():
        function()
        if HAS_CUDA:
            torch.cuda.synchronize()

    with contextlib.redirect_stdout(sys.stderr):
        timing = measure(run_synchronized)
    return timing.wall if HAS_CUDA else timing.cpu


def sample_length_grouped(items, get_length, batch_size, steps):
    """Return `steps` batches, evenly spaced in the sorted megabatches that `group_by_length` would build."""
    rng = np.random.default_rng(0)
    batch_count = math.ceil(steps / MEGABATCH_SIZE) * MEGABATCH_SIZE
    item_count = batch_count * batch_size
    sampled = [items[row] for row in rng.choice(len(items), item_count, replace=len(items) < item_count)]
    ordered = []
    for start in range(0, item_count, MEGABATCH_SIZE * batch_size):
        ordered += sorted(sampled[start : start + MEGABATCH_SIZE * batch_size], key=get_length)
    batches = ((np.arange(steps) + 0.5) * batch_count / steps).astype(int)
    return [item for batch in rng.permutation(batches) for item in ordered[batch * batch_size :][:batch_size]]


def time_trainer(model, rows, collator, batch_size, bf16):
    with tempfile.TemporaryDirectory() as output_directory:
        arguments = transformers.TrainingArguments(
            output_directory,
            per_device_train_batch_size=batch_size,
            num_train_epochs=1,
            warmup_steps=WARMUP_FRACTION,
            train_sampling_strategy="sequential",
            optim="adamw_torch_fused",
            bf16=bf16,
            use_cpu=not HAS_CUDA,
            dataloader_num_workers=4 if HAS_CUDA else 0,
            logging_nan_inf_filter=False,  # it waits for the device in each step
            save_strategy="no",
            disable_tqdm=True,
        )
        trainer = transformers.Trainer(model, arguments, data_collator=collator, train_dataset=rows)
        return measure_seconds(trainer.train)


def load_sentences(corpus_path):
    if corpus_path:
        return pq.read_table(corpus_path)["sentence"].to_pylist()
    # Imported here because they need the full installation.
    from bioinfuse.corpus_gen.onto2sen import generate_corpus
    from bioinfuse.corpus_gen.tables import OntologyTables
    from bioinfuse.shared.io.ontology import read_ontology

    tables = OntologyTables.from_ontology(read_ontology(get_data_directory() / "ontologies/doid.obo.gz"))
    return generate_corpus([tables]).sentences["sentence"].to_pylist()


def build_masking_loss(pretrained, sentences):
    with tempfile.TemporaryDirectory() as directory:  # the memory maps outlive the files
        store = TokenStore(
            ((text, ()) for text in sentences), pretrained.tokenizer, MAX_TOKENS, Path(directory)
        )
    return MaskingLoss(MaskedLanguageModel(pretrained, MAX_TOKENS), store)


def time_masked_training(pretrained, sentences, config):
    """As for the Trainer, tokenization is not timed. Graph capture and compilation are."""
    loss = build_masking_loss(pretrained, sentences)
    return measure_seconds(lambda: train_model(pretrained.model, loss, len(sentences), config))


def benchmark_pretraining(table, model_directory, options):
    load_model = partial(load_pretrained, model_directory, options.model, with_mlm_head=True)
    load_peer_model = partial(transformers.AutoModelForMaskedLM.from_pretrained, model_directory)
    corpus, pretrained, batch_size = load_sentences(options.corpus), load_model(), 256 if HAS_CUDA else 32
    encode_sentence = cache(partial(pretrained.tokenizer, truncation=True, max_length=MAX_TOKENS))

    @cache
    def count_tokens(sentence):
        return len(encode_sentence(sentence)["input_ids"])

    held_out = [corpus.pop(row) for row in range(len(corpus) - 1, 0, -max(2, len(corpus) // 100))]
    sentences = sample_length_grouped(corpus, count_tokens, batch_size, options.steps)

    def compute_held_out_loss(trained_model):
        """Every model is evaluated with the same masks."""
        copy = load_model()
        copy.model.load_state_dict(trained_model.state_dict())
        loss = build_masking_loss(copy, held_out)
        batch = loss.build_batch(
            range(len(held_out)), np.random.default_rng(0), slice(None), static_shapes=False
        )
        with torch.no_grad():
            return float(loss.compute_loss(move_batch(batch, get_device())))

    # One warm-up step on a copy, so that no timing includes first-use allocation or kernel compilation.
    time_masked_training(load_model(), sentences[:batch_size], TrainingConfig(1, batch_size, max_steps=1))
    initial_loss, token_count = compute_held_out_loss(pretrained.model), sum(map(count_tokens, sentences))
    seconds = time_masked_training(
        pretrained, sentences, TrainingConfig(1, batch_size, compile=options.compile)
    )
    collator = transformers.DataCollatorForLanguageModeling(pretrained.tokenizer)
    peer_model, rows = load_peer_model(), list(map(encode_sentence, sentences))
    trainer_seconds = time_trainer(peer_model, rows, collator, batch_size, supports_bf16())
    losses = {
        "loss_before": initial_loss,
        "ours_loss": compute_held_out_loss(pretrained.model),
        "peer_loss": compute_held_out_loss(peer_model),
    }
    rates = {"ours_per_s": token_count / seconds, "peer_per_s": token_count / trainer_seconds}
    table.compare("pre-training, tokens", "trainer", seconds, trainer_seconds, **rates, **losses)

    # Padded to MAX_TOKENS, every sentence has the same cost, so the time of a subset is extrapolated.
    subset = sentences[: 8 * min(200, max(2, options.steps // 4))]
    rows = [encode_sentence(sentence, padding="max_length") for sentence in subset]
    paper_seconds = time_trainer(load_peer_model(), rows, collator, 8, False) * len(sentences) / len(subset)
    rates["peer_per_s"] = token_count / paper_seconds
    table.compare("pre-training, tokens", "paper", seconds, paper_seconds, **rates)

    flops = 6 * pretrained.model.base_model.num_parameters(exclude_embeddings=True) * token_count / seconds
    peak_flops = options.peak_tflops * 1e12 if options.peak_tflops else measure_peak_flops()
    utilization = f"{flops / peak_flops:.0%} of {peak_flops / 1e9:,.0f} GFLOPS"
    table.note("pre-training, share of peak FLOPS", ours_per_s=utilization)


def measure_peak_flops():
    size, dtype = 8192 if HAS_CUDA else 2048, torch.bfloat16 if supports_bf16() else torch.float32
    matrix = torch.randn(size, size, dtype=dtype, device="cuda" if HAS_CUDA else "cpu")
    return 2 * size**3 / min(measure_seconds(lambda: matrix @ matrix) for _ in range(5))


def benchmark_finetuning(table, model_directory, options):
    # Imported here because they need the full installation.
    from bioinfuse.trainer.qa.question_files import read_questions
    from bioinfuse.trainer.qa.reader.model import Reader, ReaderConfig
    from bioinfuse.trainer.qa.retrieval.passages import Example

    tokenizer = transformers.AutoTokenizer.from_pretrained(model_directory)
    batch_size, steps = 64 if HAS_CUDA else 16, max(4, options.steps // 2)

    @cache
    def encode_question(question):
        pairs = [question.text] * len(question.options), list(question.options)
        encoded = tokenizer(*pairs, truncation=True, max_length=ReaderConfig.max_tokens)
        return {**encoded, "label": question.answer}

    def count_tokens(question):
        return max(map(len, encode_question(question)["input_ids"]))

    path = options.questions or get_data_directory() / "questions/medmcqa_train_part.jsonl.gz"
    questions = sample_length_grouped(read_questions(path), count_tokens, batch_size, steps)
    peer_model = transformers.AutoModelForMultipleChoice.from_pretrained(model_directory)
    collator = transformers.DataCollatorForMultipleChoice(tokenizer)
    rows = list(map(encode_question, questions))
    trainer_seconds = time_trainer(peer_model, rows, collator, batch_size, supports_bf16())
    for layout in ("per-question", "per-option"):
        reader = Reader(
            load_pretrained(model_directory, options.model, with_mlm_head=False), ReaderConfig(layout)
        )
        seconds = measure_seconds(
            partial(
                reader.fit,
                list(map(Example, questions)),
                TrainingConfig(1, batch_size, compile=options.compile),
            )
        )
        rates = {"ours_per_s": len(questions) / seconds, "peer_per_s": len(questions) / trainer_seconds}
        table.compare(f"questions, {layout}", "trainer", seconds, trainer_seconds, **rates)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google-bert/bert-base-uncased", help="a hub name or a directory")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--corpus", type=Path, help="an onto2sen job's sentences.parquet")
    parser.add_argument("--questions", type=Path)
    parser.add_argument("--steps", type=int, default=600 if HAS_CUDA else 8)
    parser.add_argument("--peak-tflops", type=float, help="the GPU's rated peak; by default it is measured")
    options = parser.parse_args()
    if not HAS_CUDA:
        torch.set_num_threads(1)
    unit = f"wall seconds on {torch.cuda.get_device_name()}" if HAS_CUDA else "CPU seconds on one thread"
    table = Table(f"Training {options.model} in {'bf16' if supports_bf16() else 'fp32'}: {unit}")
    model_directory = Path(options.model)
    if not model_directory.is_dir():
        model_directory = download_model(resolve_revision(options.model))
    benchmark_pretraining(table, model_directory, options)
    if options.questions or not options.corpus:
        benchmark_finetuning(table, model_directory, options)
    table.show()


if __name__ == "__main__":
    main()
