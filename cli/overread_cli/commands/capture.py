import math
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from overread_cli import arguments
from overread_cli.main import SOME_INPUT_FAILED


def _numbers(count: int) -> Callable[[click.Context, click.Parameter, str | None], list[float] | None]:
    def parse(context: click.Context, parameter: click.Parameter, text: str | None) -> list[float] | None:
        if text is None:
            return None
        with suppress(ValueError):
            numbers = [float(item) for item in text.split(",")]
            if len(numbers) == count and all(0 <= number < 1e6 for number in numbers):
                return numbers
        raise click.BadParameter(f"Give {count} numbers of pixels, with commas between them.")

    return parse


@click.command()
@click.argument("source")
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), metavar="DIR", help="Save kept photos here.")
@click.option("--model", default="", metavar="NAME", help="Read each visit's photos with this model.")
@click.option("--cohort", default="", metavar="NAME", help="Add each visit to this cohort, under --label.")
@click.option("--label", default="", help="The confirmed class.")
@click.option("--patient", default="", metavar="ID", help="Whose visit it is. Only the first person is captured.")
@click.option("--consent", is_flag=True, help="Record that the patient has consented.")
@click.option("--photos", type=click.IntRange(1, 10), default=1, show_default=True, help="How many to keep of a visit.")
@click.option("--force", is_flag=True, help="Keep the first frame with a face, whatever the advice.")
@click.option("--face", metavar="X,Y", callback=_numbers(2), help="Of several faces, take the one at this pixel.")
@click.option("--eyes", metavar="X,Y,X,Y", callback=_numbers(4), help="Keep the first frame, with its eyes here.")
@click.option("--wait", "wait_s", type=click.FloatRange(1), default=math.inf, help="Seconds to wait for a lost camera.")
@click.option("--service", metavar="HOST:PORT", help="Let this capture service judge, with OVERREAD_API_KEY.")
@click.option("--answers", is_flag=True, help="Also print each frame's box and advice.")
@arguments.as_json
def capture(**asked: Any) -> None:
    """Keep the best frontal photo of each person in SOURCE.

    SOURCE is a camera's number, an RTSP or MJPEG address, a video, an image, or a folder whose images are each
    judged on their own. A camera is watched until Ctrl-C.
    """
    from overread_cli.capturing import Asked, run

    sys.exit(0 if run(Asked(**asked)) else SOME_INPUT_FAILED)
