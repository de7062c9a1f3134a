"""Builds from a git URL: a plain clone, and FetchContent."""

import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, ROOT
from support.package import CONSUMER, check_consumer, check_records, run, start_plain

CLONE = "my clone"


@pytest.fixture(scope="module")
def url(need, tmp_path_factory):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path_factory.mktemp("origin") / "profattach.git"
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid",
           f"--git-dir={folder}", f"--work-tree={ROOT}"]
    run("git", "init", "--bare", "--initial-branch=main", folder)
    run(*git, "add", "--all")
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Everything")
    return folder.as_uri()


@pytest.fixture
def cmake(need, tmp_path):
    """Both builds have the same layout and flags, so the second takes the first one's objects."""
    env = {"CMAKE_C_COMPILER_LAUNCHER": need("ccache"), "CMAKE_GENERATOR": "Ninja",
           "CCACHE_DIR": BUILD / "tests" / "package" / "ccache", "CCACHE_BASEDIR": tmp_path,
           "CCACHE_NOHASHDIR": 1, "CCACHE_MAXSIZE": "200M"}
    return lambda *arguments: run("cmake", *arguments, env=env)


def test_a_clone_installs_and_records_a_running_process_once_it_is_gone(spawn, url, cmake):
    run("git", "clone", url, CLONE)
    cmake("-S", CLONE, "-B", "build", "-DCMAKE_BUILD_TYPE=Debug")
    cmake("--build", "build")
    cmake("--install", "build", "--prefix", Path("prefix").resolve())
    shutil.rmtree(CLONE)
    shutil.rmtree("build")
    check_records("prefix/bin/profattach", start_plain(spawn))


def test_fetch_content_gives_the_same_targets_and_forces_nothing_on_the_parent(spawn, url, cmake):
    build = Path("build").resolve()
    cmake("-S", CONSUMER, "-B", build, f"-DGIT_URL={url}", f"-DCLONE={Path(CLONE).resolve()}",
          f"-DEXAMPLES={ROOT / 'examples'}")
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    assert not {"CPackConfig.cmake", "compile_commands.json", "CTestTestfile.cmake"} & {
        path.name for path in build.rglob("*")}
    compiles = [line for line in run("ninja", "-C", build, "-t", "commands", "own").splitlines()
                if re.search(r" -o CMakeFiles/\S+\.o ", line)]
    assert len(compiles) == 4
    assert re.findall(r" -(?:W|O|g|std|D_GNU|DVERSION|ftls|fno|fvis)\S*", " ".join(compiles)) == []

    cmake(build, "-DCMAKE_BUILD_TYPE=Debug")
    cmake("--build", build, "--target", "own")
    shutil.rmtree(CLONE)
    check_consumer(spawn, build)
    check_records(build / "command", start_plain(spawn))
