//! `tracedrop diff`

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use clap::Args;
use futures_lite::future::block_on;
use serde_json::{Map, Value, json};
use tracedrop_base::format;
use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::compare::{
    Change, Changes, Compare, Compared, Comparison, ListChanges, SIDES, Side, TopicInfo, Total,
};

use crate::files::Files;
use crate::open::{Options, Session, warn_of_problems};
use crate::report::{Format, write_section};
use crate::terminal::Aligned::{self, Left, Right};
use crate::terminal::{printable_json, warn};

const REGRESSED: u8 = 1;
/// Of a name in the text; a kernel's may fill a screen.
const LONGEST_NAME: usize = 60;

#[derive(Args)]
pub struct Diff {
    /// The run before: a file, a folder or an archive
    base: PathBuf,
    /// The run after
    new: PathBuf,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Exit with 1 if NEW is over this much worse: in summed sample weight for profiles, and otherwise in elapsed time
    #[arg(long, value_name = "PERCENT", value_parser = percent, allow_hyphen_values = true)]
    fail_above: Option<f64>,
    /// Compare shares of each run's whole
    #[arg(long)]
    normalise: bool,
    /// The rows of each table in the text; JSON has all
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    rows: usize,
    #[command(flatten)]
    options: Options,
}

fn percent(text: &str) -> Result<f64> {
    let number = text.trim_end_matches('%').parse().ok().filter(|number: &f64| number.is_finite());
    number.context("write it as a number, such as 5 or 2.5")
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
        let outcome = self.compare()?;
        outcome.notes.iter().for_each(|note| warn(note));
        let overall = outcome.first.overall.as_ref().map_err(Clone::clone);
        let verdict = self.fail_above.map(|limit| overall.map(|total| (exceeds(total.change, limit), total, limit)));
        let verdict = verdict.transpose().context("--fail-above cannot be judged")?;
        let written = match self.format {
            Format::Text => write_text(output, &outcome, self.rows),
            Format::Json => {
                let report = as_json(&outcome, self.fail_above, verdict.map(|(failed, ..)| failed));
                writeln!(output, "{}", printable_json(&format!("{report:#}")))
            }
        };
        // A reader that stops early, such as `head`, must not turn a regression into a pass.
        let written = written.and_then(|()| output.flush());
        if let Some((true, Total { info, change }, limit)) = verdict {
            let [before, after, _, relative] = change.texts(info.unit);
            warn(&format!("Regression: {} went from {before} to {after} ({relative}), above {limit}%.", info.name));
            return Ok(ExitCode::from(REGRESSED));
        }
        written?;
        Ok(ExitCode::SUCCESS)
    }

    fn compare(&self) -> Result<Outcome> {
        let (symbols, read) = (self.options.read_symbols()?, |path| Files::read(std::slice::from_ref(path)));
        let Session { engine, summary, .. } = self.options.open(read(&self.new)?, &symbols)?;
        warn_of_problems(&self.options.open_baseline(&engine, read(&self.base)?, &symbols)?);
        warn_of_problems(&summary);

        let sides = [Side::BASELINE, Side::OPEN];
        let about = |topic| Comparison { sides, topic, event: 0, is_normalised: self.normalise };
        let first = block_on(engine.ask(Compare(about(None))))?;
        if let (Err(failure), Err(_)) = (&first.topic, &first.overall) {
            bail!(failure.clone());
        }
        let notes = Vec::from_iter(first.topic.clone().err().map(|failure| failure.message));
        let mut outcome = Outcome { totals: first.totals.clone(), notes, sections: Vec::new(), first };
        for topic in outcome.first.topics.clone() {
            let Compared { totals, notes, measures, .. } =
                block_on(engine.ask(Compare(about(Some(topic.name.clone())))))?;
            let more: Vec<_> = totals.into_iter().filter(|total| !outcome.totals.contains(total)).collect();
            outcome.totals.extend(more);
            outcome.notes.extend(notes);
            let rows =
                block_on(engine.ask(ListChanges(Changes { comparison: about(Some(topic.name.clone())), measure: 0 })))?;
            outcome.sections.push(Section { topic, measures, rows });
        }
        Ok(outcome)
    }
}

