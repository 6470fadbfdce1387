"""The train worker: fit and validate a model on its snapshot of a cohort."""
