"""What all commands do alike."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from overread_cli.files import written
from overread_cli.main import COMMANDS, main
from tests.pages import ROOT


def test_the_help_names_each_command_and_imports_none():
    script = "import sys, overread_cli.main as m; m.main(['--help'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    modules = {path.stem.rstrip("_") for path in (ROOT / "cli/overread_cli/commands").glob("[a-z]*.py")}
    assert modules == set(COMMANDS)
    assert all(f"\n  {name} " in printed for name in COMMANDS)
    assert "overread_cli.commands" not in printed
    assert "pydantic" not in printed


@pytest.mark.parametrize(
    ("typed", "status", "words"),
    [
        ("trian", 2, "Did you mean 'train'?"),
        ("help", 0, "Make a model:"),
        ("help keys create", 0, "--role"),
        ("retention --readings -1", 2, "above 0"),
        ("dicom allow PACS --host ward", 2, "--host: "),
        ("readings --since soon", 2, "such as 90d"),
    ],
)
def test_a_slip_is_answered_in_the_words_that_were_typed(typed, status, words):
    result = CliRunner().invoke(main, typed)
    assert result.exit_code == status
    assert words in result.output


def test_a_file_that_breaks_off_leaves_the_earlier_one(tmp_path):
    def write(content, ends):
        with written(tmp_path / "new/out.csv", private=True) as file:
            file.write(content)
            assert ends

    write(b"whole", ends=True)
    with pytest.raises(AssertionError):
        write(b"half", ends=False)
    [only] = (tmp_path / "new").iterdir()
    assert (only.read_bytes(), only.stat().st_mode & 0o777) == (b"whole", 0o600)


def test_a_list_says_on_stderr_that_it_is_empty_or_cut_short(embedded):
    run = CliRunner(env={"OVERREAD_HOME": str(embedded.path)}).invoke
    for typed in ("readings", "dicom series"):
        result = run(main, f"{typed} --patient nobody --json")
        assert (result.exit_code, result.stdout, result.stderr[:3]) == (0, "", "No ")
    made = embedded.json("keys", "create", "--role", "kiosk", "--model", "a,b")[0]
    assert (made["key"][:4], made["models"]) == ("ovr_", ["a", "b"])
    listed = embedded.run("audit", "list", "--limit", 2, "--json")
    assert (len(listed.stdout.splitlines()), "--limit" in listed.stderr) == (2, True)
