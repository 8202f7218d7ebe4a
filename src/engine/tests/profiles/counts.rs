//! Rows that merge several samples, and time that is not CPU time.

use crate::support::*;

const FUNCTIONS: &str = "SELECT name, self_samples, total_samples, self_weight FROM function_stats ORDER BY name";

#[test]
fn a_folded_row_counts_as_its_samples() {
    let session = Session::of("main;work 500\nmain 2\n");
    assert_eq!(session.rows(FUNCTIONS), ["main|2|502|2", "work|500|500|500"]);
    assert_eq!(session.0.trace().runs()[0].totals().samples, 502);
}

#[test]
fn a_profile_with_two_sample_types_has_each_sample_once() {
    let session = Session::of(std::fs::read(tracedrop_testing::fixture("languages/go/cpu.pb.gz")).unwrap());
    let counted = session.rows("SELECT CAST(sum(weight) AS INTEGER) FROM sample WHERE event = 'samples'");
    assert_eq!(counted, [session.0.trace().runs()[0].totals().samples.to_string()]);
}

#[test]
fn the_two_sides_of_a_differential_file_are_different_samples() {
    let session = Session::of("main;work 500 300\nmain 2 1\n");
    assert_eq!(session.0.trace().runs()[0].totals().samples, 803);
}

#[test]
fn fractions_and_periods_are_no_numbers_of_samples() {
    assert_eq!(Session::of("main;work 2.5\nmain 2\n").rows(FUNCTIONS), ["main|1|2|2", "work|1|1|2.5"]);
    assert_eq!(Session::of("main;work 9000000000\nmain 2\n").rows(FUNCTIONS), ["main|1|2|2", "work|1|1|9000000000"]);
}

#[test]
fn a_wall_clock_gives_no_cpu_time() {
    let speedscope = r#"{"shared": {"frames": [{"name": "sleep"}]},
        "profiles": [{"type": "sampled", "unit": "seconds", "samples": [[0], [0]], "weights": [1, 1]}]}"#;
    let v8 = r#"{"nodes": [{"id": 1, "callFrame": {"functionName": "spawnSync"}}],
        "startTime": 0, "samples": [1, 1, 1], "timeDeltas": [1000, 1000, 1000]}"#;
    let findings = |text| Session::of(text).rows("SELECT title FROM finding");
    assert_eq!(findings(speedscope), ["sleep takes 100.0% of the recorded time"]);
    assert_eq!(findings(v8), ["spawnSync takes 100.0% of the wall time"]);
}
