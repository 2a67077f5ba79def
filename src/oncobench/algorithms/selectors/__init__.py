"""Built-in feature selectors: scikit-learn transformers that rank features or components."""
