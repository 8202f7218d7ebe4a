"""Write a large synthetic Chrome trace and print its true totals as JSON.

    make_trace.py SHAPE MEGABYTES OUT [SEED]

calls    deep call stacks on 8 threads, small events, children written first
gpu      pretty-printed operator and kernel events with large args, flows and counters
service  compact B/E pairs on 2,000 threads, string epoch times, a unique name per request

Beyond 300 MB, the events are repeated at later times, which is many times quicker than making new ones.
"""
import json
import math
import random
import re
import sys
from collections.abc import Iterator

MOST_NEW_BYTES = 300e6


def us(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"


def calls(rng: random.Random, totals: dict[str, int]) -> Iterator[list[str]]:
    names = [f"fn_{i} (src/module_{i % 97}/file_{i % 13}.py:{i * 7 % 900})" for i in range(4000)]
    clock = [10**12] * 8

    def call(out: list[str], tid: int, depth: int) -> None:
        start = clock[tid]
        clock[tid] += rng.randrange(50, 900)
        for _ in range(rng.choice((0, 0, 0, 1, 2, 3)) if depth < 40 else 0):
            call(out, tid, depth + 1)
            clock[tid] += rng.randrange(10, 200)
        dur = clock[tid] - start
        name = names[int(rng.random() ** 3 * len(names))]
        out.append(f'{{"pid": 7, "tid": {tid + 1}, "ts": {us(start)}, "ph": "X", "cat": "call", '
                   f'"dur": {us(dur)}, "name": "{name}"}}')
        totals["slices"] += 1
        totals["slice_dur_ns"] += dur

    while True:
        out: list[str] = []
        tid = rng.randrange(8)
        call(out, tid, 0)
        clock[tid] += rng.randrange(10, 5000)
        yield out


def gpu(rng: random.Random, totals: dict[str, int]) -> Iterator[list[str]]:
    ops = [f"aten::op_{i}" for i in range(300)]
    kernels = [f"void kernels::tile_{i}<float, 128, kernels::Functor<{i % 9}> >(int, float const*, float*)"
               for i in range(500)]
    now, free, n = 5 * 10**15, [0] * 4, 0
    while True:
        n += 1
        out = []
        dur, kernel_dur, stream = rng.randrange(9000, 60000), rng.randrange(2000, 90000), rng.randrange(4)
        launch = now + 2000
        start = max(free[stream], launch + 7000)
        free[stream] = start + kernel_dur + 500
        dims = [rng.choice((16, 64, 512, 4096)) for _ in range(3)]
        out.append(f'  {{\n    "ph": "X", "cat": "cpu_op", "name": "{rng.choice(ops)}", "pid": 40, "tid": 40,\n'
               f'    "ts": {us(now)}, "dur": {us(dur)},\n    "args": {{\n      "External id": {n}, '
               f'"Sequence number": {n // 3}, "Input Dims": [{dims}, {dims[:2]}, []], '
               f'"Input type": ["float", "float", "Scalar"], "Ev Idx": {n}\n    }}\n  }}')
        out.append(f'  {{\n    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 40, "tid": 40,\n'
               f'    "ts": {us(launch)}, "dur": 5.000,\n    "args": {{\n      "External id": {n}, '
               f'"cbid": 211, "correlation": {n}\n    }}\n  }}')
        out.append(f'  {{\n    "ph": "X", "cat": "kernel", "name": "{rng.choice(kernels)}", "pid": 0, '
               f'"tid": {stream + 7},\n    "ts": {us(start)}, "dur": {us(kernel_dur)},\n    "args": {{\n'
               f'      "External id": {n}, "device": 0, "stream": {stream + 7}, "correlation": {n},\n'
               f'      "registers per thread": {rng.randrange(16, 255)}, "shared memory": 0, '
               f'"blocks per SM": {rng.random() * 9:.6f},\n      "grid": [{dims[0]}, 1, 1], '
               f'"block": [128, 1, 1]\n    }}\n  }}')
        out.append(f'  {{\n    "ph": "s", "id": {n}, "pid": 40, "tid": 40, "ts": {us(launch)},\n    "cat": "ac2g", "name": "ac2g"\n  }}')
        out.append(f'  {{\n    "ph": "f", "id": {n}, "pid": 0, "tid": {stream + 7}, "ts": {us(start)},\n'
               f'    "cat": "ac2g", "name": "ac2g", "bp": "e"\n  }}')
        if n % 4 == 0:
            out.append(f'  {{"ph": "C", "name": "memory", "pid": 0, "ts": {us(now)}, "args": {{"bytes": {rng.randrange(1 << 34)}}}}}')
            totals["counters"] += 1
        totals["slices"] += 3
        totals["flows"] += 1
        totals["slice_dur_ns"] += dur + 5000 + kernel_dur
        now += dur + rng.randrange(100, 4000)
        yield out


def service(rng: random.Random, totals: dict[str, int]) -> Iterator[list[str]]:
    clock = [1_760_000_000 * 10**9] * 2000
    n = 0
    while True:
        n += 1
        out = []
        tid = rng.randrange(2000)
        head = f'"pid":{tid // 50 + 1},"tid":{tid + 100}'
        start = now = clock[tid] + rng.randrange(1000, 10**6)
        out.append(f'{{"name":"request {n:08x}","ph":"B","ts":"{us(now)}",{head},"args":{{"rid":{n}}}}}')
        for phase in ("parse", "queue", "execute", "reply"):
            dur = rng.randrange(1000, 400_000)
            out.append(f'{{"name":"{phase}","ph":"B","ts":"{us(now + 1000)}",{head}}}')
            out.append(f'{{"ph":"E","ts":"{us(now + 1000 + dur)}",{head}}}')
            now += dur + 2000
            totals["slice_dur_ns"] += dur
        out.append(f'{{"ph":"E","ts":"{us(now)}",{head}}}')
        clock[tid] = now
        totals["slices"] += 5
        totals["slice_dur_ns"] += now - start
        yield out


def later_copies(events: str, count: int) -> Iterator[str]:
    """Every shape starts at a round time, so adding to the digits that all times share moves a copy past the last."""
    key = re.findall(r'"ts": ?"?', events[:1000])[0]
    times = re.findall(rf"{key}(\d+)", events)
    first, last = min(times), max(times)
    shared = first[:-len(str(int(last) - int(first)))]
    return (events.replace(key + shared, f"{key}{int(shared) + copy}") for copy in range(1, count + 1))


def main() -> None:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    shape, limit, path = sys.argv[1], float(sys.argv[2]) * 1e6, sys.argv[3]
    rng = random.Random(int(sys.argv[4]) if len(sys.argv) > 4 else 1)
    totals = {"slices": 0, "slice_dur_ns": 0, "flows": 0, "counters": 0}
    copies = math.ceil(limit / MOST_NEW_BYTES)
    groups, size = [], 0
    for group in {"calls": calls, "gpu": gpu, "service": service}[shape](rng, totals):
        groups.append(",\n".join(group))
        size += len(groups[-1]) + 2
        if size >= limit / copies:
            break
    events = ",\n".join(groups)
    with open(path, "w") as out:
        out.writelines(['{"traceEvents": [\n', events])
        for copy in later_copies(events, copies - 1) if copies > 1 else []:
            out.writelines([",\n", copy])
        out.write("\n]}\n")
    print(json.dumps({name: total * copies for name, total in totals.items()}))


if __name__ == "__main__":
    main()
