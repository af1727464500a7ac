"""nbval runs each notebook whose requirements ("needs" in its metadata) this machine meets."""

import pytest

from book._tools.notebooks import patch_kernel_environment
from tests.r import session
from tests.support import PUBLISHED_DATA_DIRECTORY, skip_or_fail

collect_ignore = ["_build", "_tools"]


def check_requirement(requirement):
    """Skip the test without "R", "R:package", or the downloaded file of that name."""
    name, *packages = requirement.split(":")
    if name == "R":
        session.require_packages(*packages)
    elif not (PUBLISHED_DATA_DIRECTORY / requirement).exists():
        skip_or_fail(
            f"needs the downloaded file {requirement} in the directory PYNETREG_DATA"
        )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    if item.path.suffix == ".ipynb":
        for requirement in item.parent.nb.metadata.get("needs", []):
            check_requirement(requirement)
    with patch_kernel_environment():
        return (yield)
