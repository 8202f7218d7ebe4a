"""Record a small Python program with VizTracer, and print the trace's true totals as JSON.

    record_viztracer.py MEGABYTES OUT

The program formats, compares and sorts source code on three threads, using only the standard library.
"""
import ast
import difflib
import inspect
import json
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from decimal import ROUND_HALF_UP, Decimal
from fractions import Fraction
from pathlib import Path

from viztracer import VizTracer

SOURCES = [inspect.getsource(module) for module in (textwrap, json.decoder, json.encoder)]
TREES = {source: ast.parse(source) for source in SOURCES}  # Python 3.11's parser is not safe on several threads.


def review(source: str) -> None:
    formatted = ast.unparse(TREES[source])
    changes = list(difflib.unified_diff(source.splitlines(), formatted.splitlines()))
    lines = textwrap.wrap(" ".join(changes[:60]))
    sorted(Fraction(len(line), len(set(line))) for line in lines)


def record(rounds: int, path: Path) -> None:
    with VizTracer(output_file=str(path), tracer_entries=rounds * 300_000, file_info=False, verbose=0):
        with ThreadPoolExecutor(len(SOURCES)) as pool:
            list(pool.map(review, SOURCES * rounds))


def totals_of(path: Path) -> dict[str, int]:
    totals = {"slices": 0, "slice_dur_ns": 0}

    def tally(event: dict) -> None:
        if event.get("ph") == "X":
            totals["slices"] += 1
            totals["slice_dur_ns"] += int(Decimal(event["dur"] * 1000).to_integral_value(ROUND_HALF_UP))

    json.loads(path.read_text(), object_hook=tally, parse_float=Decimal)
    return totals


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    size, path = float(sys.argv[1]) * 1e6, Path(sys.argv[2])
    record(1, path)  # Shows how large one round is with this Python.
    record(max(1, round(size / path.stat().st_size)), path)
    print(json.dumps(totals_of(path)))


if __name__ == "__main__":
    main()
