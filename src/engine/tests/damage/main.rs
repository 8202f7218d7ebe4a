//! No file may cause a panic, a hang or a runaway allocation, and none that is cut off may pass for whole.
//!
//! `DAMAGE_ROUNDS` multiplies the number of cases. A file that fails is kept in `target/tmp`.

mod allocator;
mod changes;
mod exercise;
mod finds;
mod limits;
mod samples;
mod wasm32;
mod watch;

use std::path::Path;
use std::{env, fs};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use tracedrop_model::Bytes;
use tracedrop_protocol::session::Opened;

use crate::samples::{Files, Sample};

/// Any line may be the last of these, and any event the last of a Chrome trace, whose list need not be closed.
const OPEN_ENDED: &[&str] =
    &["akita-csv", "akita-json", "csv", "folded", "ftrace", "kallsyms", "lscpu", "perf-map", "perf-script", "systrace"];
/// Too little may be left of a shorter file to tell its format by.
const SHORTEST_TOLD: usize = 600;

fn rounds() -> usize {
    env::var("DAMAGE_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// Imports, analyses and scans `files`, under limits, and again with a 32-bit `usize`.
fn open(name: &str, files: Files) -> Result<Opened, String> {
    let copies = files.clone();
    let opened = watch::watch(name, watch::USUAL_MB, move || {
        let (engine, opened) =
            exercise::open(copies.into_iter().map(|(name, bytes)| (name, Bytes::new(bytes))).collect());
        exercise::scan_tables(&engine);
        opened
    })?;
    wasm32::compare(&files, &opened).map(|()| opened)
}

/// What is wrong with the way that `content` opens in the place of `sample`'s own, if anything.
fn fault(
    sample: &Sample,
    case: &str,
    content: Vec<u8>,
    judge: impl Fn(&Opened) -> Result<(), String>,
) -> Option<String> {
    let name = format!("{}.{case}", sample.name.replace('/', "_"));
    let fault = open(&name, sample.files(content.clone())).and_then(|opened| judge(&opened)).err()?;
    fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join(&name), content).unwrap();
    Some(format!("{name} {fault}"))
}

fn judge_cut(sample: &Sample, kept: usize, whole: &Opened, cut: &Opened) -> Result<(), String> {
    let own = |opened: &Opened| opened.summary.sources.iter().find(|source| source.name == sample.name).cloned();
    let totals = |opened: &Opened| opened.summary.runs.iter().map(|run| (run.totals, run.range)).collect::<Vec<_>>();
    let format = own(whole).and_then(|source| source.format);
    let refusal = own(cut).and_then(|source| source.role.refusal().map(str::to_owned));
    let sources = &cut.summary.sources;
    let is_told = sources.iter().any(|source| !source.problems.is_empty() || source.role.refusal().is_some());
    let ends_in_event = sample.content[..kept].trim_ascii_end().last().is_some_and(|last| b"},[".contains(last));
    let may_end_here =
        format.as_deref().is_some_and(|name| OPEN_ENDED.contains(&name) || name == "chrome-json" && ends_in_event);
    match refusal {
        Some(reason) if kept >= SHORTEST_TOLD && !whole.summary.runs.is_empty() && reason.contains("no format") => {
            Err("is not recognised".into())
        }
        _ if !is_told && !may_end_here && totals(cut) != totals(whole) => Err("loses events in silence".into()),
        _ => Ok(()),
    }
}

fn cut(samples: impl Iterator<Item = Sample>, cuts: usize) {
    let mut faults = Vec::new();
    for sample in samples {
        let whole = open(&sample.name, sample.files(sample.content.clone())).unwrap();
        let (length, cuts) = (sample.content.len(), cuts * rounds());
        // Denser towards the start, where the headers are, and off the round numbers at which pages end.
        for kept in (1..=cuts).map(|step| (length * step * step / (cuts * cuts)).saturating_sub(3)) {
            let cut_at = |kept: usize| {
                let judge = |cut: &Opened| judge_cut(&sample, kept, &whole, cut);
                fault(&sample, &format!("cut-{kept}"), sample.content[..kept].to_vec(), judge)
            };
            // Nothing tells a stream that is cut just between two packets from a whole one.
            faults.extend(cut_at(kept).and_then(|_| cut_at(kept + 1)));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

fn change(samples: impl Iterator<Item = Sample>, cases: usize) {
    let (mut runner, mut faults) = (TestRunner::deterministic(), Vec::new());
    let is_listed = |opened: &Opened| if opened.added.is_empty() { Err("is not listed".into()) } else { Ok(()) };
    for sample in samples {
        // Small files cost less, and more of their damage lands on structure.
        for case in 0..cases * rounds() * if sample.content.len() < 32 << 10 { 4 } else { 1 } {
            let content = changes::damage().new_tree(&mut runner).unwrap().current().applied_to(&sample.content);
            faults.extend(fault(&sample, &format!("change-{case}"), content, is_listed));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_cut_file_loads_with_a_notice_or_says_what_is_missing() {
    cut(samples::fixtures(), 16);
}

#[test]
#[ignore = "needs the corpus"]
fn so_does_a_cut_file_of_the_corpus() {
    cut(samples::corpus(), 2);
}

#[test]
fn a_changed_file_stays_within_the_limits() {
    change(samples::fixtures(), 12);
}

#[test]
#[ignore = "needs the corpus"]
fn so_does_a_changed_file_of_the_corpus() {
    change(samples::corpus(), 1);
}
