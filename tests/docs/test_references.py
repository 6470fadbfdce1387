"""The manual names only pages, headings, commands and options that exist, and leaves none out."""

import re
import shlex
from urllib.parse import unquote

import click
import pytest

from overread_cli.main import main
from tests.pages import ROOT

PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def links(page):
    """Each one within the repository, as a path and an anchor."""
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page)):
        path, _, anchor = unquote(link).partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def subcommands(command):
    context = click.Context(command)
    names = command.list_commands(context) if isinstance(command, click.Group) else []
    return {name: command.get_command(context, name) for name in names}


@each_page
def test_each_link_leads_somewhere(page):
    broken = [(path, to) for path, to in links(page) if not path.exists() or (to and to not in anchors(path))]
    assert broken == []


def test_each_page_and_picture_is_linked_to():
    linked = {path for page in PAGES for path, _ in links(page) if path != page}
    assert {*(ROOT / "docs").glob("*.md"), *(ROOT / "docs/pictures").glob("*g")} - linked == set()


@each_page
def test_each_example_has_a_real_command_with_real_options(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S)).replace("\\\n", "")
    examples = re.findall(r"(?:^|\$\(|&& |run |until |-- |gateway )overread ((?:'[^'\n]*'|[^|)&;#\n])+)", blocks, re.M)
    for example in [*examples, *re.findall(r"`overread ([a-z][^`]*)`", prose(page))]:
        command, words = main, shlex.split(example)
        while words and (below := subcommands(command)) and re.match("[a-z]", words[0]):
            assert words[0] in below, example
            command = below[words.pop(0)]
        options = {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options, example


def test_the_page_of_commands_has_them_all():
    rows = re.findall(r"^\| (`.*?) \|", prose(ROOT / "docs/commands.md"), re.M)
    for name, command in subcommands(main).items():
        wanted = {name, *subcommands(command)}
        assert any(wanted <= set(re.findall(r"[\w-]+", row)) for row in rows), wanted
