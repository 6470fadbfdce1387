"""Save and print what a capture keeps, in order, each photo with its reading."""

import json
from itertools import count
from pathlib import Path
from typing import Any

import click

from overread.results import NOTICE, Problem, Reading
from overread_capture.frames import pixels_of, png
from overread_capture.sources import Source
from overread_cli.output import describe_reading, say, warn
from overread_client import GatewayError
from overread_runtime.kiosks import as_json
from overread_runtime.stubs import capture_pb2 as pb


class Ledger:
    """With `sent`, a visit's photos are printed once the gateway has answered for them."""

    def __init__(self, out: Path | None, sent: bool, as_json: bool, answers: bool, source: Source) -> None:
        self._out, self._sent, self._as_json, self._answers, self._source = out, sent, as_json, answers, source
        self._names: dict[int, str] = {}
        self._waiting: dict[str, list[dict[str, Any]]] = {}
        self._outcomes: dict[str, dict[str, Any]] = {}
        self._advice: dict[str, int] = {}
        self._last_advice = ""
        self._kept, self._complete, self._read = 0, True, False
        self.visits_ended = 0
        if out:
            out.mkdir(parents=True, exist_ok=True)

    def name(self, frame: int, source: str) -> None:
        self._names[frame if self._source.stills else 0] = source

    def fail(self, cause: str) -> None:
        self._complete = False
        warn(cause)

    def note(self, response: pb.Response) -> None:
        match response.WhichOneof("kind"):
            case "answer":
                self._advise(response.answer)
            case "kept":
                self._keep(response.kept)
            case "ended":
                self.visits_ended += 1
                if response.ended.photos and not self._sent:
                    self._outcomes[response.ended.visit] = {}
            case "delivered":
                self._deliver(response.delivered)
            case "problem":
                raise GatewayError(Problem(**as_json(response.problem)))
        while (visit := next(iter(self._waiting), None)) in self._outcomes:
            outcome = self._outcomes.pop(visit)
            self._print([photo | outcome for photo in self._waiting.pop(visit)])

    def close(self) -> bool:
        """True if nothing was rejected or failed."""
        if not self._kept:
            counts = ", ".join(f"{advice} ({frames})" for advice, frames in self._advice.items())
            warn(f"No photo was kept.{f' The frames got this advice: {counts}.' if counts else ''}")
        if self._read and not self._as_json:
            say(NOTICE)
        return self._complete

    def _source_of(self, frame: int) -> str:
        return self._names[frame if self._source.stills else 0]

    def _advise(self, answer: pb.Answer) -> None:
        advice = pb.Advice.Name(answer.advice).lower().replace("_", " ")
        self._advice[advice] = self._advice.get(advice, 0) + 1
        source = self._source_of(answer.frame)
        if self._answers and self._as_json:
            click.echo(json.dumps({"source": source, "answer": as_json(answer)}))
        elif self._answers:
            say(f"{source}, frame {answer.frame}: {advice}, quality {answer.quality:.2f}")
        elif self._source.stills and answer.advice != pb.GOOD:
            warn(f"{source}: {advice}")
        elif self._source.live and advice != self._last_advice:
            warn(advice)
        self._last_advice = advice

    def _keep(self, kept: pb.Kept) -> None:
        self._kept += 1
        photo = {"frame": kept.frame, "source": self._source_of(kept.frame), "file": self._save(kept), "reading": None}
        self._waiting.setdefault(kept.visit, []).append(
            photo | {"visit": kept.visit, "quality": round(kept.quality, 3)}
        )

    def _save(self, kept: pb.Kept) -> str | None:
        """Only the pixels are written, and never over another photo."""
        if self._out is None:
            return None
        content = png(pixels_of(kept.image)[0])
        paths = (self._out / f"{kept.frame:06}{f'-{n}' if n > 1 else ''}.png" for n in count(1))
        path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
        path.write_bytes(content)
        return str(path)

    def _deliver(self, delivered: pb.Delivered) -> None:
        outcome = as_json(delivered)
        if problem := outcome.get("problem") or outcome.get("reading", {}).get("problem"):
            self.fail(f"Visit {delivered.visit}: {problem['detail']}")
        if delivered.visit in self._waiting:
            self._outcomes[delivered.visit] = outcome
        elif not problem:
            warn(f"Delivered visit {delivered.visit}, which an earlier capture had kept.")

    def _print(self, photos: list[dict[str, Any]]) -> None:
        if self._as_json:
            click.echo("\n".join(map(json.dumps, photos)))
            return
        for photo in photos:
            say(f"{photo['source']}: kept frame {photo['frame']}" + (f" as {photo['file']}" if photo["file"] else ""))
        if (reading := photo["reading"]) and reading["candidates"]:
            self._read = True
            say(f"  {describe_reading(Reading.model_validate(reading))}")
        elif sent := reading or photo.get("case"):
            say(f"  sent as {'reading' if reading else 'case'} {sent['id']}")
