"""The manual's examples run, and its links lead somewhere."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import skimage.data
from helpers import EXAMPLES, ROOT
from PIL import Image

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.M | re.S))


def commands_of(page):
    """Each command after a prompt, and what it prints."""
    text = "".join(re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S))
    return [each.split("\n", 1) for each in re.split(r"^\$ ", text, flags=re.M)[1:]]


def run(*words, cwd):
    command = [sys.executable, *words]
    ran = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.mark.parametrize("page", [*filter(python_of, PAGES)], ids=lambda page: page.name)
def test_the_python_of_a_page_runs_as_one_program(page, tmp_path):
    (tmp_path / "page.py").write_text(python_of(page))
    (tmp_path / "examples").symlink_to(EXAMPLES)
    run("page.py", cwd=tmp_path)


@pytest.mark.parametrize("page", [*filter(commands_of, PAGES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_print_what_it_shows(page, tmp_path):
    Image.fromarray(skimage.data.astronaut()).resize((640, 480)).save(tmp_path / "photo.png")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "LC_ALL": "C.UTF-8"}
    for command, shown in commands_of(page):
        ran = subprocess.run(
            command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, check=False
        )
        matches = doctest.OutputChecker().check_output(shown, ran.stdout, doctest.ELLIPSIS)
        assert matches and ran.returncode == ("FAIL" in shown), command + ran.stdout + ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_demo(tmp_path):
    assert "cycles on verilator" in run(EXAMPLES / "countred.py", cwd=tmp_path)


def test_the_example_tests_pass_under_a_users_pytest(tmp_path):
    output = run(
        "-m",
        "pytest",
        "-q",
        "-c",
        "/dev/null",
        "-p",
        "no:cacheprovider",
        EXAMPLES / "test_gain.py",
        cwd=tmp_path,
    )
    assert "6 passed" in output
