"""Measuring, training and reading, as the user of each interface does them.

Each method prepares what is not to be timed, and returns the work. Through the services a training begins with an
import, so their `train` also gives the time of that.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from pathlib import Path
from subprocess import PIPE
from tempfile import mkdtemp

import psutil
from playwright.sync_api import sync_playwright

from benchmarks.usage import family
from benchmarks.workloads import Workload
from overread_cli.stack.processes import ONE_THREAD
from overread_client.schemas import Membership
from tests.console.driving import Console
from tests.people import signed_in
from tests.stacks import Stack

Work = Callable[[], object]

MODEL = "usual"  # trained on the usual cohort before any timing. It makes all the readings.

_INTERPRETER = """
import sys, overread
from pathlib import Path
from overread.tables.rows import rows_to_read
for line in sys.stdin:
    exec(line)
    print("done", flush=True)
"""
_UNTIL_SHOWN = """text => new Promise((resolve) => {
    const look = () => document.body.textContent.includes(text) && resolve();
    new MutationObserver(look).observe(document.body, {childList: true, subtree: true});
    look();
})"""


class Interface(ExitStack):
    def __init__(self, stack: Stack, usual: Workload) -> None:
        super().__init__()
        self.stack, self.usual = stack, usual
        self._others = set(psutil.Process().children())

    def own_processes(self) -> list[psutil.Process]:
        started = set(psutil.Process().children()) - self._others
        return [each for root in started for each in (root, *root.children(recursive=True))]

    def processes(self, work: str) -> list[psutil.Process]:
        """Those whose memory counts."""
        return [*self.own_processes(), *family(self.stack)]


class Library(Interface):
    """A process of its own, which has imported what it needs, and uses one core."""

    @cached_property
    def _python(self) -> subprocess.Popen:
        command, env = [sys.executable, "-c", _INTERPRETER], self.stack.env | ONE_THREAD
        return self.enter_context(subprocess.Popen(command, stdin=PIPE, stdout=PIPE, env=env, text=True))

    def _run(self, line: str) -> None:
        print(line, file=self._python.stdin, flush=True)
        assert self._python.stdout.readline() == "done\n"

    def processes(self, work: str) -> list[psutil.Process]:
        return self.own_processes()

    def _measuring(self, load: Workload, files: list[Path]) -> str:
        call = "list(rows_to_read(overread.File.at(f), None))" if load.is_table else "overread.measure(modality, f)"
        return f"modality = {load.modality!r}; all({call} for f in {[*map(str, files)]})"

    def measure(self, load: Workload) -> Work:
        self._run(self._measuring(load, [self.usual.unseen]))
        return lambda: self._run(self._measuring(load, _files(load)))

    def train(self, load: Workload, name: str) -> Work:
        self._run(f"overread.train({load.modality!r}, {str(self.usual.cohort)!r})")
        return lambda: self._run(f"overread.train({load.modality!r}, {str(load.cohort)!r})")

    def read(self, load: Workload) -> Work:
        with self.stack.client() as client:
            (weights := self.stack.path / "usual.model").write_bytes(client.artifact(client.model(MODEL).weights))
        self._run(f"model = overread.load({str(weights)!r})")
        return lambda: self._run(f"assert model.read({str(load.unseen)!r})[0].status == 'done'")


class CommandLine(Interface):
    """Its times include starting Python."""

    def processes(self, work: str) -> list[psutil.Process]:
        return self.own_processes() if work == "measure" else super().processes(work)

    def measure(self, load: Workload) -> Work:
        return lambda: self.stack.run("measure", load.modality, load.cohort, "--out", mkdtemp(dir=self.stack.path))

    def train(self, load: Workload, name: str) -> Work:
        return lambda: self.stack.run("train", load.modality, load.cohort, "--name", name)

    def read(self, load: Workload) -> Work:
        return lambda: self.stack.run("read", MODEL, load.unseen, "--json")


class Api(Interface):
    """The Python client, on one open connection."""

    @cached_property
    def _client(self):
        return self.enter_context(self.stack.client())

    def train(self, load: Workload, name: str) -> Work:
        client = self._client

        def work() -> None:
            client.create_cohort(name, load.modality)
            if load.is_table:
                client.add_tables(name, load.cohort)
            else:
                cases = ((Membership(label=file.parent.name), [file]) for file in _files(load))
                while some := list(islice(cases, 1 if load.modality == "brain" else 20)):
                    client.add_cases(name, some)
            client.train(name)

        return work

    def read(self, load: Workload) -> Work:
        def work() -> None:
            readings = client.read_table(MODEL, load.unseen) if load.is_table else [client.read(MODEL, load.unseen)]
            assert "done" in {reading.status for reading in readings}

        client = self._client
        return work


class Browser(Interface):
    """Chromium, from the last thing that a person does until the result is on the page."""

    @cached_property
    def _console(self) -> Console:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        chromium = self.enter_context(sync_playwright()).chromium
        browser = self.enter_context(
            chromium.launch(executable_path=program, args=["--no-proxy-server", "--disable-gpu"])
        )
        with signed_in(self.stack, "admin") as client:
            cookies = [{"name": name, "value": value, "url": self.stack.url} for name, value in client.cookies.items()]
        page = browser.new_page()
        page.context.add_cookies(cookies)
        return Console(page, self.stack)

    def _pressing(self, name: str, awaited: str) -> Work:
        button = self._console.control(name).last.element_handle()
        return lambda: (button.evaluate("button => button.click()"), self._console.page.evaluate(_UNTIL_SHOWN, awaited))

    def train(self, load: Workload, name: str) -> Work:
        console = self._console
        console.open("/cohorts")
        console.choose(load.cohort)
        console.field("Name of the cohort").fill(name)
        if not load.is_table:
            console.sort_as(load.modality)
        return self._pressing("Import and train", "Verdict")

    def read(self, load: Workload) -> Work:
        console = self._console
        if console.page.url != "about:blank":
            console.settled()  # the last reading's evidence
        console.open(f"/new?model={MODEL}")
        if not load.is_table:
            console.choose(load.unseen)
            console.sees(load.unseen.name)
            return self._pressing("Read", "Confirmed finding")
        console.click("Upload a table")
        with console.page.expect_file_chooser() as chooser:
            console.click("Choose files")
        awaited = "Confirmed finding" if load.cases == self.usual.cases else "Confirm or correct"
        return lambda: (chooser.value.set_files(load.unseen), console.page.evaluate(_UNTIL_SHOWN, awaited))


INTERFACES = {"library": Library, "command": CommandLine, "api": Api, "console": Browser}


def _files(load: Workload) -> list[Path]:
    return [load.cohort] if load.is_table else sorted(load.cohort.glob("*/*"))
