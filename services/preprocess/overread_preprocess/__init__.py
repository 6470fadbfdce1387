"""The preprocess worker: decode, check and align a case's files."""
