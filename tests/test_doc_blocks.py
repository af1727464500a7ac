"""The Python and shell blocks of the README and the Markdown pages work as copied."""

import importlib.util
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import matplotlib.pyplot as plt
import nbformat
import pytest

import pynetreg
from book._tools.notebooks import BOOK, extract_code_blocks, list_markdown_pages
from pynetreg import simulate
from pynetreg.datasets.download import read_registry
from tests.support import PUBLISHED_DATA_DIRECTORY, REPOSITORY_ROOT, skip_or_fail

PAGE_PATHS = [REPOSITORY_ROOT / "README.md", *list_markdown_pages()]
PROJECT_METADATA = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]
LOCKED_PACKAGES = {
    package["name"]
    for package in tomllib.loads((REPOSITORY_ROOT / "uv.lock").read_text())["package"]
}
STUBBED_PROGRAMS = ["uv", "pip", "python", "python3", "jupyter", "source", "pynetreg"]


def for_each_page_with(language):
    paths = [page for page in PAGE_PATHS if extract_code_blocks(page, language)]
    return pytest.mark.parametrize("page", paths, ids=lambda page: page.stem)


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYNETREG_DATA", str(PUBLISHED_DATA_DIRECTORY.resolve()))
    yield
    plt.close("all")


def run_python(code, namespace):
    if re.search(r"fetch_|download_all", code):
        if not all((PUBLISHED_DATA_DIRECTORY / name).exists() for name in read_registry()):
            skip_or_fail("needs the downloaded data in the directory PYNETREG_DATA")
        # With every file present, nothing is downloaded.
        shutil.copytree(PUBLISHED_DATA_DIRECTORY, "data", dirs_exist_ok=True)
    exec(code, namespace)


@for_each_page_with("python")
def test_the_python_blocks_run_in_order(page):
    namespace = {}
    for code in extract_code_blocks(page, "python"):
        run_python(code, namespace)


def test_first_analysis_saves_its_results_outside_the_clone():
    notebook_path = BOOK / "start" / "first-analysis.ipynb"
    namespace = {}
    for cell in nbformat.read(notebook_path, 4).cells:
        if cell.cell_type == "code":
            exec(cell.source.replace("plt.show()", ""), namespace)
    assert Path("results/club.pdf").read_bytes().startswith(b"%PDF")
    assert "advice" in Path("results/pay.tex").read_text()
    assert "advice" in Path("results/pay.html").read_text(encoding="utf-8")


def test_first_analysis_reads_the_users_files():
    simulate.erdos_renyi(40, 0.2).edges().to_csv("edges.csv", index=False)
    rows = (f"{i},{20 + i},{'NS'[i % 2]},{30 + i % 7}\n" for i in range(40))
    Path("people.csv").write_text("id,age,region,income\n" + "".join(rows))
    namespace = {"pn": pynetreg}
    for code in extract_code_blocks(BOOK / "start" / "first-analysis.ipynb", "python"):
        exec(code, namespace)
    assert namespace["fit"].nobs == 40
    assert len(Path("communities.csv").read_text().splitlines()) == 41


def parse_commands(script):
    """Return the argv that a shell passes to each program, by stubs that print it."""
    # At its prompt, zsh has no comments: it passes them on as arguments.
    assert not re.search(r"(^|\s)#", script), "zsh does not take comments"
    stubs = "".join(
        f'{name}() {{ printf "%s\\t" {name} "$@"; echo; }}\n' for name in STUBBED_PROGRAMS
    )
    if not (shell := shutil.which("zsh") or shutil.which("bash")):
        skip_or_fail("needs zsh or bash")
    process = subprocess.run(
        [shell, "-ec", stubs + script], capture_output=True, text=True, env={"PATH": ""}
    )
    assert not process.returncode, process.stderr
    return [line.split("\t")[:-1] for line in process.stdout.splitlines()]


def run_module(name, *arguments):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", [name, *arguments])
        try:
            runpy.run_module(name, run_name="__main__")
        except SystemExit as exit_request:
            assert not exit_request.code


def run_command(argv):
    """Run a command. For installers, servers and slow tools, only check that its targets exist."""
    match argv:
        case ["jupyter", "lab", notebook]:
            assert (REPOSITORY_ROOT / notebook).exists()
        case ["uv", "run", "--with", "jupyterlab", *command] | ["uv", "run", *command]:
            run_command(command)
        case ["uv", "sync"]:
            assert PROJECT_METADATA["name"] in LOCKED_PACKAGES
        case ["python3", "-m", "venv", directory]:
            run_module("venv", "--without-pip", directory)
        case ["source", script]:
            assert Path(script).exists() or sys.platform == "win32"
        case ["pip", "install", *packages]:
            local_targets = {
                ".",
                *(f".[{extra}]" for extra in PROJECT_METADATA["optional-dependencies"]),
            }
            assert set(packages) <= local_targets | LOCKED_PACKAGES | {"jupyterlab"}
        case ["pynetreg", *arguments]:
            run_module("pynetreg", *arguments)
        case ["python", "-c", code]:
            run_python(code, {})
        case ["python", "-m", module, *arguments]:
            assert importlib.util.find_spec(module)
        case ["pytest" | "ruff" | "mypy" | "jupyter-book" as tool, *arguments]:
            assert tool in LOCKED_PACKAGES
            assert all(
                (REPOSITORY_ROOT / argument).exists() for argument in arguments if "/" in argument
            )
        case _:
            pytest.fail(f"no check is known for the command {argv}")


@for_each_page_with("sh")
def test_the_shell_blocks_run_in_order(page):
    for script in extract_code_blocks(page, "sh"):
        for argv in parse_commands(script):
            run_command(argv)


@pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: page.stem)
def test_no_block_has_an_untested_language_alias(page):
    assert not extract_code_blocks(page, "py|python3|pycon|bash|zsh|shell|console")


@pytest.mark.parametrize(
    "script", ["uv sync  # first", "pip install pynetreg-typo", "uv run pynetreg dmeo", "pipp ."]
)
def test_invalid_command_fails(script):
    with pytest.raises(AssertionError):
        for argv in parse_commands(script):
            run_command(argv)
