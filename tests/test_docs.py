"""The manual's examples run in order and print what it shows, and its links lead somewhere."""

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
from tests.commands import evots as run_evots

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# An example whose first line is a file's name in a comment is saved under that name.
FILE_NAME = re.compile(r"(?:#|/\*) (\w+\.(?:py|c))\b")
# Installing needs the network, and the measuring scripts need real data and minutes.
NOT_RUN = re.compile(r"python3 -m venv|\. \.venv|pip |pytest |.*\bscripts/|evots run problems/")
OPTIONAL_PROGRAMS = ("gcc", "arm-none-eabi-gcc", "qemu-system-arm")
# These pages work from an empty folder, and each of their text blocks is printed output.
WALKTHROUGHS = ("README.md", "tutorial.md")
# Another CPU or library may lead a search to other equations, which also cost something else.
EQUATION = re.compile(r"^  [a-z]\d+(\[[nm]\] =| ) .*\n|^  rate = .*\n", re.MULTILINE)
COST = re.compile(r"[\d,.]+(?= B of | instructions)|^[ \t\da-f]+(?=main\.o$)", re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(page):
    languages = ("python", "sh", "c", *["text"] * (page.name in WALKTHROUGHS))
    return [block for block in BLOCK.findall(text_of(page)) if block[0] in languages]


def run_shell(line):
    if (program := line.split()[0]) in OPTIONAL_PROGRAMS and not shutil.which(program):
        pytest.skip(f"the examples ran up to one that needs {program}")
    if line.startswith("evots ") and not set(line) & set("<>|"):
        status, out, err = run_evots(*shlex.split(line, comments=True)[1:])  # spares a start
        assert status == 0, err
        return err + out
    python = shlex.quote(sys.executable)
    names = f'python() {{ command {python} "$@"; }}; evots() {{ python -m evots "$@"; }}'
    command = ["bash", "-o", "pipefail", "-c", f"{names}; {line}"]
    done = subprocess.run(command, capture_output=True, text=True, input="", timeout=600)
    assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
    assert "warning" not in done.stderr
    return done.stdout


def check_output(shown, printed):
    """Each run of lines is printed, in order. `...` stands for any lines between two runs."""
    rest = "\n" + COST.sub("#", EQUATION.sub("", printed))
    for part in COST.sub("#", EQUATION.sub("", shown)).split("...\n"):
        assert f"\n{part}" in rest, f"The page shows\n{part}\nbut this was printed:\n{printed}"
        rest = "\n" + rest.partition(part)[2]
    if features := re.findall(r"^  f\d+ .*", shown, re.MULTILINE):
        found = re.findall(r"^  f\d+ .*", printed, re.MULTILINE)
        assert len(found) <= 2 * len(features)
        assert causes(features) <= causes(found)


def causes(features):
    """Which of the tutorial's channels speaks for which fault."""
    pairs = [("current", '"blocked"'), ("vibration", '"worn"')]
    return {pair for pair in pairs for line in features if all(word in line for word in pair)}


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
    if page.name not in WALKTHROUGHS:
        write_readers_files()
    namespace, printed = {"__name__": "example"}, ""
    for language, code in examples(page):
        if named := FILE_NAME.match(code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "text":
            check_output(code, printed)
            printed = ""
        elif language == "python":
            exec(compile(code, f"an example in {page.name}", "exec"), namespace)
        elif language == "c":
            Path("example.c").write_text(code, encoding="utf-8")
            run_shell("gcc -std=c99 -Wall -c example.c")
        else:
            commands = re.split(r"\n| && ", code.replace("\\\n", "").strip())
            printed += "".join(run_shell(line) for line in commands if not NOT_RUN.match(line))
    if page.name == "tutorial.md":
        flash, data, ram = map(int, run_shell("arm-none-eabi-size main.o").split()[6:9])
        assert flash + data <= 2000 and data + ram <= 300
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
