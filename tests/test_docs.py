"""The `python` and `bash` blocks of the README and the manual run, a page's blocks in order, and its links hold.

A `shell` block needs a server, a corpus or hours, so it is not run. Its commands must still parse.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from itertools import dropwhile, takewhile
from pathlib import Path

import pytest
from typer.main import get_command

from clinspan.cli import app
from clinspan.model.recipe import load_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|bash)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHELL_BLOCK = re.compile(r"^ *```shell\n(.*?)^ *```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {"__name__": "snippet"}
    for language, code in BLOCK.findall(page.read_text()):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        else:
            result = subprocess.run(["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True)
            assert result.returncode == 0, f"{code}\n{result.stderr}"


def check_command(words):
    """Raises if the line names a command, flag, recipe, script or target that there is not."""
    words = list(takewhile(lambda word: word not in ("|", ">", ">>", "<", "&", "&&", ";"), words))
    words = list(dropwhile(lambda word: "=" in word, words))
    if not words:
        return
    if words[0] == "make":
        assert f"\n{words[1]}:" in (ROOT / "Makefile").read_text()
    for word in words:
        if re.fullmatch(r"(benchmarks|experiments|scripts|recipes)/[\w/-]+\.(py|sh|toml)", word):
            assert (ROOT / word).is_file()
    if "-m clinspan" in " ".join(words):
        words = words[words.index("clinspan") :]
    if words[0] != "clinspan":
        return
    command, arguments = get_command(app), words[1:]
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    given = command.make_context(command.name, arguments).params
    if given.get("recipe_name") and not given["recipe_name"].endswith(".toml") and given["recipe_name"].islower():
        load_recipe(given["recipe_name"], given["overrides"] or ())


@pytest.mark.parametrize("page", [page for page in PAGES if "```shell" in page.read_text()], ids=lambda page: page.name)
def test_shell_blocks_parse(page):
    for code in SHELL_BLOCK.findall(page.read_text()):
        subprocess.run(["bash", "-n", "-c", code], check=True)
        for line in re.sub(r"\$\(.*?\)", "X", code).replace("\\\n", " ").splitlines():
            check_command(shlex.split(line, comments=True))


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("clinspan tag notes.csv --resumed", "--resumed"),
        ("torchrun -m clinspan pretrain flare notes/", "flare"),
        ("clinspan train near/n-crf --train a -o b --set epoch=1", "epoch"),
    ],
)
def test_a_wrong_command_is_caught(line, fault):
    with pytest.raises(Exception, match=fault):
        check_command(line.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
