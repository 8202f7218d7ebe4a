#!/usr/bin/env python3
"""Write the spans of a web shop as the OpenTelemetry collector's file exporter does, and print their totals.

Each trace has ten spans in four services, and about 400 traces are under way at any time.
"""
import argparse
import json
import random
from pathlib import Path

# Each span's service, name, kind and parent, and its start and end in percent of its trace.
SHAPE = [("frontend", "POST /checkout", 2, None, 0, 100), ("frontend", "cart.Get", 3, 0, 2, 20),
         ("cart", "GET /cart", 2, 1, 3, 19), ("cart", "HGETALL", 3, 2, 5, 15), ("frontend", "payment.Charge", 3, 0, 22, 80),
         ("payment", "POST /charge", 2, 4, 23, 79), ("payment", "INSERT charges", 3, 5, 30, 70),
         ("frontend", "stock.Reserve", 3, 0, 22, 60), ("stock", "POST /reserve", 2, 7, 24, 58), ("frontend", "render", 1, 0, 82, 98)]
FAILING_SPAN, TRACES_PER_BATCH = 6, 50


def main() -> None:
    p = argparse.ArgumentParser(description=__doc__)
    p.add_argument("out", type=Path)
    p.add_argument("--spans", type=int, default=1_000_000)
    o = p.parse_args()
    rng, now, count, errors = random.Random(1), 1_781_000_000 * 10**9, o.spans // len(SHAPE), 0
    with open(o.out, "w") as file:
        for first in range(0, count, TRACES_PER_BATCH):
            by_service: dict[str, list[str]] = {}
            for _ in range(min(TRACES_PER_BATCH, count - first)):
                now += rng.randrange(500_000)
                trace, percent, fails = rng.getrandbits(128), int(rng.lognormvariate(13.6, 0.6)), rng.random() < 0.02
                ids = [f"{rng.getrandbits(64):016x}" for _ in SHAPE]
                errors += fails
                for index, (service, name, kind, parent, start, end) in enumerate(SHAPE):
                    status = '{"message":"deadlock","code":2}' if fails and index == FAILING_SPAN else "{}"
                    by_service.setdefault(service, []).append(
                        f'{{"traceId":"{trace:032x}","spanId":"{ids[index]}","parentSpanId":"{"" if parent is None else ids[parent]}",'
                        f'"name":"{name}","kind":{kind},"startTimeUnixNano":"{now + start * percent}",'
                        f'"endTimeUnixNano":"{now + end * percent}","attributes":['
                        f'{{"key":"server.address","value":{{"stringValue":"{service}.internal"}}}},'
                        f'{{"key":"user.id","value":{{"intValue":"{trace % 100_000}"}}}}],"status":{status}}}')
            for service, spans in by_service.items():
                file.write(f'{{"resourceSpans":[{{"resource":{{"attributes":[{{"key":"service.name","value":{{"stringValue":"{service}"}}}}]}},'
                           f'"scopeSpans":[{{"scope":{{"name":"shop"}},"spans":[{",".join(spans)}]}}]}}]}}\n')
    print(json.dumps({"spans": count * len(SHAPE), "traces": count, "errors": errors}))


if __name__ == "__main__":
    main()
