"""Make a capture of many ranks from one gzipped PyTorch trace, and print its true totals as JSON.

    make_ranks.py TRACE.json.gz RANKS FOLDER

Every copy has the same events, so the capture says nothing about which rank is late.
"""
import gzip
import json
import re
import sys
from pathlib import Path

text, ranks, folder = gzip.decompress(Path(sys.argv[1]).read_bytes()), int(sys.argv[2]), Path(sys.argv[3])
head, events = text.split(b'"traceEvents"', 1)
folder.mkdir(parents=True, exist_ok=True)
packed = gzip.compress(b'"traceEvents"' + events, 6)
for rank in range(ranks):
    own, found = re.subn(rb'"rank": *\d+', b'"rank": %d' % rank, head, count=1)
    if not found:
        sys.exit("The trace names no rank before its events.")
    own = re.sub(rb'"world_size": *\d+', b'"world_size": %d' % ranks, own)
    # Gzip members that follow each other unpack as one file.
    (folder / f"rank{rank}.pt.trace.json.gz").write_bytes(gzip.compress(own) + packed)
kernels = sum(event.get("cat") == "kernel" for event in json.loads(text)["traceEvents"])
print(json.dumps({"ranks": ranks, "kernels": ranks * kernels}))
