use std::hash::{BuildHasher, RandomState};

use tracedrop_protocol::gpu::{GpuList, Scope};
use tracedrop_testing::corpus;

use crate::support::{Session, simulated, traces_at};

/// Simulates a fault on a new seed. Returns the findings as `kind rank title detail`, the late rank, and the options.
fn plant(options: &str) -> (Vec<String>, Option<i64>, String) {
    let seed = RandomState::new().hash_one(0) % 1_000_000;
    let options = format!("{options} --seed {seed} --ranks {} --skew-ms {}", 2 + seed % 5, seed % 3 * 100);
    let (files, totals) = simulated(&options);
    let sql = "select kind, rank, title, detail from finding join run using (run_id) order by impact_ns desc";
    (Session::open(files).lines(sql), totals["late_rank"].as_i64(), options)
}

fn assert_top(findings: &[String], start: &str, mentions: &[&str], options: &str) {
    let is_right = |top: &String| top.starts_with(start) && mentions.iter().all(|part| top.contains(part));
    assert!(findings.first().is_some_and(is_right), "{options}: {findings:#?}");
}

#[test]
fn a_healthy_job_has_no_findings() {
    for workload in ["training", "serving --steps 20"] {
        let (findings, _, options) = plant(&format!("--workload {workload}"));
        assert_eq!(findings, [""; 0], "{options}");
    }
}

#[test]
fn a_rank_that_is_last_by_chance_is_not_blamed_for_waits_behind_compute() {
    // Rank 1 is about 150 µs behind, and so is last at all 16 all-reduces.
    let session = Session::open(simulated("--ranks 2 --steps 2 --seed 919884").0);
    assert_eq!(session.lines("select max(n) from (select sum(is_last) n from collective group by run_id)"), ["16"]);
    assert_eq!(session.lines("select title from finding"), [""; 0]);
}

#[test]
fn a_fault_of_every_rank_is_found_once() {
    let faults = [
        ("loader", "gpu_idle", &["decode_images (data.py:31)", "next_batch", "with_stack=False"][..]),
        ("sync", "blocking_sync", &["aten::item", "check_finite"]),
        ("comm", "exposed_communication", &["ncclKernel_AllReduce"]),
    ];
    for (fault, kind, mentions) in faults {
        let (findings, _, options) = plant(&format!("--fault {fault}"));
        assert_top(&findings, kind, mentions, &options);
        assert_eq!(
            findings.iter().filter(|finding| finding.starts_with(kind) || finding.starts_with("late_rank")).count(),
            1,
            "{options}"
        );
    }
}

#[test]
fn a_late_rank_is_blamed_with_its_reason_whatever_the_clocks() {
    for (fault, reason) in [("late", "decode_images"), ("slow", "sm90_xmma_gemm")] {
        let (findings, late, options) = plant(&format!("--fault {fault}"));
        assert_top(&findings, &format!("late_rank {} ", late.unwrap()), &[reason], &options);
        assert_eq!(findings.len(), 1, "{options}: {findings:#?}");
    }
}

#[test]
fn two_recordings_of_the_same_ranks_are_not_paired_with_each_other() {
    let session = Session::open(simulated("--ranks 2 --steps 2 --seed 1").0);
    session.add(simulated("--ranks 2 --steps 3 --seed 2 --skew-ms 90000").0);
    assert_eq!(session.lines("select count(distinct id), count(*) from collective"), ["40 80"]);
}

#[test]
#[ignore = "needs the corpus"]
fn real_faults_are_blamed_and_busy_devices_left_alone() {
    let open = |name: &str| Session::open(traces_at(&corpus("public/gpu/pytorch").join(name)));
    let late = "select rank, impact_ns from finding join run using (run_id) where kind = 'late_rank'";
    assert_eq!(open("dlrm-8rank").lines(late), ["7 9241000"]);
    assert_eq!(
        open("hta-2rank").lines("select kind from finding where kind in ('gpu_idle', 'late_rank')"),
        ["gpu_idle"]
    );

    let vllm = open("vllm-gptoss-a");
    let idle = vllm.lines("select title, detail from finding where kind = 'gpu_idle'");
    assert_top(&idle, "Rank 0", &["aten::sort", "apply_top_k_top_p", "9.1"], "vLLM");
    assert!(vllm.listed(Scope::default(), GpuList::LongestGaps, &["Host function"])[0] == "aten::sort");
    for healthy in ["vllm-decode-full", "vllm-piecewise", "qwen-h100", "qwen-mi300", "mi210-gpu-only"] {
        assert_eq!(open(healthy).lines("select title from finding"), [""; 0], "{healthy}");
    }
}
