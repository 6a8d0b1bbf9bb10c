"""The manual's examples run, page by page and in order, and its links lead somewhere."""

import ast
import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evots
from tests.commands import SMALL, succeeds, waves, write_recording, write_series

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# An example whose first line is a file's name in a comment is saved under that name.
FILE_NAME = re.compile(r"(?:#|/\*) (\w+\.(?:py|c))\b")
# Installing needs the network, and the measuring scripts need real data and minutes.
NOT_RUN = re.compile(r"python3 -m venv|\. \.venv|pip |pytest |.*\bscripts/|evots run problems/")
COMPILERS = {"gcc": "gcc", "./pump": "gcc", "labels.txt": "gcc", "arm-none": "arm-none-eabi-gcc"}


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    blocks = BLOCK.findall(text_of(page))
    return [(language, code) for language, code in blocks if language in ("python", "sh", "c")]


def run_shell(line):
    if any(word in line and not shutil.which(tool) for word, tool in COMPILERS.items()):
        pytest.skip(f"the examples ran up to one that needs a compiler: {line}")
    if line.startswith("evots ") and not set(line) & set("<>|"):
        return succeeds(*shlex.split(line, comments=True)[1:])  # spares starting Python
    python = shlex.quote(sys.executable)
    names = f'python() {{ command {python} "$@"; }}; evots() {{ python -m evots "$@"; }}'
    command = ["bash", "-o", "pipefail", "-c", f"{names}; {line}"]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    assert "warning" not in done.stderr
    return done.stdout


def write_readers_files():
    """Stand-ins for the files that pages suppose the reader has, and for a download."""
    Path("GunPoint").mkdir()
    for path in ("pump_TRAIN", "GunPoint/GunPoint_TRAIN", "GunPoint/GunPoint_TEST"):
        write_series(Path(f"{path}.tsv"), *waves([1, 2]))
    for path in ("log.csv", "monday.csv"):
        write_recording(Path(path))
    for label, series in zip(("rest", "walk"), waves([1, 2])[0], strict=False):
        Path("trials", label).mkdir(parents=True)
        Path("trials", label, "1-ann.txt").write_text("\n".join(map(str, series)))
    succeeds("fit", "log.csv", "--window", 20, "--step", 10, *SMALL, "-o", "m.json")
    succeeds("export", "m.json", "--to", "c", "-o", "model.h")


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EVOTS_DATA", os.fspath(tmp_path))
    monkeypatch.setenv("EVOTS_ARCHIVE_URL", "file:///no-archive")
    if page.name not in ("README.md", "tutorial.md"):  # these must work from nothing
        write_readers_files()
    namespace, printed = {"__name__": "example"}, ""
    for language, code in examples(page):
        if named := FILE_NAME.match(code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, f"an example in {page.name}", "exec"), namespace)
        elif language == "c":
            Path("example.c").write_text(code, encoding="utf-8")
            run_shell("gcc -std=c99 -Wall -c example.c")
        else:
            commands = re.split(r"\n| && ", code.replace("\\\n", "").strip())
            printed += "".join(run_shell(line) for line in commands if not NOT_RUN.match(line))
    if page.name == "README.md":
        assert dict(BLOCK.findall(text_of(page))[::-1])["text"] in printed
    if page.name == "deap.md":
        (mutation,) = (code for _, code in examples(page) if "def rectify" in code)
        assert len(mutation.splitlines()) <= 15
        assert sum(namespace["tried"]) > sum(namespace["chosen"]) > 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", BLOCK.sub("", text_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_readme_lists_every_page():
    readme = text_of(ROOT / "README.md")
    assert not [page.name for page in PAGES[1:] if f"{page.name})" not in readme]


@pytest.mark.parametrize("name", ["EquationClassifier", "SerialGPClassifier"])
def test_the_reference_has_each_parameter_and_its_default(name):
    sections = re.split(r"^#+ ", text_of(ROOT / "docs" / "reference.md"), flags=re.MULTILINE)
    text = "".join(part for part in sections if part.startswith(("Classifiers\n", f"{name}\n")))
    rows = re.findall(r"^\| `(\w+)` \| `?([^|`]+)`? \|.*\|$", text, re.MULTILINE)
    parameters = inspect.signature(getattr(evots, name)).parameters.values()
    assert {key: ast.literal_eval(value) for key, value in rows} == {
        parameter.name: parameter.default for parameter in parameters
    }
