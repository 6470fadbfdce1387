"""Annotations are a case's companion files: which picture each belongs to, and what settling them gives."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from overread.cases import File
from overread.errors import Rejected


def with_their_companions(files: Sequence[File], endings: tuple[str, ...]) -> list[tuple[File, list[File]]]:
    """Each picture with its companions. One belongs to the picture of its name, or to the only picture."""
    pictures: list[tuple[File, list[File]]] = [(file, []) for file in files if not file.name.endswith(endings)]
    for file in files:
        if ending := next((ending for ending in endings if file.name.endswith(ending)), None):
            stem = PurePosixPath(file.name.removesuffix(ending))
            names = [PurePosixPath(picture.name.rpartition(".")[0]) for picture, _ in pictures]
            places = [place for place, name in enumerate(names) if name == stem or len(names) == 1]
            places = places or [place for place, name in enumerate(names) if name.name == stem.name]
            if len(places) != 1:
                cause = f"it is not clear which picture it belongs to. Give a.jpg together with a{ending}."
                raise Rejected(file.name, "stray-annotations", cause)
            pictures[places[0]][1].append(file)
    return pictures
