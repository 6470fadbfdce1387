"""Run the commands on a page of the docs, as its reader would.

The page's `sh` blocks run in order in one shell, and any command that fails is an error. A block that follows the line
`<!-- not run -->` is left out. A `text` block right after a `sh` block is what that prints: its lines must be among the
printed ones, in order, and `…` stands for any text.
"""

import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.stacks import BIN

ROOT = Path(__file__).parents[1]

_BLOCK = re.compile(r"^(<!-- not run -->\n+)?```sh\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
_NEXT = "--- the next block ---"


def run_page(page, home, folder, swap=None, seconds=180, without=None):
    """Run `page` in `folder`, with the settings of `home`, and give what each block printed.

    `swap` replaces texts first, such as a port that may be taken. Lines in which the pattern `without` is found are
    left out, such as those that need a camera. What the page leaves running is ended.
    """
    text = (ROOT / page).read_text()
    for old, new in (swap or {}).items():
        assert old in text, old
        text = text.replace(old, str(new))
    if without:
        text = "".join(line for line in text.splitlines(True) if not re.search(without, line))
    blocks = [(commands, shown) for skipped, commands, shown in _BLOCK.findall(text) if not skipped]
    assert blocks, f"{page} has no commands"
    script = "".join(f"{commands}echo '{_NEXT}'\n" for commands, _ in blocks)
    env = {**home.env, "PATH": f"{BIN}:{os.defpath}", "no_proxy": "127.0.0.1,localhost"}
    out, err = folder / "page.out", folder / "page.err"  # a pipe would stay open for as long as a background job
    with out.open("w") as stdout, err.open("w") as stderr:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, start_new_session=True,
        )  # fmt: skip
    try:
        status = shell.wait(seconds)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)
        shell.wait()
    printed = out.read_text().split(f"{_NEXT}\n")
    assert status == 0, f"This failed:\n{blocks[len(printed) - 1][0]}\n{printed[-1]}\n{err.read_text()[-3000:]}"
    for (commands, shown), output in zip(blocks, printed, strict=False):
        rest = iter(output.splitlines())
        for line in shown.splitlines():
            pattern = ".*".join(map(re.escape, line.strip().split("…")))
            assert any(re.fullmatch(pattern, each.strip()) for each in rest), f"{commands}printed\n{output}\nnot {line}"
    return printed[:-1]
