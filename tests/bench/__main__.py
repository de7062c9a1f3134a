"""Runs the benchmarks named on the command line, or all, and prints a Markdown table."""

import importlib
import sys
import tempfile
from pathlib import Path


def figure(value, unit):
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def cells(name, row):
    score = row.ours / row.theirs if row.theirs else row.ours
    goal = f"≤ {row.goal:.3g}: {'met' if score <= row.goal else 'MISSED'}" if row.goal else ""
    peer = f"{row.peer}: {figure(row.theirs, row.unit)}" if row.peer else ""
    work = f"{row.work} ({row.note})" if row.note else row.work
    return [work, figure(row.ours, row.unit), peer, f"{score:.3g}" if row.peer else "", goal, name]


def main():
    known = sorted(path.stem[len("bench_"):] for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"no benchmark {', '.join(sorted(unknown))}; there are: {', '.join(known)}")
    print("| Work | profattach | Peer | Ratio | Goal | `scripts/bench` |\n" + "| --- " * 6 + "|")
    for name in sys.argv[1:] or known:
        with tempfile.TemporaryDirectory(prefix="profattach-bench-") as scratch:
            for row in importlib.import_module(f"bench.bench_{name}").rows(Path(scratch)):
                print("| " + " | ".join(cells(name, row)) + " |", flush=True)


main()
