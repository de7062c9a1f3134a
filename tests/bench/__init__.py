"""Benchmarks. Each bench_*.py here has a function rows(scratch) that yields a Row per result."""

from dataclasses import dataclass


@dataclass
class Row:
    work: str
    ours: float
    unit: str
    peer: str = ""
    theirs: float = 0
    goal: float = 0  # The highest ours/theirs that meets it or, with no peer, the highest figure.
    note: str = ""
