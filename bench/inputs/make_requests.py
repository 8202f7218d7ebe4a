#!/usr/bin/env python3
"""Simulate a benchmark of an LLM server, and write what its server and its clients would record.

OUT gets one file for each of --formats. The truth file has the values that the simulation knows to be right.

  --fault stall        the server does nothing for AMOUNT ms at --at
  --fault burst        AMOUNT extra requests arrive within 20 ms at --at
  --fault long-prompt  a prompt of AMOUNT tokens arrives at --at

Standard library only. The same arguments always give the same files.
"""
import argparse
import json
import random
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

US, MS, SECOND = 10**3, 10**6, 10**9
EPOCH = 1_781_000_000 * SECOND
# Each way between the client and the server, and from the server's front end to its scheduler.
NETWORK, FRONT_END = 2 * MS, 3 * MS
Json = dict[str, Any]


@dataclass
class Request:
    """Its times are on the server's clock."""
    id: str
    arrival: int
    prompt: int
    reply: int
    fails: bool = False
    admitted: int = 0
    tokens: list[int] = field(default_factory=list)

    @property
    def ttft(self) -> int:
        return self.tokens[0] - self.arrival

    @property
    def e2e(self) -> int:
        return self.tokens[-1] - self.arrival

    @property
    def queue(self) -> int:
        return self.admitted - self.arrival - FRONT_END

    @property
    def gaps(self) -> list[int]:
        return [later - earlier for earlier, later in zip(self.tokens, self.tokens[1:])]


def draw_requests(o: argparse.Namespace, rng: random.Random) -> list[Request]:
    def request(arrival: int, prompt: int = 0) -> Request:
        return Request(f"{rng.getrandbits(128):032x}", arrival, prompt or rng.randint(100, 300),
                       rng.randint(o.reply // 2 + 1, o.reply * 3 // 2))

    requests, now, due = [], EPOCH, EPOCH + int(o.at * SECOND)
    for number in range(1, o.requests + 1):
        requests.append(request(now))
        requests[-1].fails = bool(o.fail_every) and number % o.fail_every == 0
        now += int(rng.expovariate(o.rate) * 1e6) * US
    if o.fault == "burst":
        requests += [request(due + rng.randrange(20_000) * US) for _ in range(o.amount)]
    if o.fault == "long-prompt":
        requests.append(request(due, o.amount))
    return sorted(requests, key=lambda request: request.arrival)


def serve(o: argparse.Namespace, requests: list[Request], rng: random.Random) -> Json:
    """Continuous batching, in which a step prefills the new requests and decodes the others. Returns the fault."""
    future, now = deque(request for request in requests if not request.fails), EPOCH
    running: list[Request] = []
    fault = {"start": EPOCH + int(o.at * SECOND)}
    while future or running:
        if not running:
            now = max(now, future[0].arrival + FRONT_END)
        if o.fault == "stall" and now >= fault["start"] and running and "end" not in fault:
            fault = {"start": now, "end": now + o.amount * MS}
            now = fault["end"]
        prefilled = 0
        while future and future[0].arrival + FRONT_END <= now and len(running) < o.max_batch:
            running.append(future.popleft())
            running[-1].admitted = now
            prefilled += running[-1].prompt
        now += (15_000 + 100 * len(running) + 30 * prefilled + rng.randrange(1000)) * US
        for request in running:
            request.tokens.append(now)
        running = [request for request in running if len(request.tokens) < request.reply]
    return fault


def span(trace: str, number: int, parent: int, name: str, start: int, end: int, attributes: Json) -> Json:
    def value(given: object) -> Json:
        if isinstance(given, str):
            return {"stringValue": given}
        return {"intValue": str(given)} if isinstance(given, int) else {"doubleValue": given}

    return {"traceId": trace, "spanId": f"{number:016x}", "parentSpanId": f"{parent:016x}" if parent else "", "name": name,
            "startTimeUnixNano": str(start), "endTimeUnixNano": str(end),
            "attributes": [{"key": key, "value": value(given)} for key, given in attributes.items()]}


def batch(service: str, spans: list[Json]) -> Json:
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": service}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": spans}]}]}


