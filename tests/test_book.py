"""Checks of the book that nbval omits, such as unexecuted cells and skip markers."""

import importlib
import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import nbformat
import pytest

from book._tools.chapter_index import OPTIONS_BY_CHAPTER, TOPICS_BY_CHAPTER
from book._tools.notebooks import (
    BOOK,
    extract_code_blocks,
    list_markdown_pages,
    list_notebooks,
    list_page_names,
)
from tests.support import REPOSITORY_ROOT

PAGE_PATHS = list_notebooks() + list_markdown_pages()
PROJECT_METADATA = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text())["project"]
for_each_notebook = pytest.mark.parametrize("path", list_notebooks(), ids=lambda path: path.stem)
for_each_page = pytest.mark.parametrize("path", PAGE_PATHS, ids=lambda path: path.stem)


def read_code_cells(path):
    cells = nbformat.read(path, 4).cells if path.suffix == ".ipynb" else []
    return [cell for cell in cells if cell.cell_type == "code"]


@pytest.fixture(scope="module")
def installed_modules():
    """The top-level modules that `pip install .` is guaranteed to provide."""
    dependencies = {re.match(r"[\w-]+", line)[0] for line in PROJECT_METADATA["dependencies"]}
    third_party = {
        module
        for module, distributions in packages_distributions().items()
        if dependencies.intersection(distributions)
    }
    return {"pynetreg", *third_party, *sys.stdlib_module_names}


def find_extra_requirements(path, installed_modules):
    """Return the Python and R packages that a notebook needs beyond `pip install .`."""
    code = "\n".join(cell.source for cell in read_code_cells(path))
    modules = set(re.findall(r"^(?:import|from|%load_ext) (\w+)", code, re.M))
    requirements = nbformat.read(path, 4).metadata.get("needs", [])
    r_packages = {name.removeprefix("R:") for name in requirements if name.startswith("R:")}
    return (modules - installed_modules) | r_packages


@for_each_notebook
def test_every_cell_is_run_and_compared(path):
    cells = read_code_cells(path)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    for cell in cells:
        markers = cell.source + str(cell.metadata)
        assert not re.search(r"nbval.(skip|ignore)|validate.ignore", markers, re.IGNORECASE)
        outputs = json.dumps(cell.outputs)
        assert not re.search(r'[ "\'](/tmp|/home|/Users)/|site-packages| at 0x', outputs)
        assert str(BOOK.parent) not in outputs


@for_each_notebook
def test_first_cell_names_extra_requirements(path, installed_modules):
    introduction = nbformat.read(path, 4).cells[0].source
    sentences = " ".join(re.findall(r"\bneeds?\b[^.]*", introduction))
    requirements = find_extra_requirements(path, installed_modules)
    assert not [name for name in requirements if name not in sentences]


def test_first_analysis_has_no_extra_requirements(installed_modules):
    path = BOOK / "start" / "first-analysis.ipynb"
    assert not find_extra_requirements(path, installed_modules)
    assert "datasets" not in path.read_text(encoding="utf-8")


@for_each_page
def test_every_image_has_alt_text(path):
    text = path.read_text(encoding="utf-8")
    alt_texts = re.findall(r"!\[(.*?)\]\(", text, re.S)
    for options in re.findall(r"```\{(?:image|figure)\}(.*?)```", text, re.S):
        alt_texts.append("".join(re.findall(r":alt:(.*)", options)))
    for cell in read_code_cells(path):
        image_count = sum("image/png" in output.get("data", {}) for output in cell.outputs)
        assert image_count <= 1, "a cell has one alt text, so it may draw one image"
        if image_count:
            alt_texts.append(cell.metadata.get("mystnb", {}).get("image", {}).get("alt", ""))
    assert not [alt_text for alt_text in alt_texts if len(alt_text.split()) < 6]


@for_each_page
def test_code_fits_80_columns(path):
    """ruff checks neither R code nor fenced blocks in Markdown."""
    code = [cell.source for cell in read_code_cells(path)]
    code += extract_code_blocks(path, "python|r|sh")
    assert not [line for line in "\n".join(code).splitlines() if len(line) > 80]


@for_each_page
def test_links_to_the_regression_paper_have_its_version(path):
    assert not re.search(r"arxiv.org/abs/2312.06204(?!v1)", path.read_text(encoding="utf-8"))


def test_every_page_is_in_the_table_of_contents():
    listed_pages = re.findall(r"(?:file|root): (\S+)", (BOOK / "_toc.yml").read_text())
    assert sorted(listed_pages) == list_page_names()


def test_bibliography_equals_the_cited_keys():
    text = "".join(path.read_text(encoding="utf-8") for path in PAGE_PATHS)
    text = re.sub(r"`` .*? ``", "", text)  # literal examples of the syntax
    cited_keys = set(",".join(re.findall(r"\{cite:[pt]\}`([\w,]+)`", text)).split(","))
    bibliography = (BOOK / "references.bib").read_text(encoding="utf-8")
    assert cited_keys == set(re.findall(r"^@\w+\{(\w+),", bibliography, re.M))


@pytest.mark.parametrize(
    ("chapter", "terms"), [*OPTIONS_BY_CHAPTER.items(), *TOPICS_BY_CHAPTER.items()]
)
def test_indexed_terms_occur_in_their_chapter(chapter, terms):
    (path,) = BOOK.glob(f"{chapter}.*")
    text = path.read_text(encoding="utf-8").lower()
    assert not [term for term in terms if term.lower() not in text]


@pytest.mark.parametrize("module", ["", ".plot", ".simulate", ".datasets"])
def test_every_public_name_is_in_the_reference(module):
    module_name = "pynetreg" + module
    texts = [path.read_text(encoding="utf-8") for path in BOOK.glob("api/*.md")]
    module_text = "".join(text for text in texts if f"currentmodule:: {module_name}\n" in text)
    documented_names = set(re.findall(r"\.\. auto\w+:: (\w+)", module_text))
    public_names = set(importlib.import_module(module_name).__all__)
    assert public_names - {"plot", "simulate", "datasets"} == documented_names
