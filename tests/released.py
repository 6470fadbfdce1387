"""The home folders that earlier releases wrote, in `services/stored`, each with its API's answers."""

import json
import zipfile
from pathlib import Path

import pytest


def unpack(revision, folder):
    with zipfile.ZipFile(Path(__file__).parent / "services" / "stored" / f"revision{revision}.zip") as archive:
        archive.extractall(folder)
    return json.loads((folder / "answers.json").read_text())


def within(old, new):
    """`new` without the fields that `old` did not have yet."""
    if isinstance(old, dict):
        return {name: within(value, new[name]) for name, value in old.items()}
    if isinstance(old, float) and new == pytest.approx(old, rel=1e-12):  # evidence is worked out anew
        return old
    return [within(*pair) for pair in zip(old, new, strict=True)] if isinstance(old, list) else new


def differences(stack, answers):
    return [path for path, old in answers.items() if within(old, stack.http("GET", f"/v1/{path}").json()) != old]
