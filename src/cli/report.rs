//! `tracedrop report`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};
use tracedrop_base::table::{Cell, ColumnInfo};
use tracedrop_base::{Role, format};
use tracedrop_protocol::domain::{GetMainTables, RankedTable};
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_protocol::session::{RunInfo, SourceInfo, Summary};

use crate::document::{Document, Format, json_key, json_unit, name_cell};
use crate::inputs::{Inputs, Session, describe_problem, warn_of_problems};
use crate::progress::with_bar;
use crate::terminal::Aligned::{Left, Name, Right};
use crate::terminal::{printable, printable_json};

/// With its cost and kind in front, a finding then fits a terminal of 120 columns.
const FINDING_WIDTH: usize = 80;

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The rows of each table
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    rows: u32,
}

impl Report {
    pub fn run(self, output: &mut impl Write) -> Result<ExitCode> {
        let Session { engine, summary, .. } = self.inputs.open()?;
        let findings = with_bar("Analysing", |report| engine.ask_reporting(GetFindings, report))?;
        let tables =
            with_bar("Ranking", |report| engine.ask_reporting(GetMainTables { most_rows: self.rows }, report))?;
        // The report lists them too, and on one screen once is enough.
        if self.format == Format::Json || !io::stdout().is_terminal() {
            warn_of_problems(&summary);
        }
        if self.format == Format::Json {
            let mut report = as_json(&summary, &findings);
            report["tables"] = tables.iter().map(table_as_json).collect();
            writeln!(output, "{}", printable_json(&format!("{report:#}")))?;
        } else {
            let document = &mut Document { output, is_markdown: self.format == Format::Markdown };
            write_files(document, &summary, self.rows as usize)?;
            write_findings(document, &summary, &findings)?;
            tables.iter().try_for_each(|table| write_table(document, &summary, table))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What a run holds, by the names of the JSON report.
fn totals(run: &RunInfo) -> Vec<(String, u64)> {
    let Value::Object(totals) = json!(run.totals) else { unreachable!("a struct is an object") };
    totals.into_iter().map(|(name, count)| (name, count.as_u64().unwrap_or(0))).collect()
}

/// The title of a table that shows `shown` of its rows.
fn title_of_part(title: &str, shown: usize, all: u64) -> String {
    if (shown as u64) < all { format!("{title} ({shown} of {})", format::count(all)) } else { title.to_owned() }
}

/// Hundreds of ranks would bury the findings, so only `most_rows` of the files that were read as usual are listed.
fn write_files(document: &mut Document, summary: &Summary, most_rows: usize) -> io::Result<()> {
    let mut usual = 0;
    let listed = summary.sources.iter().filter(|source| {
        let is_usual = source.role == Role::Events && source.sql_schema.is_none();
        usual += usize::from(is_usual);
        !is_usual || usual <= most_rows
    });
    let sources = listed.map(|source| {
        let format = source.format.clone().unwrap_or_default();
        vec![Name(source.name.clone()), Left(format), Right(format::bytes(source.bytes)), Left(describe_role(source))]
    });
    let headings = vec![Left("File".into()), Left("Format".into()), Right("Size".into()), Left("Role".into())];
    let sources: Vec<_> = sources.collect();
    document.table(&title_of_part("Sources", sources.len(), summary.sources.len() as u64), headings, sources)?;

    let problems = summary.sources.iter().flat_map(|source| {
        source.problems.iter().map(|problem| vec![Name(source.name.clone()), Left(describe_problem(problem))])
    });
    document.table("Import problems", vec![Left("File".into()), Left("Problem".into())], problems.collect())?;

    let runs = summary.runs.iter().filter_map(|run| {
        let held = totals(run).into_iter().filter(|&(_, count)| count > 0);
        let plural = |name: String| match &*name {
            "samples" => run.samples_heading().0.to_lowercase(),
            _ => name.replace('_', " "),
        };
        let held = held.map(|(name, count)| format::counted(count, plural(name).trim_end_matches('s')));
        let held = held.collect::<Vec<_>>().join(", ");
        let length = run.range.map(|range| format::duration(range.duration()));
        (!held.is_empty()).then(|| vec![Name(run.name.clone()), Right(length.unwrap_or_default()), Left(held)])
    });
    let mut runs: Vec<_> = runs.collect();
    let title = title_of_part("Totals", most_rows, runs.len() as u64);
    runs.truncate(most_rows);
    document.table(&title, vec![Left("Run".into()), Right("Length".into()), Left("Holds".into())], runs)
}

fn write_findings(document: &mut Document, summary: &Summary, findings: &[Finding]) -> io::Result<()> {
    let width = if document.is_markdown { usize::MAX } else { FINDING_WIDTH };
    let findings = findings.iter().flat_map(|finding| {
        let run = run_of(summary, finding).filter(|_| summary.runs.len() > 1).map(|run| format!("in {}", run.name));
        let place = Vec::from_iter(finding.time.map(|time| format!("at {}", time.start)).into_iter().chain(run));
        let place = if place.is_empty() { String::new() } else { format!(" See it {}.", place.join(" ")) };
        let title = Left(finding.title.clone());
        let first = vec![Right(finding.cost_text()), Left(finding.kind.clone()), title];
        let detail = printable(&finding.detail).into_owned() + &printable(&place);
        let lines = textwrap::wrap(&detail, textwrap::Options::new(width).break_words(false));
        let lines = lines.into_iter().map(|line| vec![Right(String::new()), Left(String::new()), Left(line.into())]);
        [first].into_iter().chain(lines).collect::<Vec<_>>()
    });
    document.table(
        "Findings",
        vec![Right("Cost".into()), Left("Kind".into()), Left("Finding".into())],
        findings.collect(),
    )
}

fn write_table(document: &mut Document, summary: &Summary, ranked: &RankedTable) -> io::Result<()> {
    let (columns, rows) = (&ranked.table.columns, &ranked.table.rows);
    let has_values = |place: usize| rows.iter().any(|row| row[place] != Cell::Null);
    let shown = || columns.iter().enumerate().filter(|&(place, column)| !column.hidden && has_values(place));
    let is_text = |place: usize| rows.iter().any(|row| matches!(row[place], Cell::Text(_)));
    let run_in = |row: &[Cell]| summary.runs.iter().find(|run| row.last() == Some(&run.id.0.into()));
    let names_runs = summary.runs.len() > 1 && rows.iter().any(|row| run_in(row).is_some());
    let aligned = |place, text| if is_text(place) { Left(text) } else { Right(text) };
    let headings = shown().map(|(place, column)| aligned(place, column.name.clone()));
    let lines = rows.iter().map(|row| {
        let cells = shown().map(|(place, column)| match &row[place] {
            Cell::Text(text) => name_cell(text),
            cell => aligned(place, cell.shown(column.unit).into_owned()),
        });
        cells.chain(names_runs.then(|| name_cell(run_in(row).map_or("", |run| &run.name)))).collect()
    });
    let title = title_of_part(&ranked.title, rows.len(), ranked.row_count);
    document.table(&title, headings.chain(names_runs.then(|| Left("Run".into()))).collect(), lines.collect())
}

fn table_as_json(RankedTable { domain, title, table, row_count }: &RankedTable) -> Value {
    let entry = |(column, cell): (&ColumnInfo, &Cell)| {
        let value = match cell {
            Cell::Null => Value::Null,
            Cell::Integer(integer) => json!(integer),
            Cell::Real(real) => json!(real),
            text => json!(text.text()),
        };
        (json_key(&column.name), value)
    };
    let rows = table.rows.iter().map(|row| Value::from_iter(table.columns.iter().zip(row).map(entry)));
    let measures = table.columns.iter().filter(|column| column.unit != Default::default());
    let units = Value::from_iter(measures.map(|column| (json_key(&column.name), json_unit(column.unit))));
    json!({ "domain": domain, "title": title, "row_count": row_count, "units": units, "rows": Value::from_iter(rows) })
}

fn run_of<'a>(summary: &'a Summary, finding: &Finding) -> Option<&'a RunInfo> {
    summary.runs.iter().find(|run| run.id == finding.run)
}

fn describe_role(source: &SourceInfo) -> String {
    let role = source.role.name().replace('_', " ");
    match (source.role.refusal(), &source.sql_schema) {
        (Some(reason), _) => format!("{role}: {reason}"),
        (_, Some(schema)) => format!("{role}; in SQL as {schema}"),
        _ => role,
    }
}

fn as_json(summary: &Summary, findings: &[Finding]) -> Value {
    let sources = summary.sources.iter().map(|source| {
        json!({
            "id": source.id, "run_id": source.run, "name": source.name, "format": source.format, "bytes": source.bytes,
            "sql_schema": source.sql_schema, "role": source.role.name(), "reason": source.role.refusal(),
        })
    });
    let problems = summary.sources.iter().flat_map(|source| {
        source.problems.iter().map(|problem| {
            json!({
                "source_id": source.id, "kind": problem.kind, "count": problem.count,
                "first_offset": problem.first_offset, "message": problem.message,
            })
        })
    });
    let runs = summary.runs.iter().map(|run| {
        let (ts, dur) = run.range.map(|range| (run.shift.to_own(range.start), range.duration())).unzip();
        json!({ "id": run.id, "name": run.name, "host": run.host, "ts": ts, "dur": dur, "totals": run.totals })
    });
    let findings = findings.iter().map(|finding| {
        let time = finding.time.zip(run_of(summary, finding));
        let (ts, dur) = time.map(|(time, run)| (run.shift.to_own(time.start), time.duration())).unzip();
        json!({
            "run_id": finding.run, "kind": finding.kind, "impact_ns": finding.time_cost(),
            "impact_bytes": finding.bytes_cost(), "title": finding.title,
            "detail": finding.detail, "ts": ts, "dur": dur, "upid": finding.process, "utid": finding.thread,
        })
    });
    let mut all = json!({});
    for (name, count) in summary.runs.iter().flat_map(totals) {
        all[&name] = (all[&name].as_u64().unwrap_or(0) + count).into();
    }
    json!({
        "sources": Value::from_iter(sources), "import_problems": Value::from_iter(problems),
        "runs": Value::from_iter(runs), "totals": all, "findings": Value::from_iter(findings),
    })
}
