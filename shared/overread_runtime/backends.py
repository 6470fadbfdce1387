"""The record and the store, opened as the settings say."""

from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from overread.errors import OverreadError
from overread.home import home
from overread_runtime.record import Record
from overread_runtime.settings import Settings
from overread_runtime.stores import FolderStore, Store
from overread_runtime.weights import StoredWeights


def open_store(settings: Settings) -> Store:
    if not settings.s3_url:
        return FolderStore(home() / "artifacts", settings.disk_reserve_mb * 2**20)
    from overread_runtime.buckets import BucketStore  # MinIO's client is slow to import

    return BucketStore(settings.s3_url)


class Backends:
    def __init__(self, as_it_is: bool = False) -> None:
        self.settings = Settings()
        self.record = Record(self.settings.database_url, as_it_is)
        self.store = open_store(self.settings)
        self.weights = StoredWeights(self.record, self.store)


def open_backends(as_it_is: bool = False) -> Backends:
    """For a command that a person runs: a server that does not answer is a message, not a traceback."""
    try:
        backends = Backends(as_it_is)
        backends.record.revision()
        return backends
    except (SQLAlchemyError, ValidationError) as error:
        cause = str(getattr(error, "orig", None) or type(error).__name__).splitlines()[0]
        raise OverreadError(f"The record cannot be opened ({cause}). Check the OVERREAD_ settings.") from error
