//! Serves the built site to this machine alone.

use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use tiny_http::{Header, Response, ResponseBox, Server};

use crate::workspace::{files_under, read};

const USUAL_PORT: u16 = 8080;

pub fn site(folder: &Path, port: Option<u16>) -> Result<()> {
    let listen = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
    let listener = match port {
        Some(port) => listen(port).with_context(|| format!("cannot listen on port {port}"))?,
        None => listen(USUAL_PORT).or_else(|_| listen(0))?,
    };
    println!("Tracedrop is at http://{}/", listener.local_addr()?);
    for request in Server::from_listener(listener, None).map_err(|error| anyhow!(error))?.incoming_requests() {
        let response = answer(folder, request.url()).unwrap_or_else(|| Response::empty(404).boxed());
        if let Err(error) = request.respond(response) {
            eprintln!("A reply was cut short: {error}");
        }
    }
    Ok(())
}

fn answer(folder: &Path, url: &str) -> Option<ResponseBox> {
    let (name, kind) = match url.split('?').next()? {
        "/" | "/index.html" => ("index.html", "text/html; charset=utf-8"),
        "/offline.js" => ("offline.js", "text/javascript"),
        path => (path.strip_prefix('/')?, "application/octet-stream"),
    };
    // The name comes from the folder's listing, so no request can lead out of the folder.
    let name = files_under(folder).ok()?.into_iter().find(|listed| listed == name)?;
    let response = Response::from_data(read(&folder.join(name)).ok()?);
    Some(response.with_header(Header::from_bytes("Content-Type", kind).ok()?).boxed())
}
