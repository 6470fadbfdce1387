"""Fitted pipelines as plain NumPy, so that a model outlives the scikit-learn that fitted it."""
