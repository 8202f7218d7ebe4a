"""Write a large profile in the format of one language's profiler, and print its true totals as JSON.

    make_language.py cprofile|py_spy|jfr|cpuprofile|heapprofile|pytorch MEGABYTES OUT
"""
import itertools
import json
import marshal
import pickle
import random
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from make_profile import FUNCTIONS, Totals, stacks, write_chosen

Node = dict[str, Any]


def file_of(function: int) -> str:
    return f"/srv/app/module_{function % 61}"


def cprofile(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    """Each function has a dozen callers among those before it."""
    keys = [(f"{file_of(i)}.py", i % 997 + 1, f"function_{i}") for i in range(int(limit / 520))]
    stats = {}
    for place, key in enumerate(keys):
        callers = {keys[rng.randrange(place)]: (2, 2, rng.random() / 1e3, rng.random() / 1e2) for _ in range(min(place, 13))}
        calls = max(1, 2 * len(callers))
        stats[key] = (calls, calls, sum(edge[2] for edge in callers.values()), sum(edge[3] for edge in callers.values()), callers)
    return marshal.dumps(stats), {"calls": sum(figures[1] for figures in stats.values())}


def py_spy(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    frames = [f"function_{i} ({file_of(i)}.py:{i % 997 + 1})" for i in range(len(FUNCTIONS))]
    out, weight, walk = bytearray(), 0, stacks(rng)
    while len(out) < limit:
        count = rng.randrange(1, 20)
        out += f"{';'.join(frames[i] for i in next(walk))} {count}\n".encode()
        weight += count
    return bytes(out), {"weight": weight}


def jfr(_: random.Random, limit: float) -> tuple[bytes, Totals]:
    """A real recording. The JVM's allocation buffers are small, as it records a stack for each, so this takes seconds and not hours."""
    program = Path(__file__).with_name("RecordCompiler.java")
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "compiler.jfr")
        subprocess.run(["java", "-XX:TLABSize=4k", "-XX:-ResizeTLAB", program, program, str(int(limit)), recording], check=True)
        summary = subprocess.check_output(["jfr", "summary", recording], text=True)
        counts = re.findall(r"jdk\.(?:ExecutionSample|ObjectAllocation\w+TLAB) +(\d+)", summary)
        return recording.read_bytes(), {"samples": sum(map(int, counts))}


def call_frame(function: int) -> Node:
    return {"functionName": f"function_{function}", "scriptId": str(function % 61), "url": f"file://{file_of(function)}.js",
            "lineNumber": function % 997, "columnNumber": 4}


def call_tree(rng: random.Random, is_full: Callable[[int, int], bool]) -> tuple[list[tuple[int, int]], list[int]]:
    """Each node's parent and function, and the node of each sample. Node 0 is the root."""
    nodes: dict[tuple[int, int], int] = {(-1, 0): 0}
    samples: list[int] = []
    for stack in itertools.takewhile(lambda _: not is_full(len(nodes), len(samples)), stacks(rng)):
        node = 0
        for function in stack:
            node = nodes.setdefault((node, function), len(nodes))
        samples.append(node)
    return list(nodes), samples


def cpuprofile(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    tree, samples = call_tree(rng, lambda nodes, samples: 183 * nodes + 19 * samples >= limit)
    nodes: list[Node] = [{"id": i + 1, "callFrame": call_frame(function), "hitCount": 0, "children": []} for i, (_, function) in enumerate(tree)]
    nodes[0]["callFrame"]["functionName"] = "(root)"
    for i, (parent, _) in enumerate(tree[1:], 2):
        nodes[parent]["children"].append(i)
    for node in (nodes[sample] for sample in samples):
        node["hitCount"] += 1
        node["positionTicks"] = [{"line": node["callFrame"]["lineNumber"] + 3, "ticks": node["hitCount"]}]
    document = {"nodes": nodes, "startTime": 0, "endTime": 1000 * len(samples), "samples": [sample + 1 for sample in samples],
                "timeDeltas": [1000] * len(samples)}
    return json.dumps(document, separators=(",", ":")).encode(), {"samples": len(samples)}


def heapprofile(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    tree, leaves = call_tree(rng, lambda nodes, samples: 175 * nodes + 43 * samples >= limit)
    nodes: list[Node] = [{"callFrame": call_frame(function), "selfSize": 0, "id": i + 1, "children": []} for i, (_, function) in enumerate(tree)]
    nodes[0]["callFrame"]["functionName"] = "(root)"
    for node, (parent, _) in zip(nodes[1:], tree[1:], strict=True):
        nodes[parent]["children"].append(node)
    samples = [{"size": 16 * rng.randrange(1, 4000), "nodeId": leaf + 1, "ordinal": i} for i, leaf in enumerate(leaves)]
    for sample in samples:
        nodes[sample["nodeId"] - 1]["selfSize"] += sample["size"]
    document = json.dumps({"head": nodes[0], "samples": samples}, separators=(",", ":"))
    return document.encode(), {"weight": sum(sample["size"] for sample in samples)}


def pytorch(rng: random.Random, limit: float) -> tuple[bytes, Totals]:
    """As in PyTorch's own files, each stack is a list of its own that refers to shared frames."""
    frames = [{"name": f"function_{i}", "filename": f"{file_of(i)}.py", "line": i % 997 + 1} for i in range(len(FUNCTIONS))]
    history: list[Node] = []
    live: list[Node] = []
    level, peak, walk = 0, 0, stacks(rng)
    while len(history) * 145 < limit:
        is_alloc = len(live) < 500 or rng.random() < 0.5
        if is_alloc:
            live.append({"addr": (1 << 44) + 512 * len(history), "size": 512 * rng.randrange(1, 4000), "stream": 0})
        block = live[-1] if is_alloc else live.pop(rng.randrange(len(live)))
        stack = [frames[i] for i in reversed(next(walk))]
        for action in ["alloc"] if is_alloc else ["free_requested", "free_completed"]:
            history.append({"action": action, **block, "time_us": 1_760_000_000_000_000 + 7 * len(history), "frames": stack})
        level += block["size"] if is_alloc else -block["size"]
        peak = max(peak, level)
    blocks = [{"address": block["addr"], "size": block["size"], "requested_size": block["size"], "state": "active_allocated", "frames": []} for block in live]
    segment = {"device": 0, "address": 1 << 44, "total_size": level, "stream": 0, "segment_type": "large", "blocks": blocks}
    return pickle.dumps({"segments": [segment], "device_traces": [history]}, 4), {"peak": peak}


if __name__ == "__main__":
    write_chosen([cprofile, py_spy, jfr, cpuprofile, heapprofile, pytorch], __doc__)
