"""A fine-tuned encoder that scores a pair in a sentence.

Like `shared.neural`, this package also runs on GPU hosts that have only Python 3.12, torch and transformers.
"""
