"""Sets up limits_crowd, a program with any number of threads, libraries and frames."""

from support import program

BUILD_ID = bytes.fromhex("b1d0b1d0b1d0b1d0")  # As CMakeLists.txt gives it.


def crowd(folder, threads=1, libraries=1, depth=1, rounds=0):
    """The command, which is to be run in `folder`. Each library has a build id of its own."""
    library = program("limits_crowd_library.so").read_bytes()
    for number in range(libraries):
        if not (copy := folder / f"{number}.so").exists():
            copy.write_bytes(library.replace(BUILD_ID, number.to_bytes(len(BUILD_ID), "big")))
    return [program("limits_crowd"), threads, libraries, depth, rounds]
