"""Multiple-choice question answering: retrieval, the reader model and evaluation."""
