"""A typed client of the Overread gateway."""

from overread_client.client import Client, GatewayError

__all__ = ["Client", "GatewayError"]
