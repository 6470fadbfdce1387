"""Python's collector of cycles, set for a process that makes many small objects."""

import gc

_ALLOCATIONS = 20_000  # between collections. At the default of 700, a third of a long table's time goes into them


def settle_heap() -> None:
    """Call it once all is imported: walking the modules' objects again and again stalls requests for 0.1 s."""
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS)
