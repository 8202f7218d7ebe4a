"""Write an input that is extreme in one respect, and print its true totals as JSON.

    make_scale.py tracks|samples|sqlite MEGABYTES OUT

tracks   a Chrome trace with 1,000 threads for each megabyte
samples  a V8 profile with 100,000 samples for each megabyte
sqlite   a database of one table, with 10,000 rows for each megabyte
"""
import itertools
import json
import random
import sqlite3
import sys
from pathlib import Path

from make_profile import FUNCTIONS, Totals, stacks

SLICES_A_THREAD, THREADS_A_PROCESS = 12, 100
SAMPLES_A_WALK = 100_000


def tracks(rng: random.Random, megabytes: int, path: Path) -> Totals:
    totals = {"slices": 0, "slice_dur_ns": 0, "tracks": megabytes * 1000}
    with path.open("w") as out:
        for tid in range(totals["tracks"]):
            head = f'"ph":"X","pid":{tid // THREADS_A_PROCESS},"tid":{tid}'
            for step in range(SLICES_A_THREAD // 2):
                ts, dur = step * 10_000 + rng.randrange(5000), rng.randrange(100, 5000)
                for name, length in (("request", dur), (rng.choice(FUNCTIONS), dur // 2)):
                    out.write(f'{"," if totals["slices"] else "["}{{{head},"ts":{ts},"dur":{length},"name":"{name}"}}\n')
                    totals["slices"] += 1
                    totals["slice_dur_ns"] += length * 1000
        out.write("]")
    return totals


def samples(rng: random.Random, megabytes: int, path: Path) -> Totals:
    ids: dict[tuple[int, int], int] = {}
    walk = []
    for stack in itertools.islice(stacks(rng), SAMPLES_A_WALK):
        node = 1
        for function in stack:
            node = ids.setdefault((node, function), len(ids) + 2)
        walk.append(str(node))
    nodes: list[dict[str, object]] = [{"id": 1, "callFrame": {"functionName": "(root)"}}]
    nodes += [{"id": node, "parent": parent, "callFrame": {"functionName": FUNCTIONS[function]}}
              for (parent, function), node in ids.items()]
    count = megabytes * SAMPLES_A_WALK
    with path.open("w") as out:
        out.write(f'{{"nodes":{json.dumps(nodes, separators=(",", ":"))},"startTime":0,"endTime":{count * 100}')
        for key, items in (("samples", walk), ("timeDeltas", ["100"] * SAMPLES_A_WALK)):
            out.write(f',"{key}":[{",".join([",".join(items)] * megabytes)}]')
        out.write("}")
    return {"samples": count}


def sqlite(_: random.Random, megabytes: int, path: Path) -> Totals:
    path.unlink(missing_ok=True)
    rows = megabytes * 10_000
    with sqlite3.connect(path) as database:
        database.executescript(f"""
            pragma journal_mode = off;
            create table reading (time_ms integer, latency_ms real, tokens integer, note text);
            with recursive step(n) as (select 1 union all select n + 1 from step where n < {rows})
            insert into reading
            select 1760000000000 + 7 * n, n * 7919 % 90001 / 1000.0, n * 31 % 4001, printf('note %067d', n) from step""")
    # Counting the rows would read the whole file.
    return {}


if len(sys.argv) != 4:
    sys.exit(__doc__)
write = {writer.__name__: writer for writer in (tracks, samples, sqlite)}[sys.argv[1]]
print(json.dumps(write(random.Random(1), int(sys.argv[2]), Path(sys.argv[3]))))
