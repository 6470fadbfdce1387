"""Logs, as one JSON object a line, that hold ids and keep patients' data out."""

import json
import logging
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Mapping
from contextvars import ContextVar
from datetime import UTC, datetime
from types import MappingProxyType, TracebackType

Fields = Mapping[str, str | int | float]

about: ContextVar[Fields] = ContextVar("about", default=MappingProxyType({}))  # the ids of the work at hand

# Other libraries put their inputs into their messages: pydicom a tag's value, and asyncio an exception's text.
_TRUSTED = ("overread", "__main__", "uvicorn.error", "opentelemetry")
_LEVELS = ("debug", "info", "warning", "error")

log = logging.getLogger(__name__)


def _stack(error: BaseException) -> str:
    """An exception's message may quote its input, so only its type and its stack are written, after its cause's."""
    parts: dict[int, str] = {}
    link: BaseException | None = error
    while link and id(link) not in parts:
        parts[id(link)] = "".join(traceback.format_tb(link.__traceback__)) + type(link).__qualname__
        link = link.__cause__
    return "\nwhich caused\n".join(reversed(parts.values()))


class _Lines(logging.Formatter):
    def __init__(self, service: str, as_text: bool) -> None:
        super().__init__()
        self._service, self._as_text = service, as_text

    def format(self, record: logging.LogRecord) -> str:
        trusted = record.name.startswith(_TRUSTED)
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "service": self._service,
            "level": record.levelname.lower(),
            "message": record.getMessage() if trusted else f"{record.name} wrote at {record.filename}:{record.lineno}.",
        }
        fields = dict(about.get())
        if error := record.exc_info and record.exc_info[1]:
            fields |= {"error": type(error).__qualname__, "stack": _stack(error)}
        if not self._as_text:
            return json.dumps(head | fields)
        stack = fields.pop("stack", "")
        return f"{' '.join([*head.values(), *(f'{name}={value}' for name, value in fields.items())])}\n{stack}".strip()


def _cause(error: BaseException) -> str:
    """What an operator needs of the errors that end a service as it starts, which quote no patient."""
    from pydantic import ValidationError
    from pydantic_settings import SettingsError
    from sqlalchemy.exc import OperationalError

    from overread.errors import OverreadError, Rejected
    from overread_runtime.settings import explain

    match error:
        case ValidationError(title="Settings"):
            return explain(error)
        case SettingsError():
            return f"A setting is not the JSON that it should be: {error}."
        case OperationalError():
            return f"The record cannot be opened ({str(error.orig).splitlines()[0]})."
        case OverreadError() if not isinstance(error, Rejected):
            return str(error)
        case OSError():
            return f"{error.strerror or type(error).__name__}."
    return "See the stack."


def _uncaught(_: type[BaseException], error: BaseException, __: TracebackType | None) -> None:
    log.critical("The service has stopped. %s", _cause(error), exc_info=error)


def _warned(_: object, category: type[Warning], filename: str, lineno: int, *__: object) -> None:
    log.warning("A %s at %s:%d.", category.__name__, filename, lineno)


def start_logging(service: str) -> None:
    """Settings are read from the environment here, so that a wrong one elsewhere can be logged."""
    level = os.environ.get("OVERREAD_LOG_LEVEL", "").lower() or "warning"
    style = os.environ.get("OVERREAD_LOG_FORMAT", "").lower() or ("text" if sys.stderr.isatty() else "json")
    if level not in _LEVELS or style not in ("json", "text"):
        raise SystemExit(f"OVERREAD_LOG_LEVEL is one of {', '.join(_LEVELS)}, and OVERREAD_LOG_FORMAT json or text.")
    handler = logging.StreamHandler()
    handler.setFormatter(_Lines(service, style == "text"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    for package in ("overread_runtime", f"overread_{service}"):
        logging.getLogger(package).setLevel(level.upper())
    sys.excepthook = _uncaught
    threading.excepthook = lambda ended: log.error("A thread broke off.", exc_info=ended.exc_value)
    warnings.showwarning = _warned  # type: ignore[assignment]
