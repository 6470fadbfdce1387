"""Logging that keeps patients' data out."""

import logging
import traceback


class _WithoutMessages(logging.Formatter):
    """An exception's message may quote its input, so only its type and its stack are written."""

    def formatException(self, ei: "logging._SysExcInfoType") -> str:
        kind, _, stack = ei
        return "".join(traceback.format_tb(stack)) + (kind.__qualname__ if kind else "")


def start_logging(service: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_WithoutMessages(f"%(asctime)s {service} %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
