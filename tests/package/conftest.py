"""The installed tree that these tests share."""

import pytest
from support import BUILD
from support.package import run


@pytest.fixture(scope="session")
def tree(tmp_path_factory):
    """An install tree that was moved to a path with a space."""
    folder = tmp_path_factory.mktemp("tree")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="session")
def examples(tree):
    return tree / "share" / "doc" / "profattach" / "examples"
