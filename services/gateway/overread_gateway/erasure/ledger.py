"""The ledger: each erasure's opaque ids, kept outside the record, so that an older record can be made to repeat it.

Its copies are in the home folder or the bucket, in `OVERREAD_ERASURES_DIR`, and beside each backup. A copy bears an
installation's mark if that installation's erasures are written to it, and only then does a restore rely on it.
"""

import io
from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError
from sqlalchemy import Connection, select

from overread.errors import OverreadError
from overread.home import home
from overread.tables.names import some_of
from overread_client.custody import Entry
from overread_runtime.backends import Backends
from overread_runtime.outages import Outage
from overread_runtime.record import site
from overread_runtime.record.schema import erasures
from overread_runtime.stores import FolderStore, Store

_ENTRY, _MARK = "erasure-", "installation-"


class Copy:
    def __init__(self, store: Store, folder: Path | None = None) -> None:
        self._store, self.folder = store, folder

    @classmethod
    def at(cls, folder: Path) -> "Copy":
        """It makes the folder, but not the one above."""
        return cls(FolderStore(folder), folder)

    def entries(self) -> Iterator[Entry]:
        for location in sorted({each.location for each in self._store.listing(_ENTRY)}):
            try:
                yield Entry.model_validate_json(b"".join(self._store.stream(location)))
            except ValidationError as error:
                raise OverreadError(f"{location} in {self.folder or 'the bucket'} is damaged.") from error

    def marks(self) -> set[str]:
        return {each.location.removeprefix(_MARK) for each in self._store.listing(_MARK)}

    def complete(self, entries: list[Entry], mark: str | None) -> None:
        """An entry that was cut short is written again."""
        sizes = {each.location: each.size for each in self._store.listing(_ENTRY)}
        for entry in entries:
            if sizes.get(_ENTRY + entry.id) != len(content := entry.model_dump_json().encode()):
                self._put(_ENTRY + entry.id, content)
        if mark and mark not in self.marks():
            self._put(_MARK + mark, b"Overread writes this installation's erasures here.\n")

    def _put(self, location: str, content: bytes) -> None:
        self._store.purge([location])
        self._store.put(location, io.BytesIO(content), len(content))


def entries_in(db: Connection) -> list[Entry]:
    """Retention needs none: its periods are in every backup."""
    query = select(erasures.c.entry).where(erasures.c.cause != "retention").order_by(erasures.c.id)
    return [Entry.model_validate(each) for each in db.scalars(query)]


def beside_the_artifacts(backends: Backends) -> Copy:
    return Copy(backends.store) if backends.settings.s3_url else Copy.at(home() / "erasures")


def own_folder(backends: Backends) -> Path | None:
    chosen = backends.settings.erasures_dir
    return Path(chosen).expanduser().absolute() if chosen else None


def own_copies(backends: Backends) -> list[Copy]:
    folder = own_folder(backends)
    return [beside_the_artifacts(backends), *([Copy.at(folder)] if folder and folder.is_dir() else [])]


def enrol(db: Connection, folder: Path, reached: bool) -> None:
    """Have later erasures written there. Once the services have `reached` it, failing to is worth a warning."""
    site.hold(db)
    folders = site.fact(db, "ledgers") or {}
    site.set_fact(db, "ledgers", folders | {str(folder): reached or folders.get(str(folder), False)})


def write_everywhere(backends: Backends) -> list[str]:
    """Complete each copy that can be reached, and give warnings of the others."""
    with backends.record.read() as db:
        entries, mark, folders = entries_in(db), site.installation(db), site.fact(db, "ledgers") or {}
    own, missed = own_folder(backends), []
    try:
        beside_the_artifacts(backends).complete(entries, mark)
    except (OSError, Outage):  # a full disk must not keep an erasure from freeing it
        missed.append("the bucket" if backends.settings.s3_url else str(home() / "erasures"))
    for name, reached in (folders | ({str(own): True} if own else {})).items():
        try:
            # Making the folder beside a backup would hide that its disk is not mounted.
            folder = Path(name) if Path(name) == own else Path(name).resolve(strict=True)
            Copy.at(folder).complete(entries, mark)
        except (OSError, Outage):
            missed += [name] if reached else []
            continue
        if not reached:
            with backends.record.write() as db:
                enrol(db, Path(name), reached=True)
    if not missed:
        return []
    return [
        f"The ledger in {some_of(missed[::-1], 3)} cannot be reached; it is tried again every hour. "
        "If backups from there still exist, keep a current ledger with them: `overread erasures --ledger FILE`."
    ]
