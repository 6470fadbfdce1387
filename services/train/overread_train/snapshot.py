"""Load a snapshot's cases and their blocks."""

import sys
from collections import defaultdict
from collections.abc import Mapping

from sqlalchemy import select

from overread.arrays import Array
from overread.cases import Case, Row, Value
from overread_runtime.backends import Backends
from overread_runtime.blocks import cached_blocks
from overread_runtime.record.schema import artifacts, cases, snapshots


def load_snapshot(
    backends: Backends, snapshot_id: str, keys: Mapping[str, str]
) -> tuple[list[Case], list[Mapping[str, Array]], list[str]]:
    """The cases that have all the blocks of `keys`, each named by its id; those blocks; and the others' ids."""
    within = snapshots.c.snapshot_id == snapshot_id
    wanted = (cases.c.id, cases.c.measurements, snapshots.c.label, cases.c.patient, cases.c.attributes)
    query = select(*wanted).join(snapshots).where(within).order_by(snapshots.c.position)
    owned = defaultdict(list)
    with backends.record.read() as db:
        rows = db.execute(query, execution_options={"yield_per": 5000})
        found = [
            Case(i, (), _compact(row), sys.intern(label), who, _compact(about)) for i, row, label, who, about in rows
        ]
        if not keys:
            return found, [], []
        query = select(artifacts).join(snapshots, snapshots.c.case_id == artifacts.c.case_id)
        current = artifacts.c.revision == snapshots.c.revision
        for artifact in db.execute(query.where(within, current, artifacts.c.kind == "block")):
            owned[artifact.case_id].append(artifact)
    blocks = {case.source: cached_blocks(backends.store, owned[case.source], keys) for case in found}
    usable = [case for case in found if len(blocks[case.source]) == len(keys)]
    return usable, [blocks[case.source] for case in usable], [i for i, each in blocks.items() if len(each) < len(keys)]


def _compact(values: Mapping[str, Value]) -> Row:
    return Row(tuple(values), tuple(values.values()))
