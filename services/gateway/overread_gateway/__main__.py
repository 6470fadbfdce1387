import argparse
import socket

import uvicorn

from overread_gateway.app import create_app
from overread_gateway.wire import Http
from overread_runtime import tls, tracing
from overread_runtime.kiosks import MAX_FRAME_BYTES
from overread_runtime.settings import Settings

parser = argparse.ArgumentParser(description="Overread's gateway.")
parser.add_argument("--host", default="127.0.0.1")
parser.add_argument("--port", type=int, default=8750)
parser.add_argument("--fd", type=int, help="serve on this inherited socket instead")
parser.add_argument("--grace", type=int, default=2, metavar="SECONDS", help="for requests to finish, after SIGTERM")
arguments = parser.parse_args()
tracing.start("gateway")
settings = Settings()
https = (lambda *_: tls.Identity(settings).for_https()) if settings.tls_cert else None
config = uvicorn.Config(
    create_app(), arguments.host, arguments.port,
    http=Http, log_config=None, access_log=False, server_header=False,
    timeout_keep_alive=30, timeout_graceful_shutdown=arguments.grace,
    ssl_context_factory=https, forwarded_allow_ips=settings.trusted_proxies,
    ws_max_size=MAX_FRAME_BYTES, ws_per_message_deflate=False,  # frames are compressed already
)  # fmt: skip
uvicorn.Server(config).run(None if arguments.fd is None else [socket.socket(fileno=arguments.fd)])