def usage(rid: str, r: Request, **latencies: int) -> Json:
    return {"gen_ai.request.id": rid, "gen_ai.usage.prompt_tokens": r.prompt, "gen_ai.usage.completion_tokens": r.reply,
            **{f"gen_ai.latency.{name}": ns / SECOND for name, ns in latencies.items()}}


def vllm_spans(_: argparse.Namespace, requests: list[Request]) -> Iterator[Json]:
    for r in (r for r in requests if not r.fails):
        attributes = usage(f"cmpl-{r.id}-0", r, time_to_first_token=r.ttft, e2e=r.e2e, time_in_queue=r.queue,
                           time_in_model_prefill=r.tokens[0] - r.admitted, time_in_model_decode=r.e2e - r.ttft)
        yield batch("vllm", [span(r.id, 1, 0, "llm_request", r.arrival, r.tokens[-1] + 100 * US, attributes)])


def sglang_spans(_: argparse.Namespace, requests: list[Request]) -> Iterator[Json]:
    for r in requests:
        name, thread, queued = f" Req {r.id[:8]}", "Scheduler [TP 0] (host:node-a | pid:7)", r.arrival + FRONT_END
        if r.fails:
            aborted = span(r.id, 2, 1, thread, queued, queued + MS, {"message": "Input too long"})
            yield batch("sglang", [{**aborted, "status": {"code": 2}}, span(r.id, 1, 0, name, r.arrival, queued + 2 * MS, {"rid": r.id})])
            continue
        attributes = usage(r.id, r, time_to_first_token=r.ttft, e2e=r.e2e, time_in_model_prefill=r.tokens[0] - queued,
                           time_in_model_decode=r.e2e - r.ttft)
        loops = [span(r.id, 6 + step, 5, "decode_loop", start, end, {})
                 for step, (start, end) in enumerate(zip(r.tokens, r.tokens[1:]))]
        yield batch("sglang", [span(r.id, 3, 2, "prefill_waiting", queued, r.admitted, {}),
                               span(r.id, 4, 2, "prefill_forward", r.admitted, r.tokens[0], {}), *loops,
                               span(r.id, 5, 2, "decode_forward", r.tokens[0], r.tokens[-1], {}),
                               span(r.id, 2, 1, thread, queued, r.tokens[-1] + 50 * US, {})])
        yield batch("sglang", [span(r.id, 1, 0, name, r.arrival, r.tokens[-1], {"rid": r.id, **attributes})])


def sent(o: argparse.Namespace, r: Request) -> int:
    """On the client's clock."""
    return r.arrival - NETWORK + o.skew_ms * MS


def duration(requests: list[Request]) -> float:
    return (max(r.tokens[-1] for r in requests if r.tokens) - requests[0].arrival + 2 * NETWORK) / SECOND


def details(o: argparse.Namespace, requests: list[Request]) -> Json:
    completed = sum(not r.fails for r in requests)
    return {"request_rate": o.rate, "max_concurrency": None, "duration": duration(requests), "completed": completed,
            "total_output_tokens": sum(len(r.tokens) for r in requests), "request_throughput": completed / duration(requests),
            "input_lens": [r.prompt for r in requests], "output_lens": [len(r.tokens) for r in requests],
            "ttfts": [0.0 if r.fails else (r.ttft + 2 * NETWORK) / SECOND for r in requests],
            "itls": [[gap / SECOND for gap in r.gaps] for r in requests],
            "generated_texts": ["" if r.fails else "a private reply" for r in requests],
            "errors": ["Input too long" if r.fails else "" for r in requests]}


def vllm_bench(o: argparse.Namespace, requests: list[Request]) -> Iterator[Json]:
    yield {"backend": "vllm", "num_prompts": len(requests), **details(o, requests),
           "latencies": [0.0 if r.fails else (r.e2e + 2 * NETWORK) / SECOND for r in requests],
           "start_times": [(sent(o, r) - EPOCH) / SECOND + 5000 for r in requests]}


def sglang_bench(o: argparse.Namespace, requests: list[Request]) -> Iterator[Json]:
    yield {"backend": "sglang", "server_info": {"api_key": "a private key"}, **details(o, requests)}


