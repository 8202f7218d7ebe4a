//! `--fail-above` and `--fail-any-above`, and the Markdown for a pull request.

use serde_json::{Value, json};

use super::Folder;

/// Slices on one thread as (name, start, length) in microseconds. One with no length never ends.
fn trace(slices: &[(&str, u32, Option<u32>)]) -> String {
    let event = |(name, ts, dur): &(&str, u32, Option<u32>)| match dur {
        Some(dur) => json!({"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": ts, "dur": dur}),
        None => json!({"ph": "B", "name": name, "pid": 1, "tid": 1, "ts": ts}),
    };
    json!({ "traceEvents": Value::from_iter(slices.iter().map(event)) }).to_string()
}

fn status(base: &str, new: &str, options: &[&str]) -> i32 {
    Folder::with_files(&[("base", base), ("new", new)]).run(&[&["diff", "base", "new"], options].concat()).status
}

#[test]
fn one_function_that_grew_fails_although_the_total_fell() {
    let (base, new) = ("main;big 9700\nmain;parse 300\n", "main;big 5000\nmain;parse 3200\n");
    assert_eq!(status(base, new, &["--fail-above", "0"]), 0);
    // It grew by 2,900, which is 29% of the base's 10,000.
    assert_eq!(["28.9", "29"].map(|limit| status(base, new, &["--fail-any-above", limit])), [1, 0]);
    assert_eq!(status(base, new, &["--fail-any-above", "29", "--normalise"]), 0);

    let outcome =
        Folder::with_files(&[("a", base), ("b", new)]).run(&["diff", "a", "b", "--fail-any-above=10", "--format=json"]);
    let report: Value = serde_json::from_str(&outcome.output).unwrap();
    assert_eq!((&report["regression"], &report["regressed_rows"]), (&json!(true), &json!(["parse"])));
    assert!(outcome.errors.contains("parse went from 300 to 3,200"), "{}", outcome.errors);
}

#[test]
fn noise_and_newly_named_code_are_no_regression() {
    // From 5 samples to 9 is within 1.96 × √14.
    assert_eq!(status("main;a 5\nmain;b 5\n", "main;a 9\nmain;b 1\n", &["--fail-any-above", "10"]), 0);
    assert_eq!(status("main;[unknown] 500\nmain 500\n", "main;parse 500\nmain 500\n", &["--fail-any-above", "10"]), 2);
    assert_eq!(status("main;[unknown] 5\nmain 995\n", "main;parse 500\nmain 500\n", &["--fail-any-above", "10"]), 1);
}

#[test]
fn a_total_is_noise_only_within_the_step_of_its_timer() {
    let gate = |base: u32, new: u32, limit| {
        status(&format!("main;a {base}\n"), &format!("main;a {new}\n"), &["--fail-above", limit])
    };
    // A program that runs for 3.9 steps gets 3 samples or 4. None gets both 3 and 5, or 100 and 110.
    assert_eq!([gate(3, 4, "5"), gate(3, 5, "5"), gate(100, 110, "5"), gate(100, 99, "-5")], [0, 1, 1, 1]);

    let folder = Folder::with_files(&[("a", "main;a 100\n"), ("b", "main;a 110\n")]);
    let report: Value = serde_json::from_str(&folder.run(&["diff", "a", "b", "--format=json"]).output).unwrap();
    assert_eq!((&report["overall"]["noise"], &report["functions"][0]["self"]["noise"]), (&json!(false), &json!(true)));
}

#[test]
fn a_cut_side_is_refused_unless_the_rest_of_it_cannot_matter() {
    let steps = |count: u32| trace(&Vec::from_iter((0..count).map(|step| ("step", step * 100, Some(100)))));
    let (whole, short) = (steps(10), steps(2));
    let cut = &whole[..whole.len() / 2];
    let pairs = [(&*whole, cut), (cut, &whole), (cut, cut), (&short, cut), (cut, &short)];
    for gate in ["--fail-above", "--fail-any-above"] {
        assert_eq!(pairs.map(|(base, new)| status(base, new, &[gate, "5"])), [2, 2, 2, 1, 0], "{gate}");
    }
    assert_eq!(status(&whole, cut, &[]), 0);
}

#[test]
fn a_run_that_hung_is_no_improvement() {
    let finished = trace(&[("main", 0, Some(1000))]);
    let hung = trace(&[("main", 0, None), ("work", 0, Some(10))]);
    let two_steps = trace(&[("step", 0, Some(500)), ("step", 500, Some(500))]);
    let hung_at_its_last_event = trace(&[("step", 0, Some(500)), ("step", 500, None)]);
    let stopped_while_saving = trace(&[("main", 0, Some(500)), ("save the trace", 500, None)]);
    let slow_and_hung = trace(&[("main", 0, None), ("work", 0, Some(2000))]);
    let pairs = [
        (&finished, &hung, 2),
        (&hung, &finished, 2),
        (&two_steps, &hung_at_its_last_event, 2),
        (&finished, &stopped_while_saving, 0),
        (&finished, &slow_and_hung, 1),
        (&hung, &hung, 0),
    ];
    for (base, new, expected) in pairs {
        for gate in ["--fail-above", "--fail-any-above"] {
            assert_eq!(status(base, new, &[gate, "5"]), expected, "{gate} {base} {new}");
        }
    }
}

#[test]
fn markdown_leads_with_the_verdict_and_keeps_names_as_text() {
    let name = "a|b `c` <img src=x> @all";
    let folder = Folder::with_files(&[("a", &trace(&[(name, 0, Some(10))])), ("b", &trace(&[(name, 0, Some(30))]))]);
    let outcome = folder.run(&["diff", "a", "b", "--format", "markdown", "--fail-any-above", "50"]);
    let lines: Vec<_> = outcome.output.lines().collect();
    assert_eq!((outcome.status, lines[0]), (1, "### Regression"));
    assert!(lines[2].starts_with(r"a\|b \`c\` \<img src=x\> @&#8288;all went from 10 µs to 30 µs"), "{}", lines[2]);
    assert!(
        outcome.output.contains(r"| `` a\|b `c` <img src=x> @all `` | 10 µs | 30 µs | +20 µs |"),
        "{}",
        outcome.output
    );
}

#[test]
fn a_benchmark_is_judged_by_its_latencies_and_its_failures() {
    let result = |ttft: f64, completed: u32| {
        json!({"num_prompts": 100, "completed": completed, "duration": 10.0, "request_throughput": 10.0, "median_ttft_ms": ttft})
            .to_string()
    };
    for option in ["--fail-above", "--fail-any-above"] {
        let news = [result(54.0, 100), result(56.0, 100), result(20.0, 50)];
        assert_eq!(news.map(|new| status(&result(50.0, 100), &new, &[option, "10"])), [0, 1, 1], "{option}");
    }
}
