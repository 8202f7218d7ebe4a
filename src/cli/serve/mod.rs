//! `tracedrop open`: hands the page and the files to a browser, which does all the analysis.

mod site;

use std::env;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener};
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use tiny_http::Server;
use tracedrop_base::Role;
use tracedrop_model::Bytes;

use self::site::Site;
use crate::inputs::{Inputs, Session, warn_of_problems};
use crate::local;
use crate::page::PageOption;
use crate::terminal::warn;

/// A browser keeps notes and markers apart by port, so they come back only if the port is the same.
const USUAL_PORT: u16 = 9417;

#[derive(Args)]
pub struct Open {
    #[command(flatten)]
    inputs: Inputs,
    /// The port to listen on [default: 9417, or any other if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    page: PageOption,
}

impl Open {
    pub fn run(self, output: &mut impl Write) -> Result<ExitCode> {
        let page = self.page.load()?;
        let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let listener = match self.port {
            Some(port) => listen(port).with_context(|| format!("Cannot listen on port {port}"))?,
            None => listen(USUAL_PORT).or_else(|_| listen(0))?,
        };
        let mut site = Site::new(page, self.files_to_serve()?, &self.inputs.options.settings())?;
        let address = listener.local_addr()?;
        writeln!(output, "http://{address}/{}/", site.token)?;
        output.flush()?;
        if env::var_os("SSH_CONNECTION").is_some() {
            let port = address.port();
            warn(&format!("To open that address on your own machine, run there: ssh -N -L {port}:{address} THIS_HOST"));
        }
        warn("The page reads the files as it needs them, so keep this running. Ctrl+C ends it.");
        if !self.no_browser && has_a_browser() {
            let ticket = site.issue_ticket()?;
            if let Err(error) = open::that_detached(format!("http://{address}/{ticket}/")) {
                warn(&format!("No browser could be started ({error}). Open the address yourself."));
            }
        }
        for request in Server::from_listener(listener, None).map_err(|error| anyhow!(error))?.incoming_requests() {
            let response = site.answer(&request);
            // A browser that closes its tab cuts a reply short, and that harms nobody.
            request.respond(response).ok();
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The files are opened here once, to learn which symbols and sources they need. That memory is then given back.
    fn files_to_serve(&self) -> Result<Vec<(String, Bytes)>> {
        let Session { engine, summary, mut files } = self.inputs.open()?;
        warn_of_problems(&summary);
        let trace = engine.trace();
        let sources =
            if self.inputs.options.no_local_symbols { Default::default() } else { local::find_sources(&trace, &files) };
        let skipped = trace.sources.iter().filter(|source| matches!(source.role, Role::Skipped(_)));
        let skipped: std::collections::HashSet<_> = skipped.map(|source| (&source.name, source.bytes)).collect();
        files.contents.retain(|(name, content)| !skipped.contains(&(name, content.size())));
        files.append(sources);
        Ok(files.contents)
    }
}

/// With no display, `xdg-open` would start a text browser that cannot run the page.
fn has_a_browser() -> bool {
    !cfg!(target_os = "linux")
        || ["DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME"].iter().any(|name| env::var_os(name).is_some())
}
