//! Other projects' test files against those projects' own results.

use std::fs;

use tracedrop_testing::corpus;

use crate::support::*;

/// These results lack their input's last sample.
const SHORT_RESULTS: [&str; 4] =
    ["perf-dd-stacks-01", "perf-iperf-stacks-pidtid-01", "perf-java-stacks-01", "perf-vertx-stacks-01"];

/// The peers tidy names, each in its own way. The first letters of a name survive that.
fn outline<'a>(frames: impl Iterator<Item = &'a str>) -> String {
    let frames = frames.map(|name| {
        let name = if name.contains('/') { name.trim_start_matches('L') } else { name };
        if name.starts_with('[') {
            String::new()
        } else {
            name.chars().take_while(char::is_ascii_alphanumeric).take(6).collect()
        }
    });
    frames.collect::<Vec<_>>().join(";")
}

#[test]
#[ignore = "needs the corpus"]
fn perf_script_folds_as_flamegraph_and_inferno_fold_it() {
    let folder = corpus("public/perf-script");
    for entry in fs::read_dir(folder.join("expected")).unwrap() {
        let result = entry.unwrap().path();
        let stem = result.file_name().unwrap().to_str().unwrap().split("-collapsed").next().unwrap();
        let text = String::from_utf8(read(&folder.join(format!("{stem}.txt")))).unwrap();
        let session = Session::of(if SHORT_RESULTS.contains(&stem) {
            text.trim_end().rsplit_once("\n\n").unwrap().0
        } else {
            &text
        });
        assert_eq!(session.problems(), [""; 0], "{stem}");
        let event = session.0.trace().runs()[0].sampled[0].name.clone();
        let filter = if stem == "single-line-stacks" { "true".into() } else { format!("event = '{event}'") };
        let found = session.stacks("replace(replace(name, ';', ':'), '|', ':')", &filter);
        let found = found.iter().map(|row| row.split('|').collect::<Vec<_>>());
        let found = sum(found.map(|row| (outline(row[0].split(';')), row[2].parse().unwrap())));
        let expected = fs::read_to_string(&result).unwrap();
        let expected = expected.lines().map(|line| line.rsplit_once(' ').unwrap());
        assert_eq!(
            found,
            sum(expected.map(|(stack, weight)| (outline(stack.split(';').skip(1)), weight.parse().unwrap()))),
            "{stem}"
        );
    }
    let without_results =
        ["speedscope-forks.txt", "speedscope-with-header.txt", "firefox-gzip.perf.gz"].map(String::from);
    for name in without_results.into_iter().chain(SHORT_RESULTS.map(|stem| format!("{stem}.txt"))) {
        let text = String::from_utf8(read(&folder.join(&name))).unwrap();
        let samples = text.lines().filter(|line| line.starts_with(|first: char| first.is_alphabetic())).count();
        assert_eq!(Session::of(text).rows("SELECT count(*) FROM sample"), [samples.to_string()], "{name}");
    }
}

#[test]
#[ignore = "needs the corpus"]
fn folded_files_keep_every_stack_and_weight() {
    let public = corpus("public");
    let folders = ["folded", "folded/expected", "perf-script/expected"];
    let paths = folders
        .into_iter()
        .flat_map(|folder| fs::read_dir(public.join(folder)).unwrap())
        .map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "txt")) {
        let text = fs::read_to_string(&path).unwrap();
        let has_two =
            ["differential.txt", "diff-default.txt", "diff-normalize.txt"].iter().any(|name| path.ends_with(name));
        let thousandths = |weight: &str| Some((weight.parse::<f64>().ok()? * 1000.0).round() as u64);
        let expected = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
            let (stack, weight) = line.trim().rsplit_once(' ')?;
            Some((
                if has_two { stack.rsplit_once(' ')?.0 } else { stack }.trim_end_matches([' ', ';']).to_owned(),
                thousandths(weight)?,
            ))
        });
        let found = Session::of(&*text).stacks("name", "event != 'before'");
        let found = found.iter().map(|row| row.rsplitn(3, '|').collect::<Vec<_>>());
        assert_eq!(
            sum(found.map(|row| (row[2].into(), thousandths(row[0]).unwrap()))),
            sum(expected),
            "{}",
            path.display()
        );
    }
}

#[test]
#[ignore = "needs the corpus"]
fn javascript_profiles_keep_every_sample() {
    let public = corpus("public");
    let profiles =
        ["chrome65-simple", "chrome65-sucrase", "node10"].map(|name| format!("other-profiles/{name}.cpuprofile"));
    let traces = [
        "devtools-116.json",
        "devtools-141.json",
        "devtools-70-worker.json",
        "hermes-samples.json",
        "chrome-perf-samples.json.gz",
    ];
    for name in profiles.into_iter().chain(traces.map(|name| format!("chrome-json/{name}"))) {
        let bytes = read(&public.join(&name));
        let json: serde_json::Value = serde_json::from_slice(&bytes).unwrap();
        let events = json.as_array().or(json["traceEvents"].as_array()).into_iter().flatten();
        let lists = events.map(|event| &event["args"]["data"]["cpuProfile"]["samples"]).chain([&json["samples"]]);
        let samples: usize = lists.filter_map(|list| list.as_array()).map(Vec::len).sum();
        let session = Session::of(bytes);
        assert_eq!(session.rows("SELECT count(*), count(ts) FROM sample"), [format!("{samples}|{samples}")], "{name}");
        // That trace was trimmed, and lost chunks that define frames.
        let lacks_frames = session.problems().iter().any(|problem| problem.starts_with("unknown_frame"));
        assert_eq!(lacks_frames, name.contains("141"), "{name}");
    }
}
