"""Write a Chrome trace of an awkward shape, and print its true totals as JSON.

    make_shape.py SHAPE MEGABYTES OUT

Each shape has 10,000 slices for each megabyte.

flat      one track with everything, and nothing nested
deep      stacks that are 5,000 deep
names     a different name for each slice
reversed  the last slice first
overlaps  slices that overlap without nesting
files     a folder, with 250 slices in each file
"""
import itertools
import json
import random
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from make_profile import FUNCTIONS, Totals

SLICES_A_MEGABYTE, DEPTH, SLICES_A_FILE = 10_000, 5000, 250


class Slice(NamedTuple):
    name: str
    ts: int
    dur: int
    tid: int = 1


def flat(rng: random.Random, count: int) -> Iterator[Slice]:
    return (Slice(rng.choice(FUNCTIONS), 10 * number, rng.randrange(1, 10)) for number in range(count))


def deep(rng: random.Random, count: int) -> Iterator[Slice]:
    for stack, depth in (divmod(number, DEPTH) for number in range(count)):
        yield Slice(rng.choice(FUNCTIONS), 3 * DEPTH * stack + depth, 2 * (DEPTH - depth))


def names(rng: random.Random, count: int) -> Iterator[Slice]:
    return (it._replace(name=f"{it.name}_{rng.getrandbits(48):x}", tid=rng.randrange(4)) for it in flat(rng, count))


def backwards(rng: random.Random, count: int) -> Iterator[Slice]:
    return reversed(list(flat(rng, count)))


def overlaps(rng: random.Random, count: int) -> Iterator[Slice]:
    return (it._replace(dur=rng.randrange(1, 100_000)) for it in flat(rng, count))


def write(slices: Iterable[Slice], path: Path, totals: Totals) -> None:
    with path.open("w") as out:
        for number, it in enumerate(slices):
            out.write(("," if number else "[") + json.dumps({"ph": "X", "pid": 1, **it._asdict()}) + "\n")
            totals["slices"] += 1
            totals["slice_dur_ns"] += it.dur * 1000
        out.write("]")


SHAPES: dict[str, Callable[[random.Random, int], Iterator[Slice]]] = {
    "flat": flat, "deep": deep, "names": names, "reversed": backwards, "overlaps": overlaps, "files": flat,
}


def main(shape: str, count: int, path: Path) -> None:
    slices, totals = SHAPES[shape](random.Random(1), count), {"slices": 0, "slice_dur_ns": 0}
    if shape == "files":
        path.mkdir(exist_ok=True)
        for number in range(count // SLICES_A_FILE):
            write(itertools.islice(slices, SLICES_A_FILE), path / f"{number}.json", totals)
    else:
        write(slices, path, totals)
    print(json.dumps(totals))


if len(sys.argv) != 4:
    sys.exit(__doc__)
main(sys.argv[1], int(sys.argv[2]) * SLICES_A_MEGABYTE, Path(sys.argv[3]))
