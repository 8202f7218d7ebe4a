"""Run HolisticTraceAnalysis on a folder of traces: the analyses that `tracedrop report` has a counterpart of.

Its queue length and critical path, which take it longest, are left out. So is its search for stragglers, which fails on
these traces.
"""
import importlib
import sys

analysis = importlib.import_module("hta.trace_analysis").TraceAnalysis(trace_dir=sys.argv[1])
ranks = sorted(analysis.t.traces)
analysis.get_temporal_breakdown(visualize=False)
analysis.get_idle_time_breakdown(ranks=ranks, visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
analysis.get_comm_comp_overlap(visualize=False)
analysis.get_cuda_kernel_launch_stats(ranks=ranks, visualize=False)
