"""Write the file that a command was asked for."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from overread_cli.output import warn

STDOUT = Path("-")


@contextmanager
def written(path: Path, private: bool = False) -> Iterator[IO[bytes]]:
    """The file takes its name only once it is whole. A `private` one is for its owner's eyes only."""
    if path == STDOUT:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if path.exists() and not path.is_file():  # a device or a pipe
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name[:50]}.{os.urandom(4).hex()}.partial")
    mode = 0o600 if private else path.stat().st_mode & 0o777 if path.exists() else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        error.filename = str(path) if error.filename == str(draft) else error.filename
        raise
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes, private: bool = False) -> None:
    with written(path, private) as file:
        file.write(content)
    tell_written(path)


def tell_written(path: Path) -> None:
    if path != STDOUT:
        warn(f"Wrote {path}")
