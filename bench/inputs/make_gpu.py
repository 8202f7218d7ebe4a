"""Simulate a job on GPUs, write a PyTorch profiler trace for each rank, and print the true totals as JSON.

    make_gpu.py OUT [--workload training|serving] [--fault FAULT] [--ranks N] [--layers N]
                    [--steps N | --megabytes N] [--seed N] [--skew-ms N]

Each rank has a host that launches kernels, a compute stream and a communication stream. The faults are of training:

loader  every rank's data loader is slower than its device
sync    each layer reads a value back with Tensor.item
comm    the all-reduces are too slow to hide behind the backward pass
late    one rank's data loader stalls in some steps
slow    one rank's matrix products are slow

The example on the empty page is `--fault late --ranks 8 --seed 5`, packed with tar and zstd.
"""
import argparse
import json
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

US, MS = 1000, 1_000_000
BASE_TIME = 1_767_225_600_000_000_000
TOKENS, WIDTH = 8192, 4096
COMPUTE_STREAM, COMMUNICATION_STREAM = 7, 20
LAUNCH_LATENCY = 4 * US
GEMM = "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize128x128x64_warpgroupsize1x1x1_execute_kernel__5x_cublas"
ALL_REDUCE = "ncclKernel_AllReduce_RING_LL_Sum_bfloat16(ncclDevComm*, unsigned long, ncclWork*)"
ATTENTION = "void flash::flash_fwd_kernel<Flash_fwd_kernel_traits<128, 128, 64, 4>, true>(Flash_fwd_params)"
Args = dict[str, object]


def elementwise(functor: str) -> str:
    return f"void at::native::vectorized_elementwise_kernel<4, at::native::{functor}<c10::BFloat16>>(int, char**)"


