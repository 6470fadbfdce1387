"""A typed client of the Overread gateway."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from overread_client.client import Client, GatewayError

__all__ = ["Client", "GatewayError"]


def __getattr__(name: str) -> Any:
    """The services import only the schemas, and need no HTTP client."""
    if name in __all__:
        return getattr(import_module("overread_client.client"), name)
    raise AttributeError(f"module 'overread_client' has no attribute {name!r}")
