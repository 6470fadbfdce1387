"""The folder that holds an embedded installation's data."""

import os
from pathlib import Path


def home(create: bool = True) -> Path:
    """`OVERREAD_HOME`, created for its owner's eyes only."""
    path = Path(os.environ.get("OVERREAD_HOME") or "~/.overread").expanduser().absolute()
    if create:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path
