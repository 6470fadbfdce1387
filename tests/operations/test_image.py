"""The Dockerfile, as far as it goes without a Docker engine."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from tests.operations.definitions import ROOT, dockerfile, output, pairs
from tests.stacks import BIN


def build(folder, **overrides):
    """Follows the first stage with `folder` as the root, and gives the environment that it makes."""
    env = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    env["PATH"] = os.pathsep.join([str(Path(sys.base_prefix) / "bin"), "/usr/bin", "/bin"])
    allowed = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    for instruction, arguments in dockerfile()[0]:
        if instruction == "ENV":
            env |= pairs(shlex.split(arguments)) | overrides
        elif instruction == "WORKDIR":
            (work := folder / arguments.lstrip("/")).mkdir(parents=True)
        elif instruction == "COPY":
            *sources, target = arguments.split()
            for source in sources:
                assert source in allowed
                (shutil.copytree if (ROOT / source).is_dir() else shutil.copy)(ROOT / source, work / target)
        else:
            assert instruction == "RUN"
            output("sh", "-c", arguments.replace("/opt/", f"{folder}/opt/"), cwd=work, env=env)
    return folder / "opt/overread"


def test_hadolint_finds_nothing_and_the_user_is_not_root():
    output(BIN / "hadolint", "--failure-threshold=style", ROOT / "Dockerfile")
    assert dict(dockerfile()[-1])["USER"] == "10001:10001"


def test_the_install_steps_give_the_locked_versions_and_no_development_tool(tmp_path):
    made = build(tmp_path, UV_COMPILE_BYTECODE="0", UV_NO_CACHE="0")  # both for speed alone
    installed = set(output(BIN / "uv", "pip", "freeze", "--quiet", "--python", made).splitlines())
    locked = set(re.findall(r"(?m)^\w\S+==\S+", (ROOT / "requirements.lock").read_text()))
    assert [each.split()[0] for each in installed - locked] == ["overread"]
    assert not {each.partition("==")[0] for each in installed} & {"pip", "uv", "pytest", "mypy", "pandas", "playwright"}
    output(BIN / "uv", "pip", "check", "--python", made)
    shutil.rmtree(tmp_path / "src")
    assert "upgrade" in output(made / "bin/overread", "--help", cwd=tmp_path)
    shutil.rmtree(made)
