"""Pre-train a small BERT on an ontology, fine-tune it on questions, and print an answer and its evidence."""

from bioinfuse.client import Client

with Client() as client:
    job = client.run(
        {
            "kind": "bioontobert",
            "ontologies": ["builtin:heart-extended"],  # or paths, a pattern or a directory
            "base_model": "google/bert_uncased_L-2_H-128_A-2",  # 17 MB; leave it out for BERT-base
            "train": "builtin:made-up-questions-train",  # or MedMCQA, MedQA, MMLU or a DataFrame
            "test": "builtin:made-up-questions-test",
            "pretraining": {"epochs": 1, "masking": "terms"},
        }
    )
    print(f"Accuracy {job.metrics['accuracy']:.0%} on {job.metrics['questions']} made-up questions")
    print(job.metrics["verdict"])

    # For new questions: client.predict(job, {"question": "...", "options": ["...", "..."]})
    prediction = job.table("predictions.csv").iloc[0]
    print(f"{prediction['question']} {prediction['option']} ({prediction['probability']:.0%})")
    print(prediction["evidence"] if prediction["supported"] else "No passage supports this answer.")
