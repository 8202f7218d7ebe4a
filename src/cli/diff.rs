//! `tracedrop diff`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Result, bail};
use clap::{Args, ValueHint};
use serde_json::{Map, Value, json};
use tracedrop_base::format;
use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_engine::Engine;
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{
    Change, Changes, Compare, Compared, Comparison, ListChanges, SIDES, Side, TopicInfo, Total,
};

use crate::FAILED;
use crate::document::{Document, Format, json_key, json_unit, name_cell};
use crate::files::Files;
use crate::gate::{JudgedRows, Limits, Verdict};
use crate::inputs::{Options, Session, warn_of_problems};
use crate::progress::with_bar;
use crate::terminal::Aligned::{self, Left, Right};
use crate::terminal::{printable_json, warn};

const REGRESSED: u8 = 1;

#[derive(Args)]
pub struct Diff {
    /// The run before: a file, a folder, an archive, or - for standard input
    #[arg(value_hint = ValueHint::AnyPath)]
    base: PathBuf,
    /// The run after
    #[arg(value_hint = ValueHint::AnyPath)]
    new: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
    /// Compare shares of each run's whole
    #[arg(long)]
    normalise: bool,
    /// The rows of each table in text and Markdown; JSON has all
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    rows: usize,
    #[command(flatten)]
    options: Options,
}

struct Section {
    topic: TopicInfo,
    measures: Vec<ColumnInfo>,
    rows: Vec<(Frame, Vec<Change>)>,
}

/// Every topic of a comparison.
struct Outcome {
    first: Compared,
    totals: Vec<Total>,
    notes: Vec<String>,
    sections: Vec<Section>,
}

impl Diff {
    pub fn run(self, output: &mut impl Write) -> Result<ExitCode> {
        let engine = self.open()?;
        let outcome = compare(&engine, self.normalise)?;
        outcome.notes.iter().for_each(|note| warn(note));
        let verdict = self.limits.are_set().then(|| self.judge(&engine, &outcome.first)).transpose()?;
        let written = if self.format == Format::Json {
            let report = as_json(&outcome, &self.limits, verdict.as_ref());
            writeln!(output, "{}", printable_json(&format!("{report:#}")))
        } else {
            let document = &mut Document { output, is_markdown: self.format == Format::Markdown };
            write_preface(document, &outcome, verdict.as_ref())
                .and_then(|()| write_tables(document, &outcome, self.rows))
        };
        // A reader that stops early, such as `head`, must not turn a regression into a pass.
        let written = written.and_then(|()| output.flush());
        let verdict = verdict.unwrap_or_default();
        verdict.regressions.iter().for_each(|sentence| warn(&format!("Regression: {sentence}")));
        verdict.doubts.iter().for_each(|sentence| warn(sentence));
        match verdict.is_regression() {
            Some(true) => Ok(ExitCode::from(REGRESSED)),
            Some(false) => Ok(written.map(|()| ExitCode::SUCCESS)?),
            None => Ok(ExitCode::from(FAILED)),
        }
    }

    fn open(&self) -> Result<Rc<Engine>> {
        let (symbols, read) = (self.options.read_symbols()?, |path| Files::read(std::slice::from_ref(path)));
        let Session { engine, summary, .. } = self.options.open(read(&self.new)?, &symbols)?;
        warn_of_problems(&self.options.open_baseline(&engine, read(&self.base)?, &symbols)?);
        warn_of_problems(&summary);
        Ok(engine)
    }

    fn judge(&self, engine: &Rc<Engine>, first: &Compared) -> Result<Verdict> {
        let topic = first.topics.first().filter(|_| self.limits.fail_any_above.is_some());
        let rows = topic.map(|topic| section(engine, topic, false)).transpose()?.map(|(mut section, _)| JudgedRows {
            measure: section.measures.swap_remove(0),
            rows: section.rows.into_iter().map(|(name, changes)| (name, changes[0])).collect(),
        });
        let new = engine.trace();
        self.limits.judge([new.baseline.as_deref().expect("it was opened"), &new], first, rows.as_ref())
    }
}

fn comparison(topic: Option<&TopicInfo>, is_normalised: bool) -> Comparison {
    Comparison {
        sides: [Side::BASELINE, Side::OPEN],
        topic: topic.map(|topic| topic.name.clone()),
        event: 0,
        is_normalised,
    }
}

fn section(engine: &Rc<Engine>, topic: &TopicInfo, is_normalised: bool) -> Result<(Section, Compared)> {
    let comparison = comparison(Some(topic), is_normalised);
    let compared = with_bar("Comparing", |report| engine.ask_reporting(Compare(comparison.clone()), report))?;
    let rows =
        with_bar("Comparing", |report| engine.ask_reporting(ListChanges(Changes { comparison, measure: 0 }), report))?;
    Ok((Section { topic: topic.clone(), measures: compared.measures.clone(), rows }, compared))
}

