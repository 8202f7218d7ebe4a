//! Build, serve, test and benchmark tasks. `./run` installs the tools that they need and then calls these.

mod check;
mod function_order;
mod licenses;
mod manual;
mod modules;
mod package;
mod page;
mod serve;
mod workspace;

use std::env;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::package::Options;
use crate::workspace::{Workspace, run};

#[derive(Parser)]
#[command(bin_name = "./run")]
enum Task {
    /// Write pkg/tracedrop.html, pkg/site/ and the native command
    Build(Options),
    /// Build the page and serve it on this machine
    Serve {
        #[command(flatten)]
        options: Options,
        /// The port to listen on [default: 8080, or any other if that is taken]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Run every check and test
    Test,
    /// Run only the damage tests, natively and in WebAssembly
    Damage,
    /// Time opening large traces, beside other viewers
    Bench {
        /// [FILTER] [--runs N] [--no-peers] [--beside PAGE] [--megabytes N]
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Compare what Tracedrop and each format's own tool read from files
    Conformance {
        /// PATH... [--rows N]
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

impl Task {
    fn perform(self) -> Result<()> {
        let workspace = Workspace::locate()?;
        match self {
            Self::Build(options) => package::everything(&workspace, options),
            Self::Serve { options, port } => serve::site(&package::page(&workspace, options)?, port),
            Self::Test => check::everything(&workspace),
            Self::Damage => run(check::rust_tests(&workspace)?.args(["--test", "damage"])),
            Self::Bench { arguments } => {
                package::page(&workspace, Options::default())?;
                if env::var_os("TRACEDROP_CLI").is_none() {
                    package::command_without_page(&workspace)?;
                }
                run(workspace.command("node bench/main.mjs").args(arguments))
            }
            Self::Conformance { arguments } => {
                if env::var_os("TRACEDROP_CLI").is_none() {
                    package::command_without_page(&workspace)?;
                }
                run(workspace.command("node conformance/main.mjs").args(arguments))
            }
        }
    }
}

fn main() -> ExitCode {
    let Err(error) = Task::parse().perform() else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
