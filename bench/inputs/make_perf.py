"""Write a large synthetic perf recording with call chains, and print its true totals as JSON.

    make_perf.py data|script MEGABYTES OUT

Eight threads wander through a call graph of 6,000 functions, so stacks share their roots and most are new somewhere.
"""
import json
import random
import struct
import sys
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

PID, THREADS, PERIOD = 4000, 8, 250_000
FUNCTIONS, FUNCTION_BYTES, BASE, PATH = 6000, 1024, 0x5555_0000_0000, "/opt/bench/bin/server"
SAMPLES_A_ROUND = 4000


class Sample(NamedTuple):
    time: int
    cpu: int
    #: Offsets in the binary, the leaf first.
    chain: list[int]


def samples(totals: dict[str, int]) -> Iterator[Sample]:
    rng = random.Random(1)
    callees = [[rng.randrange(FUNCTIONS) for _ in range(4)] for _ in range(FUNCTIONS)]
    # For each thread: its current function, and each caller's return address with the number of that stack.
    current = [0] * THREADS
    callers: list[list[tuple[int, int]]] = [[] for _ in range(THREADS)]
    stacks: dict[tuple[int, int], int] = {}
    time = 1000 * 10**9
    while True:
        cpu = totals["samples"] % THREADS
        stack = callers[cpu]
        depth = 0 if rng.random() < 0.2 else max(0, len(stack) - rng.randrange(6))
        while len(stack) > depth:
            current[cpu] = stack.pop()[0] // FUNCTION_BYTES
        for _ in range(rng.randrange(12, 32) - len(stack)):
            site = 0 if rng.random() < 0.93 else rng.randrange(4)
            address = current[cpu] * FUNCTION_BYTES + 512 + 64 * site
            stack.append((address, stacks.setdefault((stack[-1][1] if stack else -1, address), len(stacks))))
            current[cpu] = callees[current[cpu]][site]
        leaf = current[cpu] * FUNCTION_BYTES + 4 * rng.randrange(12)
        stacks.setdefault((stack[-1][1], leaf), len(stacks))
        time += PERIOD // THREADS
        totals.update(samples=totals["samples"] + 1, sample_weight=totals["sample_weight"] + PERIOD, stacks=len(stacks))
        yield Sample(time, cpu, [leaf, *(address for address, _ in reversed(stack))])


def write_script(out: BinaryIO, size: float, stream: Iterator[Sample]) -> None:
    names = [f"server::module_{i % 97}::Handler<T>::step_{i}" for i in range(FUNCTIONS)]
    while out.tell() < size:
        time, cpu, chain = next(stream)
        header = f"worker {cpu} {PID}/{PID + cpu} [{cpu:03}] {time // 10**9}.{time % 10**9 // 1000:06}: {PERIOD:10} cpu-clock: \n"
        frames = (f"\t{at:16x} {names[at // FUNCTION_BYTES]}+{at % FUNCTION_BYTES:#x} ({PATH})\n" for at in chain)
        out.write((header + "".join(frames) + "\n").encode())


def record(kind: int, body: bytes) -> bytes:
    return struct.pack("<IHH", kind, 2, 8 + len(body)) + body


def write_data(out: BinaryIO, size: float, stream: Iterator[Sample]) -> None:
    ip_tid_time_chain_cpu_period, sample_id_all, user_marker = 0b1_1010_0111, 1 << 18, 2**64 - 512
    attribute = struct.pack("<IIQQQQQ", 1, 128, 0, PERIOD, ip_tid_time_chain_cpu_period, 0, sample_id_all).ljust(128, b"\0")
    out.write(bytes(104) + struct.pack("<Q", 1) + attribute + struct.pack("<QQ", 104, 8))
    start, no_time = out.tell(), struct.pack("<IIQQ", PID, PID, 0, 0)
    for cpu in range(THREADS):
        out.write(record(3, struct.pack("<II16s", PID, PID + cpu, b"worker %d" % cpu) + no_time))
    mapping = struct.pack("<IIQQQ24xII32s", PID, PID, BASE, FUNCTIONS * FUNCTION_BYTES, 0, 5, 2, PATH.encode())
    out.write(record(10, mapping + no_time))
    while out.tell() < size:
        # As perf does, write one CPU's buffer after another.
        for time, cpu, chain in sorted((next(stream) for _ in range(SAMPLES_A_ROUND)), key=lambda sample: sample.cpu):
            fields = (BASE + chain[0], PID, PID + cpu, time, cpu, PERIOD, len(chain) + 1, user_marker)
            out.write(record(9, struct.pack(f"<QIIQQQQQ{len(chain)}Q", *fields, *(BASE + at for at in chain))))
        out.write(record(68, b""))
    length = out.tell() - start
    out.seek(0)
    out.write(struct.pack("<8s6Q", b"PERFILE2", 104, 144, 112, 144, start, length))


if len(sys.argv) != 4 or sys.argv[1] not in ("data", "script"):
    sys.exit(__doc__)
totals = {"samples": 0, "sample_weight": 0, "stacks": 0}
with open(sys.argv[3], "wb") as file:
    (write_data if sys.argv[1] == "data" else write_script)(file, float(sys.argv[2]) * 1e6, samples(totals))
print(json.dumps(totals))