/// Any growth from nothing is above every limit. The products keep a change of exactly `limit` from rounding over it.
fn exceeds(change: Change, limit: f64) -> bool {
    let (before, difference) = (change.before.unwrap_or(0.0), change.difference().unwrap_or(0.0));
    Change::exact(limit * before.abs(), difference * 100.0).difference().is_some_and(|excess| excess > 0.0)
}

fn change_cells(change: Change, unit: Unit) -> impl Iterator<Item = Aligned> {
    change.texts(unit).map(Right).into_iter().chain([Left(change.remark().unwrap_or_default().into())])
}

fn headings(first: &str) -> Vec<Aligned> {
    let figures = [SIDES[0], SIDES[1], "Change", "Relative"].map(|name| Right(name.into()));
    [Left(first.into())].into_iter().chain(figures).chain([Left(String::new())]).collect()
}

fn write_text(output: &mut impl Write, outcome: &Outcome, most_rows: usize) -> io::Result<()> {
    let totals = outcome.totals.iter().map(|Total { info, change }| {
        [Left(info.name.clone())].into_iter().chain(change_cells(*change, info.unit)).collect()
    });
    write_section(output, "Totals", [headings("")].into_iter().chain(totals).collect())?;
    for Section { topic, measures, rows } in &outcome.sections {
        let is_changed =
            |changes: &[Change]| changes.iter().any(|it| it.before != it.after && it.relative() != Some(0.0));
        let changed: Vec<_> = rows.iter().filter(|(_, changes)| is_changed(changes)).collect();
        if changed.is_empty() {
            writeln!(output, "{}: no change in {}\n", topic.name, format::counted(rows.len() as u64, "row"))?;
            continue;
        }
        let mut heading = headings(&topic.row_name);
        heading.extend(measures.iter().skip(1).take(2).map(|measure| Right(measure.name.clone())));
        let lines = changed.iter().take(most_rows).map(|(name, changes)| {
            let others = changes.iter().zip(measures).skip(1).take(2).map(|(change, measure)| {
                let [before, after, ..] = change.texts(measure.unit);
                Right(format!("{before} → {after}"))
            });
            let name = Left(format::shortened(&name.to_string(), LONGEST_NAME));
            [name].into_iter().chain(change_cells(changes[0], measures[0].unit)).chain(others).collect()
        });
        let shown = format::count(changed.len().min(most_rows) as u64);
        let changes = format::counted(changed.len() as u64, "change");
        let title = format!("{}, by {} ({shown} of {changes})", topic.name, measures[0].name);
        write_section(output, &title, [heading].into_iter().chain(lines).collect())?;
    }
    Ok(())
}

/// `Max delay` is `max_delay`.
fn key(name: &str) -> String {
    name.to_lowercase().replace([' ', '-'], "_")
}

fn change_as_json(change: Change, unit: Unit) -> Value {
    let number = |value: Option<f64>| match value {
        Some(value) if value.fract() == 0.0 && value.abs() < i64::MAX as f64 => json!(value as i64),
        other => json!(other),
    };
    let unit = match unit {
        Unit::Duration | Unit::Time => "ns",
        Unit::Bytes => "bytes",
        Unit::Share => "share",
        Unit::Count | Unit::Plain => "count",
    };
    json!({
        "before": number(change.before), "after": number(change.after), "change": number(change.difference()),
        "percent": change.relative().map(|relative| relative * 100.0), "noise": change.is_noise, "unit": unit,
    })
}

fn as_json(outcome: &Outcome, limit: Option<f64>, failed: Option<bool>) -> Value {
    let entry = |info: &ColumnInfo, change| (key(&info.name), change_as_json(change, info.unit));
    let overall = outcome.first.overall.as_ref().ok().map(|Total { info, change }| {
        let mut overall = change_as_json(*change, info.unit);
        overall["measure"] = key(&info.name).into();
        overall
    });
    let totals: Map<_, _> = outcome.totals.iter().map(|total| entry(&total.info, total.change)).collect();
    let mut report = json!({ "overall": overall, "fail_above": limit, "regression": failed, "totals": totals, "notes": outcome.notes });
    for Section { topic, measures, rows } in &outcome.sections {
        let rows = rows.iter().map(|(name, changes)| {
            let measures = measures.iter().zip(changes).map(|(info, change)| entry(info, *change));
            Value::from_iter([("name".to_owned(), name.to_string().into())].into_iter().chain(measures))
        });
        report[key(&topic.name)] = rows.collect();
    }
    report
}
