"""The kernel SVM extractor: solvers, training, evaluation, model selection and prediction."""
