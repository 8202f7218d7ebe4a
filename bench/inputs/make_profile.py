"""Write a large synthetic profile or table, and print its true totals as JSON.

    make_profile.py pprof|speedscope|firefox|csv MEGABYTES OUT
"""
import json
import random
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

FUNCTIONS = [f"module_{i % 61}::function_{i}" for i in range(6000)]
Totals = dict[str, int]


def stacks(rng: random.Random) -> Iterator[list[int]]:
    """A walk through a call graph in which each function has three callees, one of them far likelier."""
    stack = [0]
    while True:
        del stack[max(1, len(stack) - int(rng.random() ** 4 * 30)):]
        while len(stack) < 8 or (len(stack) < 60 and rng.random() < 0.8):
            stack.append((stack[-1] * 3 + 1 + int(rng.random() ** 12 * 3)) % len(FUNCTIONS))
        yield stack


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, value: int | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def pprof(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    ids = [varint(i + 1) for i in range(len(FUNCTIONS))]
    out, totals = bytearray(field(1, field(1, 1) + field(2, 2))), {"samples": 0, "weight": 0}
    for stack in stacks(rng):
        if len(out) >= limit:
            break
        weight = rng.randrange(1, 20)
        out += field(2, field(1, b"".join(ids[i] for i in reversed(stack))) + field(2, varint(weight)))
        totals["samples"] += 1
        totals["weight"] += weight
    for i in range(len(FUNCTIONS)):
        out += field(4, field(1, i + 1) + field(4, field(1, i + 1) + field(2, 10)))
        out += field(5, field(1, i + 1) + field(2, i + 3))
    out += b"".join(field(6, text.encode()) for text in ["", "samples", "count", *FUNCTIONS])
    return bytes(out), totals


def speedscope(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    samples: list[list[int]] = []
    size = 0.0
    for stack in stacks(rng):
        if size >= limit:
            break
        samples.append(stack.copy())
        size += 4.7 * len(stack) + 4
    weights = [rng.randrange(1, 9) for _ in samples]
    profile = {"type": "sampled", "name": "main", "unit": "microseconds", "startValue": 0, "endValue": sum(weights),
               "samples": samples, "weights": weights}
    document = {"$schema": "https://www.speedscope.app/file-format-schema.json",
                "shared": {"frames": [{"name": name} for name in FUNCTIONS]}, "profiles": [profile]}
    return json.dumps(document, separators=(",", ":")).encode(), {"samples": len(samples), "weight": sum(weights) * 1000}


def firefox(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    nodes: dict[tuple[int | None, int], int] = {}
    samples: list[int | None] = []
    for stack in stacks(rng):
        if 13 * len(nodes) + 17 * len(samples) >= limit:
            break
        node = None
        for function in stack:
            node = nodes.setdefault((node, function), len(nodes))
        samples.append(node)

    def table(**columns: list[object]) -> dict[str, object]:
        return {"length": len(next(iter(columns.values()))), **columns}

    count = len(FUNCTIONS)
    thread = {
        "name": "main", "pid": "1", "tid": 1, "stringArray": FUNCTIONS,
        "funcTable": table(name=[*range(count)], resource=[-1] * count, fileName=[None] * count),
        "frameTable": table(func=[*range(count)], address=[-1] * count),
        "stackTable": table(prefix=[prefix for prefix, _ in nodes], frame=[frame for _, frame in nodes]),
        "samples": table(stack=[*samples], time=[i + 0.5 for i in range(len(samples))]),
    }
    meta = {"preprocessedProfileVersion": 48, "version": 28, "interval": 1, "startTime": 0, "categories": []}
    document = {"meta": meta, "libs": [], "threads": [thread]}
    return json.dumps(document, separators=(",", ":")).encode(), {"samples": len(samples), "weight": len(samples)}


def csv(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    out, rows = bytearray(b"time_ms,name,latency_ms,tokens\n"), 0
    while len(out) < limit:
        rows += 1
        out += f"{1760000000000 + rows * 7},{rng.choice(FUNCTIONS)},{rng.random() * 90:.3f},{rng.randrange(4000)}\n".encode()
    return bytes(out), {"rows": rows}


def write_chosen(writers: list[Callable[[random.Random, float], tuple[bytes, Totals]]], usage: str | None) -> None:
    """Run the writer that the command line names."""
    if len(sys.argv) != 4:
        sys.exit(usage)
    write = {writer.__name__: writer for writer in writers}[sys.argv[1]]
    content, totals = write(random.Random(1), float(sys.argv[2]) * 1e6)
    Path(sys.argv[3]).write_bytes(content)
    print(json.dumps(totals))


if __name__ == "__main__":
    write_chosen([pprof, speedscope, firefox, csv], __doc__)
