"""Runs programs under a cap on their memory, so that a limit which fails cannot go unnoticed."""

from support import profattach


def cap(mib):
    """A command prefix. It counts private memory, so not the shared buffers. Files get 1 GiB."""
    return ["prlimit", f"--data={mib << 20}", f"--fsize={1 << 30}"]


def capped(*arguments, mib=64, **options):
    return profattach(*arguments, prefix=cap(mib), **options)


def refusal(*arguments, status=1, **options):
    return capped(*arguments, status=status, **options).stderr
