"""Abstracts → labelled gene pairs → dependency graphs → kernel SVM."""
