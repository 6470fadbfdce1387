"""The cataract paper's workflow: group tests, best subsets and odds ratios."""
