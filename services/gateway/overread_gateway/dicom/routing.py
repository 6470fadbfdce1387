"""Turn a series that has stopped growing into readings, or say why not. Doing so again doubles nothing."""

import hashlib
import logging
import time
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from tempfile import TemporaryFile
from typing import BinaryIO, NamedTuple, cast

from pydicom import Dataset
from sqlalchemy import Connection, insert, select, update
from starlette.datastructures import UploadFile

from overread.cases import MAX_FILE_BYTES
from overread.dicom_series import OPEN_ENDED
from overread.errors import OverreadError
from overread.plan import Judging
from overread_client.dicom import DicomRule
from overread_gateway.context import Context
from overread_gateway.dicom import headers, volumes
from overread_gateway.dicom.headers import text
from overread_gateway.dicom.queries import all_rules, readings_of
from overread_gateway.dicom.rules import objection
from overread_gateway.dicom.superseding import supersede
from overread_gateway.models.queries import Version
from overread_gateway.readings import files
from overread_runtime import artifacts
from overread_runtime.record.database import AnyRow
from overread_runtime.record.keys import Caller
from overread_runtime.record.schema import created, series, series_readings

MAX_PICTURES = 64  # of a series, each of which is a reading

_LEASE_S = 120.0
_RETRY_S = 30.0
_RULES_TOLD = 5
_META_AT = 144  # after the preamble, the prefix and the group's length

log = logging.getLogger(__name__)


class _Overtaken(Exception):
    """More has arrived, or another gateway has taken the series."""


class _NotRead(Exception):
    """By one rule. Its arguments are the series' state and the reason."""


class _Ending(NamedTuple):
    state: str  # `receiving` to try again
    reason: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class _Image:
    stored: AnyRow
    header: Dataset
    content: str  # a hash that leaves out the file's meta information, which tells only how it came

    @classmethod
    def of(cls, stored: AnyRow, file: bytes) -> "_Image":
        header = headers.header_of(file)
        start = _META_AT + (header.file_meta.get("FileMetaInformationGroupLength") or 0)
        return cls(stored, header, hashlib.sha256(memoryview(file)[start:]).hexdigest())


@dataclass(frozen=True)
class _Input:
    """What one reading reads."""

    images: Sequence[_Image]
    source: str
    instances: str
    is_volume: bool
    comment: bytes = b""  # of its zip

    @property
    def content(self) -> str:
        return _digest([self.comment.decode(), *(image.content for image in self.images)])


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(sorted(parts)).encode(errors="replace")).hexdigest()


def route(gateway: Context, seen: AnyRow, vouching: Caller | None = None) -> None:
    """Unless the series has changed since its row was `seen`. Who is `vouching` has their models take it as it is."""
    unchanged = (series.c.id == seen.id, series.c.arrivals == seen.arrivals, series.c.due == seen.due)
    lease = {"state": "receiving", "arrivals": seen.arrivals + 1, "due": time.time() + _LEASE_S}
    with gateway.record.write() as db:
        taken = db.execute(update(series).where(*unchanged).values(lease).returning(series)).first()
    if taken is None:
        return
    try:
        ending = _Routing(gateway, taken, vouching).run()
    except _Overtaken:
        return
    except OverreadError as error:  # a store is away, or the queue is full
        ending = _Ending("receiving", f"It could not be routed. {error}")
    except Exception:
        log.exception("Series %s could not be routed.", taken.id)
        ending = _Ending("receiving", f"It could not be routed. The log tells more under series {taken.id}.")
    state, reason, wait_s = ending.state, ending.reason, gateway.settings.dicom_keep_s
    if state == "receiving" and time.time() < created(taken.id) + wait_s:
        reason, wait_s = f"{reason} It will be tried again.", _RETRY_S
    elif state == "receiving":
        state = "rejected"
    values = {"state": state, "reason": reason, "model": ending.model or taken.model, "due": time.time() + wait_s}
    with gateway.record.write() as db:
        db.execute(update(series).where(series.c.id == taken.id, series.c.arrivals == taken.arrivals).values(values))


