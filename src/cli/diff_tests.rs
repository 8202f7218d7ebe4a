//! `tracedrop diff`

use serde_json::{Value, json};

use super::Folder;

const HOTSPOTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/hotspots");

/// Slices as (name, start, length), in microseconds.
fn trace(pid: u32, slices: &[(&str, u32, u32)]) -> String {
    let event = |(name, ts, dur): &(&str, u32, u32)| json!({"ph": "X", "name": name, "pid": pid, "tid": pid, "ts": ts, "dur": dur});
    json!({ "traceEvents": Value::from_iter(slices.iter().map(event)) }).to_string()
}

fn diff(folder: &Folder, arguments: &[&str]) -> (Value, String) {
    let outcome = folder.run(&[&["diff", "--format", "json", "--no-local-symbols"], arguments].concat());
    assert_eq!(outcome.status, 0, "{}", outcome.errors);
    (serde_json::from_str(&outcome.output).unwrap(), outcome.errors)
}

fn status(folder: &Folder, base: &str, new: &str, limit: &str) -> i32 {
    folder.run(&["diff", base, new, "--fail-above", limit]).status
}

#[test]
fn the_fixed_function_comes_first() {
    let [slow, fixed, bin] =
        ["slow.perf.data.gz", "fixed.perf.data.gz", "bin"].map(|name| format!("{HOTSPOTS}/{name}"));
    let (report, _) = diff(&Folder::with_files(&[]), &[&slow, &fixed, "--symbols", &bin]);
    // perf report has 1443 and 32 samples, each with a period of 10,101,010 ns.
    let first = &report["functions"][0];
    assert_eq!(first["name"], "init_jitter_buffer");
    assert_eq!([&first["samples"]["before"], &first["samples"]["after"]], [1443, 32]);
    assert_eq!((&first["self"]["change"], &first["self"]["noise"]), (&json!(-1411 * 10_101_010_i64), &json!(false)));
    assert_eq!([&report["overall"]["before"], &report["overall"]["after"]], [21_606_060_390_i64, 7_494_949_420]);
    let unchanged = report["functions"].as_array().unwrap().iter().find(|row| row["name"] == "hit_sphere").unwrap();
    assert_eq!(unchanged["self"]["noise"], true);
    // 21.606 s is 188.27% more than 7.495 s.
    let statuses = [(&slow, &fixed, "0"), (&fixed, &slow, "188.2"), (&fixed, &slow, "188.3%")];
    assert_eq!(statuses.map(|(base, new, limit)| status(&Folder::with_files(&[]), base, new, limit)), [0, 1, 0]);
}

#[test]
fn a_run_against_itself_shows_no_change() {
    let slow = format!("{HOTSPOTS}/slow.perf-script-srcline.txt.gz");
    let outcome = Folder::with_files(&[]).run(&["diff", &slow, &slow, "--fail-above", "0"]);
    assert_eq!(outcome.status, 0);
    assert!(outcome.output.contains("Functions: no change in"), "{}", outcome.output);
}

#[test]
fn with_no_binaries_it_says_what_is_unresolved() {
    let [slow, fixed] = ["slow.perf.data.gz", "fixed.perf-script.txt.gz"].map(|name| format!("{HOTSPOTS}/{name}"));
    let (report, errors) = diff(&Folder::with_files(&[]), &[&slow, &fixed]);
    assert!(errors.contains("Before: 100.0% is unresolved, for lack of the symbols of render-slow"), "{errors}");
    assert_eq!(
        [&report["functions"][0]["name"], &report["functions"][1]["name"]],
        ["[unknown] (render-slow)", "hit_sphere"]
    );
}

#[test]
fn slices_match_by_name_and_a_trace_is_judged_by_elapsed_time() {
    let base = trace(1, &[("step", 0, 100), ("<get of dict at 0x7f10>", 10, 20), ("old", 40, 5)]);
    let new = trace(9, &[("fresh", 5070, 40), ("<get of dict at 0x55ab>", 5000, 30), ("step", 5000, 110)]);
    let folder = Folder::with_files(&[("base", &base), ("new", &new)]);
    let (report, _) = diff(&folder, &["base", "new"]);
    let row = |row: &Value| json!([row["name"], row["self"]["change"], row["total"]["percent"], row["mean"]["before"]]);
    let expected = json!([
        ["fresh", 40_000, null, null],
        ["step", -35_000, 10.0, 100_000],
        ["<get of dict>", 10_000, 50.0, 20_000],
        ["old", -5000, -100.0, 5000],
    ]);
    assert_eq!(Value::from_iter(report["slices"].as_array().unwrap().iter().map(row)), expected);
    assert_eq!(["9.99", "10", "ten"].map(|limit| status(&folder, "base", "new", limit)), [1, 0, 2]);
    assert_eq!(status(&folder, "new", "base", "-20"), 1);
}

#[test]
fn growth_from_nothing_is_above_any_limit() {
    let folder = Folder::with_files(&[("none", &trace(1, &[("a", 5, 0)])), ("some", &trace(1, &[("a", 5, 1)]))]);
    assert_eq!([status(&folder, "none", "some", "1000"), status(&folder, "none", "none", "0")], [1, 0]);
}

#[test]
fn what_cannot_be_compared_is_refused_with_the_reason() {
    let fixed = format!("{HOTSPOTS}/fixed.perf-script.txt.gz");
    let folder = Folder::with_files(&[
        ("trace", &trace(1, &[("a", 0, 1)])),
        ("folded", "main;hit_sphere 3\nmain 1\n"),
        ("text", "?"),
    ]);
    let refusal = |arguments: &[&str]| {
        let outcome = folder.run(&[&["diff"], arguments].concat());
        assert_eq!((outcome.status, &*outcome.output), (2, ""));
        outcome.errors
    };
    assert!(refusal(&["trace", &fixed]).contains("before has slices, and the side after has sampled stacks"));
    assert!(refusal(&["text", "trace"]).contains("Cannot open text"));
    assert!(refusal(&["folded", &fixed, "--fail-above", "5"]).contains("no unit in common"));

    let (report, errors) = diff(&folder, &["folded", &fixed]);
    assert!(errors.contains("only shares can be compared"), "{errors}");
    let row = report["functions"].as_array().unwrap().iter().find(|row| row["name"] == "hit_sphere").unwrap();
    assert_eq!((&row["self"]["before"], &row["self"]["unit"]), (&json!(0.75), &json!("share")));
    assert!((row["self"]["after"].as_f64().unwrap() - 506.0 / 742.0).abs() < 1e-12);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let name = "clear\u{1b}[2J\u{9b}";
    let folder =
        Folder::with_files(&[("a\u{1b}", &trace(1, &[(name, 0, 10)])), ("b\u{1b}", &trace(1, &[(name, 0, 30)]))]);
    for format in ["text", "json"] {
        let outcome = folder.run(&["diff", "a\u{1b}", "b\u{1b}", "--format", format, "--fail-above", "1"]);
        assert!(outcome.output.contains("clear\\u"), "{}", outcome.output);
        assert!(!(outcome.output + &outcome.errors).contains(['\u{1b}', '\u{9b}']), "{format}");
    }
}
