"""The .deb and the tarball that CPack makes."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import BUILD, ROOT, program
from support.package import check_records, record_until_the_end, run, start_plain

# Installs the package $1 where only this mount namespace sees it, and hides the folders after it.
INSTALL = r"""
set -e
mkdir layers && mount -t tmpfs tmpfs layers
for folder in /usr /etc /var; do
    mkdir "layers$folder" "layers$folder.work"
    mount -t overlay overlay "$folder" \
        -o "lowerdir=$folder,upperdir=layers$folder,workdir=layers$folder.work"
done
dpkg --install --no-triggers --path-include='*' "$1" >&2
for folder in "${@:2}"; do
    mount -t tmpfs tmpfs "$folder"
done
echo installed
read -r
"""


@pytest.fixture(scope="module")
def packages(need, tmp_path_factory):
    need("dpkg-shlibdeps")
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture(scope="module")
def deb(packages):
    path, = packages.glob("*.deb")
    return path


def files_of(folder):
    return [path for path in Path(folder).rglob("*") if path.is_file() and not path.is_symlink()]


def check_stands_alone(prefix):
    binaries = [path for path in files_of(prefix) if path.read_bytes().startswith(b"\x7fELF")]
    assert {"profattach", "libprofattach-agent.so", "cpu.so"} < {path.name for path in binaries}
    assert [path for path in binaries
            if re.search("RPATH|RUNPATH", run("readelf", "--dynamic", path))] == []
    assert [path for path in files_of(prefix) for folder in (ROOT, BUILD)
            if os.fsencode(f"{folder}/") in path.read_bytes()] == []


def test_the_deb_depends_on_the_package_of_every_library_that_it_needs(deb):
    run("dpkg-deb", "--extract", deb, ".")
    check_stands_alone("usr")
    declared = re.findall(r"(?:^|, )([^ ,\n]+)", run("dpkg-deb", "--field", deb, "Depends"))
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", "usr/bin/profattach",
                                                 *Path("usr/lib").rglob("*.so")))
    assert "libdw.so.1" in needed
    shipped = run("dpkg-query", "--listfiles", *declared)
    assert [name for name in needed if f"/{name}\n" not in shipped] == []
    assert run("dpkg-deb", "--field", deb, "Recommends") == "python3\n"


def test_the_deb_names_the_code_that_is_linked_in_and_carries_its_licences(deb):
    run("dpkg-deb", "--extract", deb, ".")
    sources = dict(re.findall(r"(\S+) \(= (.*?)\)", run("dpkg-deb", "--field", deb, "Built-Using")))
    assert {"elfutils", "json-c", "libiberty", "libunistring", "xxhash", "zlib"} < set(sources)
    assert sources["elfutils"] == run("dpkg-query", "-Wf", "${source:Version}", "libdw-dev")
    for name in sources:
        notice = Path(f"usr/share/doc/profattach/third-party/{name}.copyright")
        assert "copyright" in notice.read_text().lower()


def test_the_installed_deb_works_with_the_checkout_gone(root, spawn, deb):
    busy = shutil.copy(program("attach_busy"), Path.cwd())
    holder = spawn("unshare", "--mount", "bash", "-c", INSTALL, "bash", deb, BUILD, ROOT,
                   env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"})
    assert holder.line() == "installed"
    inside = ["nsenter", "--mount", "--wd", f"--target={holder.pid}", "env", "PATH=/usr/bin:/bin"]
    assert run(*inside, "find", ROOT, "-mindepth", "1") == ""

    check_records("profattach", start_plain(spawn, busy, inside), inside)

    assert "--duration" in run(*inside, "man", "profattach-record")
    assert run(*inside, "zsh", "-fc", "autoload compinit; compinit -uD; echo $_comps[profattach]"
               ) == "_profattach\n"
    run(*inside, "sh", "-c", "cc /usr/share/doc/profattach/examples/launcher/launcher.c -o launcher"
                             " $(pkg-config --cflags --libs profattach)")
    out, _ = record_until_the_end(spawn, *inside, "./launcher", "a.nettrace", "a.html", busy=busy)
    assert "squares_sum" in out
    run(*inside, "env", "PATH=/usr/sbin:/usr/bin", "dpkg", "--purge", "--no-triggers", "profattach")
    assert run(*inside, "find", "layers/usr", "-name", "*profattach*") == ""


def test_the_tarball_works_wherever_it_is_unpacked(spawn, packages):
    tarball, = packages.glob("*.tar.gz")
    prefix = Path("my tools").resolve()
    prefix.mkdir()
    run("tar", "-xf", tarball, "--strip-components=1", "-C", prefix)
    check_stands_alone(prefix)
    assert (prefix / "share/doc/profattach/third-party/LGPL-3").is_file()
    check_records(prefix / "bin" / "profattach", start_plain(spawn))