fn compare(engine: &Rc<Engine>, is_normalised: bool) -> Result<Outcome> {
    let first = with_bar("Comparing", |report| engine.ask_reporting(Compare(comparison(None, is_normalised)), report))?;
    if let (Err(failure), Err(_)) = (&first.topic, &first.overall) {
        bail!(failure.clone());
    }
    let notes = Vec::from_iter(first.topic.clone().err().map(|failure| failure.message));
    let mut outcome = Outcome { totals: first.totals.clone(), notes, sections: Vec::new(), first };
    for topic in &outcome.first.topics {
        let (section, Compared { totals, notes, .. }) = section(engine, topic, is_normalised)?;
        let more: Vec<_> = totals.into_iter().filter(|total| !outcome.totals.contains(total)).collect();
        outcome.totals.extend(more);
        outcome.notes.extend(notes);
        outcome.sections.push(section);
    }
    Ok(outcome)
}

/// Nobody who reads a pull request sees standard error, so Markdown starts with what is said there.
fn write_preface(document: &mut Document, outcome: &Outcome, verdict: Option<&Verdict>) -> io::Result<()> {
    if !document.is_markdown {
        return Ok(());
    }
    if let Some(verdict) = verdict {
        document.title(match verdict.is_regression() {
            Some(true) => "Regression",
            Some(false) => "No regression",
            None => "Cannot be judged",
        })?;
        verdict.regressions.iter().chain(&verdict.doubts).try_for_each(|sentence| document.paragraph(sentence))?;
    }
    outcome.notes.iter().try_for_each(|note| document.paragraph(note))
}

fn change_cells(change: Change, unit: Unit) -> impl Iterator<Item = Aligned> {
    change.texts(unit).map(Right).into_iter().chain([Left(change.remark().unwrap_or_default().into())])
}

fn headings(first: &str) -> Vec<Aligned> {
    let figures = [SIDES[0], SIDES[1], "Change", "Relative"].map(|name| Right(name.into()));
    [Left(first.into())].into_iter().chain(figures).chain([Left(String::new())]).collect()
}

fn write_tables(document: &mut Document, outcome: &Outcome, most_rows: usize) -> io::Result<()> {
    let totals = outcome.totals.iter().map(|Total { info, change }| {
        [Left(info.name.clone())].into_iter().chain(change_cells(*change, info.unit)).collect()
    });
    document.table("Totals", headings(""), totals.collect())?;
    for Section { topic, measures, rows } in &outcome.sections {
        let is_changed =
            |changes: &[Change]| changes.iter().any(|it| it.before != it.after && it.relative() != Some(0.0));
        let changed: Vec<_> = rows.iter().filter(|(_, changes)| is_changed(changes)).collect();
        if changed.is_empty() {
            document.paragraph(&format!(
                "{}: no change in {}",
                topic.name,
                format::counted(rows.len() as u64, "row")
            ))?;
            continue;
        }
        let mut heading = headings(&topic.row_name);
        heading.extend(measures.iter().skip(1).take(2).map(|measure| Right(measure.name.clone())));
        let lines = changed.iter().take(most_rows).map(|(name, changes)| {
            let others = changes.iter().zip(measures).skip(1).take(2).map(|(change, measure)| {
                let [before, after, ..] = change.texts(measure.unit);
                Right(format!("{before} → {after}"))
            });
            let name = name_cell(&name.to_string());
            [name].into_iter().chain(change_cells(changes[0], measures[0].unit)).chain(others).collect()
        });
        let shown = format::count(changed.len().min(most_rows) as u64);
        let changes = format::counted(changed.len() as u64, "change");
        let title = format!("{}, by {} ({shown} of {changes})", topic.name, measures[0].name);
        document.table(&title, heading, lines.collect())?;
    }
    Ok(())
}

fn change_as_json(change: Change, unit: Unit) -> Value {
    let number = |value: Option<f64>| match value {
        Some(value) if value.fract() == 0.0 && value.abs() < i64::MAX as f64 => json!(value as i64),
        other => json!(other),
    };
    json!({
        "before": number(change.before), "after": number(change.after), "change": number(change.difference()),
        "percent": change.relative().map(|relative| relative * 100.0), "noise": change.is_noise, "unit": json_unit(unit),
    })
}

fn as_json(outcome: &Outcome, limits: &Limits, verdict: Option<&Verdict>) -> Value {
    let entry = |info: &ColumnInfo, change| (json_key(&info.name), change_as_json(change, info.unit));
    let overall = outcome.first.overall.as_ref().ok().map(|Total { info, change }| {
        let mut overall = change_as_json(*change, info.unit);
        overall["measure"] = json_key(&info.name).into();
        overall
    });
    let totals: Map<_, _> = outcome.totals.iter().map(|total| entry(&total.info, total.change)).collect();
    let mut report = json!({
        "overall": overall, "totals": totals, "notes": outcome.notes,
        "fail_above": limits.fail_above, "fail_any_above": limits.fail_any_above,
        "regression": verdict.and_then(Verdict::is_regression),
        "regressed_rows": verdict.map(|verdict| &verdict.regressed_rows), "doubts": verdict.map(|verdict| &verdict.doubts),
    });
    for Section { topic, measures, rows } in &outcome.sections {
        let rows = rows.iter().map(|(name, changes)| {
            let measures = measures.iter().zip(changes).map(|(info, change)| entry(info, *change));
            Value::from_iter([("name".to_owned(), name.to_string().into())].into_iter().chain(measures))
        });
        report[json_key(&topic.name)] = rows.collect();
    }
    report
}
