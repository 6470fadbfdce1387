"""Honest figures: everything that is learned is learned inside the training folds."""