class Rank:
    """One process and its GPU. `now` is the host's time, and `free` tells when each stream has run what it was given."""

    def __init__(self, number: int, options: argparse.Namespace) -> None:
        self.number, self.pid, self.layers = number, 4000 + 10 * number, options.layers
        self.tid = self.pid
        self.random = random.Random(f"{options.seed} {number}")
        self.now = MS + self.random.randrange(20 * US)
        self.free = {COMPUTE_STREAM: 0, COMMUNICATION_STREAM: 0}
        self.skew = self.random.randrange(options.skew_ms * MS + 1)
        self.correlation = self.ops = self.op_time = self.size = 0
        self.path = Path(options.out, f"rank{number}.pt.trace.json")
        self.unwritten: list[str] = []
        header = {
            "schemaVersion": 1,
            "deviceProperties": [{"id": number % 8, "name": "Simulated GPU"}],
            "distributedInfo": {"backend": "nccl", "rank": number, "world_size": options.ranks},
            "baseTimeNanoseconds": BASE_TIME,
        }
        self.path.write_text(json.dumps(header)[:-1] + ', "traceEvents": [\n')

    def event(self, fields: Args, start: int, end: int | None = None) -> None:
        dur = "" if end is None else f', "dur": {(end - start) / US:.3f}'
        self.unwritten.append(f'{json.dumps(fields)[:-1]}, "ts": {(start + self.skew) / US:.3f}{dur}}},\n')

    def flush(self, ending: str = "") -> None:
        with self.path.open("a") as file:
            self.size += file.write("".join(self.unwritten) + ending)
        self.unwritten.clear()

    def finish(self) -> None:
        whole: Args = {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": "Spans", "tid": "Profiler"}
        self.event(whole, 0, max(self.now, *self.free.values()))
        gpu = self.number % 8
        names = [("process_name", self.pid, 0, "python"), ("process_name", gpu, 0, f"GPU {gpu}")]
        names += [("thread_name", self.pid, self.pid, "main"), ("thread_name", self.pid, self.pid + 1, "autograd")]
        names += [("thread_name", gpu, stream, f"stream {stream}") for stream in self.free]
        described = [{"ph": "M", "name": what, "pid": pid, "tid": tid, "ts": 0, "args": {"name": name}}
                     for what, pid, tid, name in names]
        self.flush(",\n".join(map(json.dumps, described)) + "\n]}\n")

    def about(self, length: float, spread: float = 0.02) -> int:
        return round(length * self.random.uniform(1 - spread, 1 + spread))

    def work(self, length: float) -> None:
        self.now += self.about(length, 0.2)

    @contextmanager
    def host(self, category: str, name: str, args: Args | None = None) -> Iterator[None]:
        start = self.now
        self.work(2 * US)
        yield
        self.work(US)
        self.event({"ph": "X", "cat": category, "name": name, "pid": self.pid, "tid": self.tid, "args": args or {}},
                   start, self.now)
        self.work(US)

    @contextmanager
    def python(self, *frames: str) -> Iterator[None]:
        with ExitStack() as stack:
            for frame in frames:
                stack.enter_context(self.host("python_function", frame))
            yield

    def call(self, name: str, until: int = 0) -> None:
        """A call to the runtime, which returns no earlier than `until`."""
        self.correlation += 1
        where: Args = {"pid": self.pid, "tid": self.tid}
        start, self.now = self.now, max(self.now + self.about(5 * US, 0.2), until)
        self.event({"ph": "X", "cat": "cuda_runtime", "name": name, **where, "args": {"correlation": self.correlation}},
                   start, self.now)
        if "Synchronize" not in name:
            self.event({"ph": "s", "cat": "ac2g", "name": "ac2g", "id": self.correlation, **where}, start)

    def ready(self, stream: int = COMPUTE_STREAM) -> int:
        """When an op that has just been launched can start."""
        return max(self.now + LAUNCH_LATENCY, self.free[stream] + US)

    def op(self, category: str, name: str, start: int, end: int, args: Args, stream: int = COMPUTE_STREAM) -> None:
        where: Args = {"pid": self.number % 8, "tid": stream}
        args = {"device": self.number % 8, "context": 1, "stream": stream, "correlation": self.correlation, **args}
        self.event({"ph": "X", "cat": category, "name": name, **where, "args": args}, start, end)
        self.event({"ph": "f", "cat": "ac2g", "name": "ac2g", "id": self.correlation, **where, "bp": "e"}, start)
        self.free[stream], self.ops, self.op_time = end, self.ops + 1, self.op_time + end - start

    def kernel(self, name: str, length: float) -> None:
        launch: Args = {"registers per thread": 96, "shared memory": 0, "grid": [132, 1, 1], "block": [256, 1, 1]}
        self.op("kernel", name, self.ready(), self.ready() + self.about(length), launch)

    def operator(self, name: str, shapes: list[list[int]], kernel: str, length: float) -> None:
        with self.host("cpu_op", name, {"Input Dims": shapes, "Input type": ["c10::BFloat16"] * len(shapes)}):
            self.work(8 * US)
            self.call("cudaLaunchKernel")
            self.kernel(kernel, length)

    def copy(self, name: str, size: int, blocks: bool) -> None:
        start = self.ready() + 6 * US
        end = start + 2 * US + size // 25
        self.call("cudaMemcpyAsync", end + 3 * US if blocks else 0)
        self.op("gpu_memcpy", f"Memcpy {name}", start, end, {"bytes": size, "memory bandwidth (GB/s)": 25.0})

    def item(self) -> None:
        with self.host("cpu_op", "aten::item"), self.host("cpu_op", "aten::_local_scalar_dense"):
            self.copy("DtoH (Device -> Pageable)", 4, blocks=True)
            self.call("cudaStreamSynchronize")


def all_reduce(ranks: list[Rank], transfer: int) -> None:
    """Each rank's kernel starts when its gradients are ready, and all end together."""
    for rank in ranks:
        with rank.host("user_annotation", "nccl:all_reduce"):
            rank.call("cudaLaunchKernel")
    starts = [max(rank.ready(COMMUNICATION_STREAM), rank.free[COMPUTE_STREAM]) for rank in ranks]
    message: Args = {"Collective name": "allreduce", "In msg nelems": WIDTH * WIDTH, "Out msg nelems": WIDTH * WIDTH,
                     "Group size": len(ranks), "dtype": "BFloat16", "Process Group Name": "0"}
    end = max(starts) + transfer
    for rank, start in zip(ranks, starts, strict=True):
        rank.op("kernel", ALL_REDUCE, start, end + rank.random.randrange(2 * US), message, COMMUNICATION_STREAM)


def forward(rank: Rank, product: float, reads_back: bool) -> None:
    activations = [TOKENS, WIDTH]
    for layer in range(rank.layers):
        with rank.python(f"nn.Module: Block_{layer}", "model.py(41): forward"):
            rank.operator("aten::native_layer_norm", [activations], elementwise("LayerNormFunctor"), 90 * US)
            with rank.python("model.py(22): attention"):
                rank.operator("aten::_flash_attention_forward", [[4, 2048, 32, 128]] * 3, ATTENTION, 380 * US)
            with rank.python("torch/nn/modules/linear.py(125): forward"), rank.host("cpu_op", "aten::linear"):
                rank.operator("aten::addmm", [[WIDTH], activations, [WIDTH, WIDTH]], GEMM, product)
            rank.operator("aten::gelu", [activations], elementwise("GeluFunctor"), 70 * US)
            if reads_back:
                with rank.python("model.py(57): check_finite"):
                    rank.item()
                    rank.work(300 * US)


def train_step(ranks: list[Rank], step: int, fault: str, culprit: int) -> None:
    products = [(750 if fault == "slow" and rank.number == culprit else 480) * US for rank in ranks]
    done_before = [rank.free[COMPUTE_STREAM] for rank in ranks]
    with ExitStack() as stack:
        for rank, product in zip(ranks, products, strict=True):
            stack.enter_context(rank.host("user_annotation", f"ProfilerStep#{step}"))
            stack.enter_context(rank.python("train.py(88): train_step"))
            stalls = fault == "loader" or (fault == "late" and rank.number == culprit and step % 3 != 0)
            with rank.python("data.py(63): next_batch", "data.py(31): decode_images"):
                rank.work(3750 * US * rank.layers if stalls else MS)
            with rank.host("cpu_op", "aten::copy_"):
                rank.copy("HtoD (Pinned -> Device)", 2_000_000, blocks=False)
            forward(rank, product, reads_back=fault == "sync")
        with ExitStack() as backward:
            for rank in ranks:
                backward.enter_context(rank.python("torch/_tensor.py(626): backward"))
                rank.tid += 1
            for _ in range(ranks[0].layers):
                for rank, product in zip(ranks, products, strict=True):
                    with rank.host("cpu_op", "autograd::engine::evaluate_function: AddmmBackward0"):
                        rank.operator("aten::mm", [[TOKENS, WIDTH], [WIDTH, WIDTH]], GEMM, product)
                        rank.operator("aten::mm", [[WIDTH, TOKENS], [TOKENS, WIDTH]], GEMM, product)
                if len(ranks) > 1:
                    all_reduce(ranks, (2000 if fault == "comm" else 250) * US)
            for rank in ranks:
                rank.tid -= 1
        for rank, done in zip(ranks, done_before, strict=True):
            rank.free[COMPUTE_STREAM] = max(rank.free.values())
            with rank.host("user_annotation", "Optimizer.step#AdamW.step"):
                rank.operator("aten::_fused_adamw_", [], elementwise("FusedAdamFunctor"), 900 * US)
            # The host stays at most one step ahead of the device.
            rank.call("cudaEventSynchronize", done)


def serve_step(rank: Rank, step: int) -> None:
    """Every fifth step is a prefill, which runs eagerly. The others decode, by replaying a graph."""
    requests, tokens = 1 + step * 7 % 32, 256 * (1 + step // 5 % 8)
    is_prefill = step % 5 == 0
    batch = f"context_1({tokens})_generation_0(0)" if is_prefill else f"context_0(0)_generation_{requests}({requests})"
    with rank.python("engine.py(140): step"), rank.host("user_annotation", f"execute_{batch}"):
        if is_prefill:
            forward(rank, tokens * 300, reads_back=False)
        else:
            rank.call("cudaGraphLaunch")
            for _ in range(rank.layers):
                rank.kernel(ATTENTION, (40 + 6 * requests) * US)
                rank.kernel(GEMM, 250 * US)
    with rank.python("sampler.py(70): sample"):
        rank.item()
        rank.work(40 * US)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("out")
    parser.add_argument("--workload", choices=["training", "serving"], default="training")
    parser.add_argument("--fault", choices=["none", "loader", "sync", "comm", "late", "slow"], default="none")
    for name, default in ("ranks", 4), ("layers", 8), ("steps", 6), ("megabytes", 0), ("seed", 1), ("skew-ms", 0):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    Path(options.out).mkdir(parents=True, exist_ok=True)
    ranks = [Rank(number, options) for number in range(options.ranks)]
    culprit, step = random.Random(options.seed).randrange(options.ranks), 0
    while sum(rank.size for rank in ranks) < options.megabytes * 1e6 if options.megabytes else step < options.steps:
        if options.workload == "training":
            train_step(ranks, step, options.fault, culprit)
        for rank in ranks:
            if options.workload == "serving":
                serve_step(rank, step)
            rank.flush()
        step += 1
    for rank in ranks:
        rank.finish()
    totals = {"ops": sum(rank.ops for rank in ranks), "op_time": sum(rank.op_time for rank in ranks),
              "steps": step * len(ranks)}
    print(json.dumps(totals | ({"late_rank": culprit} if options.fault in ("late", "slow") else {})))


if __name__ == "__main__":
    main()