class _Routing:
    def __init__(self, gateway: Context, taken: AnyRow, vouching: Caller | None) -> None:
        self._gateway, self._series, self._vouching = gateway, taken, vouching
        with gateway.record.read() as db:
            self._rules, self._earlier = all_rules(db), readings_of(db, [taken.id])
            held = artifacts.of_case(db, taken.case_id)
        self._has_dropped_some = len(held) < taken.instances
        found = (_Image.of(each, artifacts.fetch(gateway.store, each)) for each in held)
        self._images = sorted((each for each in found if headers.is_image(each.header)), key=_in_order)

    def run(self) -> _Ending:
        """Each model that a rule names reads once, by the first such rule that takes any image."""
        if not self._images:
            return _Ending("unmatched", "It holds no image.")
        objections, refusals, tried = [], [], set()
        for rule in self._rules:
            name = rule.model.partition("@")[0]
            if name in tried or (self._series.models is not None and name not in self._series.models):
                continue
            against = [objection(rule, image.header, self._series.caller) for image in self._images]
            if not (images := [image for image, why in zip(self._images, against, strict=True) if why is None]):
                objections.append(str(against[0]))
                continue
            tried.add(name)
            try:
                self._follow(rule, images)
            except _NotRead as refusal:
                refusals.append(_Ending(*refusal.args)._replace(model=name))
        if not tried:
            told = "; ".join(objections[:_RULES_TOLD]) or "there is none for its sender. An admin can add one"
            return _Ending("unmatched", f"No rule matches it: {told}.")
        return min(refusals, key=lambda each: each.state != "receiving", default=_Ending("routed"))

    def _follow(self, rule: DicomRule, images: Sequence[_Image]) -> None:
        try:
            version, model = self._gateway.find_model(rule.model)
        except OverreadError as error:  # it may be being trained again
            raise _NotRead("receiving", f"The model of rule {rule.name} cannot read. {error}") from error
        earlier = [each for each in self._earlier if each.name == rule.model.partition("@")[0]]
        inputs = self._volume(rule, images, earlier) if model.modality.series else _pictures(rule, images)
        if new := [each for each in inputs if not _was_read(each, earlier)]:
            self._accept(version, new)

    def _volume(self, rule: DicomRule, images: Sequence[_Image], earlier: Sequence[AnyRow]) -> list[_Input]:
        if self._has_dropped_some:
            if any(each.status == "done" for each in earlier):
                return []
            raise _NotRead("incomplete", "Its first images came too long ago, and are gone. Send all of it again.")
        if not (slices := volumes.slices_of([image.header for image in images])):
            raise _NotRead("rejected", "It is a localiser, or its images have no position. Send a 3D scan.")
        stack = [images[each.index] for each in slices]
        as_it_is = self._vouching is not None and self._vouching.reaches_model(rule.model)
        first, is_trusted = stack[0].header, as_it_is or rule.ignore_counts
        comment = b"" if is_trusted or volumes.is_counted(first) else OPEN_ENDED
        volume = _Input(stack, headers.title(first), _digest(each.name for each in slices), True, comment)
        if outdated := [each.id for each in earlier if each.instances != volume.instances and each.review is None]:
            with self._gateway.record.write() as db:
                self._hold(db)
                supersede(db, outdated)
        if _was_read(volume, earlier):
            return []
        missing = volumes.gaps(slices)
        if not (missing or is_trusted):
            missing = volumes.shortfall([each.header for each in stack], [each.header for each in self._images])
        if not (missing or as_it_is) and self._series.unfinished:
            missing = "Its transfer broke off, so slices may be missing."
        if missing:
            raise _NotRead("incomplete", f"{missing} Send the rest, or all of it again.")
        if sum(image.stored.size for image in stack) > MAX_FILE_BYTES:
            raise _NotRead("rejected", f"It is larger than {MAX_FILE_BYTES // 2**20} MiB. Send it compressed.")
        return [volume]

    def _accept(self, version: Version, inputs: Sequence[_Input]) -> None:
        def link(db: Connection, ids: Sequence[str]) -> None:
            self._hold(db)
            links = [
                {"reading_id": its_id, "instances": each.instances, "content": each.content}
                for its_id, each in zip(ids, inputs, strict=True)
            ]
            db.execute(insert(series_readings).values(series_id=self._series.id), links)

        with ExitStack() as opened:
            cases = []
            for each in inputs:
                file, first = cast(BinaryIO, opened.enter_context(TemporaryFile())), each.images[0].header
                self._write(each, file)
                case = replace(headers.as_case(first), source=each.source, attributes=headers.attributes(first))
                cases.append((case, [UploadFile(file, filename=each.source + (".zip" if each.is_volume else ".dcm"))]))
            files.accept(self._gateway, version, Judging(), cases, also=link)

    def _write(self, given: _Input, file: BinaryIO) -> None:
        contents = (artifacts.fetch(self._gateway.store, image.stored) for image in given.images)
        if given.is_volume:
            with zipfile.ZipFile(file, "w") as archive:
                archive.comment = given.comment
                for number, content in enumerate(contents, 1):
                    archive.writestr(zipfile.ZipInfo(f"{number:05}.dcm"), content)
        else:
            file.writelines(contents)
        file.seek(0)

    def _hold(self, db: Connection) -> None:
        """Lock the series for this transaction, if it is still as it was taken."""
        query = select(series.c.arrivals).where(series.c.id == self._series.id).with_for_update()
        if db.scalar(query) != self._series.arrivals:
            raise _Overtaken


def _in_order(image: _Image) -> tuple[int, str]:
    return headers.whole_number(image.header, "InstanceNumber") or 0, image.stored.name


def _pictures(rule: DicomRule, images: Sequence[_Image]) -> list[_Input]:
    if len(images) > MAX_PICTURES:
        cause = f"Rule {rule.name} takes {len(images)} of its images, and at most {MAX_PICTURES} are read. Narrow it."
        raise _NotRead("rejected", cause)

    def named(header: Dataset) -> str:
        number = f"image {text(header, 'InstanceNumber')}".strip() if len(images) > 1 else ""
        eye = headers.attributes(header).get("eye")
        return ", ".join(filter(None, [headers.title(header), f"{eye} eye" if eye else "", number]))

    return [_Input([each], named(each.header), _digest([each.stored.name]), False) for each in images]


def _was_read(given: _Input, earlier: Sequence[AnyRow]) -> bool:
    """What failed is read again, and so is what was rejected if its bytes have changed."""
    return any(
        each.status != "failed" and (each.status != "rejected" or each.content == given.content)
        for each in earlier
        if each.instances == given.instances
    )
