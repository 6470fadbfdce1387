"""How an embedding is laid out: three summaries of all patches, then the rarest patches themselves."""

LAYERS = (-5, -3, -1)  # of the vision model, whose outputs describe a patch; the earlier ones see smaller things
SUMMARIES = 3
SPOTS, SPOT_LAYERS = 64, 2  # how many patches are kept, and by how many of the last layers


def summarised(length: int) -> int:
    """How many of an embedding's numbers are summaries."""
    return length * SUMMARIES * len(LAYERS) // (SUMMARIES * len(LAYERS) + SPOTS * SPOT_LAYERS)
