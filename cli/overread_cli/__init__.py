"""The `overread` command."""

import sys

# httpx would import its own command line, and with it rich and pygments, on every call of ours.
sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
