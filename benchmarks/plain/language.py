"""BioOntoBERT on rdflib and the Hugging Face Trainer, with the paper's batch size and sequence lengths."""

import json
from pathlib import Path

MODEL = "distilbert/distilbert-base-uncased"
PATTERNS = {
    "is a": "?term rdfs:subClassOf ?parent . ?parent rdfs:label ?y",
    "has synonym": "?term skos:altLabel ?y",
    "is defined as": "?term skos:definition ?y",
}


def write_sentences(directory: Path):
    import rdflib

    graph = rdflib.Graph().parse(directory / "ontology.ttl")
    queries = {verb: f"SELECT ?x ?y {{ {where} . ?term rdfs:label ?x }}" for verb, where in PATTERNS.items()}
    lines = [
        f"{label} {verb} {value}" for verb, query in queries.items() for label, value in graph.query(query)
    ]
    (directory / "corpus.txt").write_text("\n".join(lines))


def _run_trainer(model, rows, collator, directory):
    import transformers

    arguments = transformers.TrainingArguments(
        directory / "trainer",
        per_device_train_batch_size=8,
        num_train_epochs=1,
        save_strategy="no",
        disable_tqdm=True,
    )
    trainer = transformers.Trainer(model, arguments, data_collator=collator, train_dataset=rows)
    trainer.train()
    return trainer


def pretrain_model(directory: Path):
    import transformers

    base = (directory / "base").read_text()
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    lines = (directory / "corpus.txt").read_text().splitlines()
    rows = [tokenizer(line, truncation=True, padding="max_length", max_length=128) for line in lines]
    model = transformers.AutoModelForMaskedLM.from_pretrained(base)
    _run_trainer(model, rows, transformers.DataCollatorForLanguageModeling(tokenizer), directory).save_model(
        directory / "bert"
    )


def finetune_model(directory: Path):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained((directory / "base").read_text())

    def encode_question(question):
        pairs = [question["question"]] * 4, question["options"]
        encoded = tokenizer(*pairs, truncation=True, padding="max_length", max_length=50)
        return {**encoded, "label": "ABCD".index(question["answer"])}

    train, test = (
        list(map(encode_question, json.loads((directory / f"{part}.json").read_text())))
        for part in ("train", "test")
    )
    model = transformers.AutoModelForMultipleChoice.from_pretrained(directory / "bert")
    trainer = _run_trainer(model, train, transformers.DataCollatorForMultipleChoice(tokenizer), directory)
    trainer.save_model(directory / "answerer")
    answers = trainer.predict(test)
    return (answers.predictions.argmax(axis=1) == answers.label_ids).mean()