def aiperf(o: argparse.Namespace, requests: list[Request]) -> Iterator[Json]:
    for r in requests:
        metadata = {"x_request_id": r.id, "request_start_ns": sent(o, r), "benchmark_phase": "profiling", "was_cancelled": False,
                    "request_end_ns": sent(o, r) + 2 * NETWORK + (0 if r.fails else r.e2e)}
        if r.fails:
            yield {"metadata": metadata, "metrics": {}, "error": {"code": 400, "message": "Input too long"}}
            continue
        yield {"metadata": metadata, "metrics": {
            "time_to_first_token": {"value": (r.ttft + 2 * NETWORK) / MS, "unit": "ms"},
            "request_latency": {"value": (r.e2e + 2 * NETWORK) / MS, "unit": "ms"},
            "inter_chunk_latency": {"value": [gap / MS for gap in r.gaps], "unit": "ms"},
            "input_sequence_length": {"value": r.prompt, "unit": "tokens"},
            "output_sequence_length": {"value": r.reply, "unit": "tokens"}}}


def guidellm(o: argparse.Namespace, requests: list[Request]) -> Iterator[Json]:
    def record(r: Request) -> Json:
        timings = {"request_start": 0, "resolve_end": 2 * NETWORK}
        if not r.fails:
            end = r.e2e + 2 * NETWORK
            timings |= {"first_token_iteration": r.ttft + 2 * NETWORK, "last_token_iteration": end, "request_end": end}
        return {"request_id": r.id[::-1], "response_id": None if r.fails else f"cmpl-{r.id}", "output": "a private reply",
                "prompt_tokens": r.prompt, "output_tokens": len(r.tokens),
                "info": {"error": "Input too long" if r.fails else None,
                         "timings": {name: (sent(o, r) + after) / SECOND for name, after in timings.items()}}}

    lists = {"successful": [record(r) for r in requests if not r.fails], "errored": [record(r) for r in requests if r.fails]}
    benchmark = {"config": {"strategy": {"type_": "poisson", "rate": o.rate}}, "requests": lists, "duration": duration(requests)}
    yield {"metadata": {"guidellm_version": "0.6.0"}, "benchmarks": [benchmark]}


WRITERS: dict[str, Callable[[argparse.Namespace, list[Request]], Iterator[Json]]] = {
    "vllm-spans": vllm_spans, "sglang-spans": sglang_spans, "vllm-bench": vllm_bench, "sglang-bench": sglang_bench,
    "aiperf": aiperf, "guidellm": guidellm}


def main() -> None:
    p = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    p.add_argument("out", type=Path)
    p.add_argument("--truth", type=Path, help="where each request's right values go")
    p.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    p.add_argument("--fault", choices=["none", "stall", "burst", "long-prompt"], default="none")
    for name, default, text in [
            ("seed", 1, "random seed"), ("requests", 200, "request count"), ("rate", 10.0, "arrivals per second"),
            ("reply", 40, "mean reply tokens"), ("max-batch", 32, "most running requests"),
            ("fail-every", 0, "every Nth request is refused"), ("skew-ms", 0, "how far the client's clock is ahead"),
            ("at", 8.0, "the fault's time, in seconds"), ("amount", 1500, "the fault's size")]:
        p.add_argument("--" + name, type=type(default), default=default, help=text)
    o = p.parse_args()
    rng = random.Random(o.seed)
    requests = draw_requests(o, rng)
    fault = serve(o, requests, rng)
    o.out.mkdir(parents=True, exist_ok=True)
    for name in o.formats:
        with open(o.out / f"{name}.json", "w") as file:
            file.writelines(json.dumps(document) + "\n" for document in WRITERS[name](o, requests))
    served = [r for r in requests if not r.fails]
    if o.truth:
        rows = [{"id": r.id, "arrival": r.arrival, "prompt": r.prompt, "reply": r.reply, "ttft": r.ttft, "e2e": r.e2e,
                 "queue": r.queue, "longest_gap": max(r.gaps)} for r in served]
        o.truth.write_text(json.dumps({"fault": fault, "failed": len(requests) - len(served), "outside": 2 * NETWORK,
                                       "before_enqueue": FRONT_END, "duration": duration(requests), "requests": rows}))
    print(json.dumps({"requests": len(requests), "reply_tokens": sum(r.reply for r in served)}))


if __name__ == "__main__":
    main()
