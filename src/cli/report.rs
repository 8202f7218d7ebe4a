//! `tracedrop report`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use futures_lite::future::block_on;
use serde_json::{Value, json};
use tracedrop_base::format;
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_protocol::session::{RunInfo, SourceInfo, Summary};

use crate::open::{Inputs, Session, describe_problem, warn_of_problems};
use crate::terminal::Aligned::{self, Left, Right};
use crate::terminal::{Layout, printable_json};

#[derive(Args)]
pub struct Report {
    #[command(flatten)]
    inputs: Inputs,
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Report {
    pub fn run(self, output: &mut impl Write) -> Result<ExitCode> {
        let Session { engine, summary, .. } = self.inputs.open()?;
        let findings = block_on(engine.ask(GetFindings))?;
        // The report lists them too, and on one screen once is enough.
        if self.format == Format::Json || !io::stdout().is_terminal() {
            warn_of_problems(&summary);
        }
        match self.format {
            Format::Text => write_text(output, &summary, &findings)?,
            Format::Json => writeln!(output, "{}", printable_json(&format!("{:#}", as_json(&summary, &findings))))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What a run holds, by the names of the JSON report.
fn totals(run: &RunInfo) -> Vec<(String, u64)> {
    let Value::Object(totals) = json!(run.totals) else { unreachable!("a struct is an object") };
    totals.into_iter().map(|(name, count)| (name, count.as_u64().unwrap_or(0))).collect()
}

fn write_text(output: &mut impl Write, summary: &Summary, findings: &[Finding]) -> io::Result<()> {
    let sources = summary.sources.iter().map(|source| {
        let format = source.format.clone().unwrap_or_default();
        vec![Left(source.name.clone()), Left(format), Right(format::bytes(source.bytes)), Left(describe_role(source))]
    });
    write_section(output, "Sources", sources.collect())?;

    let problems = summary.sources.iter().flat_map(|source| {
        source.problems.iter().map(|problem| vec![Left(source.name.clone()), Left(describe_problem(problem))])
    });
    write_section(output, "Import problems", problems.collect())?;

    let runs = summary.runs.iter().filter_map(|run| {
        let held = totals(run).into_iter().filter(|&(_, count)| count > 0);
        let held = held.map(|(name, count)| format::counted(count, name.replace('_', " ").trim_end_matches('s')));
        let held = held.collect::<Vec<_>>().join(", ");
        let length = run.range.map(|range| format::duration(range.duration()));
        (!held.is_empty()).then(|| vec![Left(run.name.clone()), Right(length.unwrap_or_default()), Left(held)])
    });
    write_section(output, "Totals", runs.collect())?;

    let findings = findings.iter().flat_map(|finding| {
        let run = run_of(summary, finding).filter(|_| summary.runs.len() > 1).map(|run| format!(", in {}", run.name));
        let time = finding.time.map(|time| format!(", at {}", time.start));
        let title = format!("{}{}{}", finding.title, time.unwrap_or_default(), run.unwrap_or_default());
        [
            vec![Right(format::duration(finding.impact_ns)), Left(finding.kind.clone()), Left(title)],
            vec![Right(String::new()), Left(String::new()), Left(finding.detail.clone())],
        ]
    });
    write_section(output, "Findings", findings.collect())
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

pub fn write_section(output: &mut impl Write, title: &str, rows: Vec<Vec<Aligned>>) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(output, "{title}")?;
    let layout = Layout::fitting(&rows);
    rows.iter().try_for_each(|row| layout.write(output, "  ", row))?;
    writeln!(output)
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
            "run_id": finding.run, "kind": finding.kind, "impact_ns": finding.impact_ns, "title": finding.title,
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
