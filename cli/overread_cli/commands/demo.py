import csv
import os
import signal
import socket
import sys
import webbrowser
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from overread import results
from overread.home import home
from overread.plan import Judging
from overread.results import NOTICE
from overread_cli import arguments
from overread_cli.commands.train import train_on
from overread_cli.connection import Connection
from overread_cli.console import first_invitation, way_in
from overread_cli.importing import Imported, Inputs
from overread_cli.output import describe_model, describe_reading, progress, say
from overread_cli.reading import read_paths
from overread_cli.stack.rendezvous import DEFAULT_PORT
from overread_client import Client
from overread_client.schemas import Reading, Training

NAME = "demo-breast"
_LEFT_OUT_EVERY = 57  # 10 of the 569 cases


@click.command()
@click.option("--port", type=arguments.PORT, help=f"[default: {DEFAULT_PORT}, or any free one]")
@click.option("--exit", "then_exit", is_flag=True, help="Stop after the readings.")
def demo(port: int | None, then_exit: bool) -> None:
    """Start the services, train on real breast cytology measurements, and read cases that were left out."""
    say("Training on the Wisconsin Diagnostic Breast Cancer table (Wolberg, Street and Mangasarian).")
    cohort, new, truth = write_tables(home() / "demo")
    expected = ["train-slow"] if then_exit else ["train-slow", "capture"]
    with Connection(expected, _free_port() if port is None else port, local=True) as gateway:
        with progress() as show:
            training = Training(name=NAME, positive="malignant", live=True)
            model = train_on(gateway, training, Inputs("table", [str(cohort)]), Imported(), show)
        say(f"\n{describe_model(model)}\n\nCases that the model has not seen:")
        readings = list(read_paths(gateway, NAME, [str(new)], Judging(), lambda *_: None))
        for reading in readings:
            say(f"  {describe_reading(reading)} | confirmed: {truth[reading.source]}")
        gateway.call(partial(_fill_worklist, readings=readings, truth=truth))
        say(f"{NOTICE}\n\nThe gateway is at {gateway.url} and describes itself at /openapi.json")
        say(f"Try:  overread read {NAME} {new}")
        say(f"      overread report {NAME} --out report.html")
        if then_exit:
            say(f"Without --exit, the console stays open at {gateway.url}/")
        else:
            words, link = way_in(gateway.url, first_invitation())
            say(f"\n{words} {link}\nPress Ctrl-C to stop.")
            if sys.stdout.isatty() and _has_desktop():
                webbrowser.open(link)
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                signal.pause()


def _fill_worklist(client: Client, readings: Sequence[results.Reading], truth: Mapping[str, str]) -> None:
    """So that the console opens on readings that wait, on one with no answer, and on a model with a figure in use."""
    for reading in readings[1:8:2]:
        if isinstance(reading, Reading):
            client.review(reading.id, truth[reading.source], "The label that the data set gives.")
    row = next(client.cases(NAME)).measurements
    client.read(NAME, {**row, "worst area": float(row["worst area"] or 0) * 100}, source="wrong-unit")


def _has_desktop() -> bool:
    """Without one, Python would start a text browser in this terminal."""
    return sys.platform == "darwin" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def _free_port() -> int:
    with suppress(OSError), socket.create_server(("127.0.0.1", DEFAULT_PORT)):
        return DEFAULT_PORT
    return 0


def write_tables(folder: Path) -> tuple[Path, Path, dict[str, str]]:
    """A table to train on, one of other cases without their labels, and those labels."""
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    header = ["id", *data.feature_names]
    rows = [[f"case-{index + 1:03}", *row] for index, row in enumerate(data.data.tolist())]
    labels = data.target_names[data.target].tolist()
    unseen = range(0, len(rows), _LEFT_OUT_EVERY)
    tables = {
        folder / "confirmed.csv": [
            [*header, "label"],
            *([*r, labels[i]] for i, r in enumerate(rows) if i not in unseen),
        ],
        folder / "new.csv": [header, *(rows[index] for index in unseen)],
    }
    folder.mkdir(exist_ok=True)
    for path, table in tables.items():
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(table)
    cohort, new = tables
    return cohort, new, {rows[index][0]: labels[index] for index in unseen}
