"""The book's pages, and the environment in which pytest and the refresh run its notebooks."""

import os
import re
from pathlib import Path
from unittest.mock import patch

import nbformat

from tests.support import PUBLISHED_DATA_DIRECTORY

BOOK = Path(__file__).parents[1]


def list_notebooks():
    """Return the paths of the book's notebooks."""
    return sorted(BOOK.glob("[!_.]*/*.ipynb"))


def list_markdown_pages():
    """Return the paths of the book's Markdown pages."""
    return sorted([*BOOK.glob("*.md"), *BOOK.glob("[!_.]*/*.md")])


def list_page_names():
    """Return the name of every page, as in the table of contents."""
    paths = list_notebooks() + list_markdown_pages()
    return sorted(
        path.relative_to(BOOK).with_suffix("").as_posix() for path in paths
    )


def extract_code_blocks(page, language):
    """Return the fenced blocks of a page's text whose language matches the regex."""
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        text = "\n".join(cell.source for cell in nbformat.reads(text, 4).cells)
    return re.findall(rf"^```(?:{language})\n(.*?)^```", text, re.S | re.M)


def patch_kernel_environment():
    """Return a context in which a new kernel gives the same outputs on any machine."""
    return patch.dict(
        os.environ,
        PYNETREG_DATA=str(PUBLISHED_DATA_DIRECTORY.resolve()),
        RPY2_CFFI_MODE="ABI",
        PYTHONSTARTUP=str(Path(__file__).with_name("startup.py")),
        MPLBACKEND="module://matplotlib_inline.backend_inline",
        TQDM_DISABLE="1",  # whether a bar appears depends on the machine's speed
    )
