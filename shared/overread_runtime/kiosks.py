"""What the capture service and its clients agree on."""

from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

MAX_FRAME_BYTES = 16 * 2**20
_MESSAGE_BYTES = MAX_FRAME_BYTES + 2**16

SERVER_OPTIONS = [
    ("grpc.max_receive_message_length", _MESSAGE_BYTES),
    ("grpc.so_reuseport", 0),  # a second service on the port must fail, not take half of the kiosks
    ("grpc.keepalive_time_ms", 30_000),  # frees the stream of a kiosk that was unplugged
]
CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", 4 * _MESSAGE_BYTES),  # a cropped photo comes back as a PNG
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
]


def as_json(message: Message) -> dict[str, Any]:
    """With the contract's own field names, and with zeros spelled out."""
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
