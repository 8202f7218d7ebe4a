//! The native command: the page's engine, with text for its answers.

mod diff;
mod document;
mod export;
mod files;
mod gate;
mod inputs;
mod local;
mod page;
mod progress;
mod report;
mod serve;
mod sql;
mod terminal;

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

/// For bad usage, a bad query, nothing readable, or a limit that cannot be judged.
const FAILED: u8 = 2;

/// Reads traces and profiles. A PATH is a file, a folder, an archive, or - for standard input.
#[derive(Parser)]
#[command(name = "tracedrop", version)]
enum Command {
    /// Show the files in the browser, with their symbols and sources
    Open(serve::Open),
    /// Describe the files: findings, top functions and the other main tables
    Report(report::Report),
    /// Run a SQL query on the files
    Sql(sql::Sql),
    /// Show what changed from one run to another
    Diff(diff::Diff),
    /// Write the files as a page, a flame graph, Chrome JSON, SQLite or Parquet
    Export(export::Export),
    /// Print the script with which a shell completes this command's options
    Completions { shell: clap_complete::Shell },
}

fn write_completions(shell: clap_complete::Shell, output: &mut impl Write) -> anyhow::Result<ExitCode> {
    // The generator panics if its reader has gone, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "tracedrop", &mut script);
    output.write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    let mut output = BufWriter::new(io::stdout().lock());
    let outcome = match Command::parse() {
        Command::Open(open) => open.run(&mut output),
        Command::Report(report) => report.run(&mut output),
        Command::Sql(sql) => sql.run(&mut output),
        Command::Diff(diff) => diff.run(&mut output),
        Command::Export(export) => export.run(&mut output),
        Command::Completions { shell } => write_completions(shell, &mut output),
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
