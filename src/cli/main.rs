//! The native command: the page's engine, with text for its answers.

mod diff;
mod files;
mod local;
mod open;
mod progress;
mod report;
mod sql;
mod terminal;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::Parser;

/// For bad usage, a bad query or nothing readable.
const FAILED: u8 = 2;

/// Reads traces and profiles. A PATH is a file, a folder or an archive.
#[derive(Parser)]
#[command(name = "tracedrop", version)]
enum Command {
    /// Describe the files: sources, import problems, totals and findings
    Report(report::Report),
    /// Run a SQL query on the files
    Sql(sql::Sql),
    /// Show what changed from one run to another
    Diff(diff::Diff),
}

fn main() -> ExitCode {
    let mut output = BufWriter::new(io::stdout().lock());
    let outcome = match Command::parse() {
        Command::Report(report) => report.run(&mut output),
        Command::Sql(sql) => sql.run(&mut output),
        Command::Diff(diff) => diff.run(&mut output),
    };
    let flushed = output.flush();
    match outcome
        .and_then(|status| if status == ExitCode::SUCCESS { Ok(flushed.map(|()| status)?) } else { Ok(status) })
    {
        Ok(status) => status,
        // The reader, such as `head`, has all that it wants.
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            format!("tracedrop: {error:#}").lines().for_each(terminal::warn);
            ExitCode::from(FAILED)
        }
    }
}
