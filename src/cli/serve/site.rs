//! What the server answers: the page at `/TOKEN/`, and the listed files at `/TOKEN/files/NUMBER`.
//!
//! No part of a request is ever used as a path on disk.

use std::io::Read;
use std::ops::Range;

use anyhow::{Result, anyhow};
use serde_json::json;
use tiny_http::{Header, Method, Request, Response, StatusCode};
use tracedrop_base::Settings;
use tracedrop_model::Bytes;
use tracedrop_protocol::served::LIST_ID;

use crate::page::Page;

/// Other sites can neither frame nor embed what is served, and a link that leaves the page does not tell the token.
const COMMON_HEADERS: [(&str, &str); 6] = [
    ("Accept-Ranges", "bytes"),
    ("Cache-Control", "no-store"),
    ("Cross-Origin-Resource-Policy", "same-origin"),
    ("Referrer-Policy", "no-referrer"),
    ("X-Content-Type-Options", "nosniff"),
    ("X-Frame-Options", "DENY"),
];

type Reply = Response<Box<dyn Read>>;

pub struct Site {
    /// Other users of this machine can reach the port too, but they do not know this.
    pub token: String,
    /// Leads to the token once. They can see a browser's command line, so the browser is started with this.
    ticket: Option<String>,
    page: Bytes,
    files: Vec<Bytes>,
}

fn secret() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("The system gave no random numbers: {error}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Takes as long whichever letter differs.
fn is_secret(offered: &str, secret: &str) -> bool {
    offered.len() == secret.len() && offered.bytes().zip(secret.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b)) == 0
}

impl Site {
    pub fn new(page: Page, files: Vec<(String, Bytes)>, settings: &Settings) -> Result<Self> {
        let listed = files.iter().enumerate().map(|(number, (name, content))| {
            json!({ "name": name, "bytes": content.size(), "url": format!("files/{number}") })
        });
        let list = json!({ "files": Vec::from_iter(listed), "settings": Vec::from_iter(settings) });
        let list = list.to_string().replace('<', "\\u003c");
        let Page { before, after } = page.with_own_requests();
        let html = format!("{before}<script type=\"application/json\" id=\"{LIST_ID}\">{list}</script>\n{after}");
        let files = files.into_iter().map(|(_, content)| content).collect();
        Ok(Self { token: secret()?, ticket: None, page: Bytes::new(html.into_bytes()), files })
    }

    pub fn issue_ticket(&mut self) -> Result<&str> {
        Ok(self.ticket.insert(secret()?))
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        let field = |name| request.headers().iter().find(|it| it.field.equiv(name)).map(|it| it.value.as_str());
        if !field("Host").is_some_and(is_loopback_name) {
            return refusal(403, "This server answers only to localhost and 127.0.0.1.");
        } else if !matches!(request.method(), Method::Get | Method::Head) {
            return refusal(405, "This server only hands out files.").with_header(header("Allow", "GET, HEAD"));
        }
        let path = request.url().split('?').next().unwrap_or_default().strip_prefix('/').unwrap_or_default();
        let (offered, rest) = path.split_once('/').map_or((path, None), |(offered, rest)| (offered, Some(rest)));
        let has_token = is_secret(offered, &self.token);
        if has_token && rest.is_none() || self.ticket.take_if(|ticket| is_secret(offered, ticket)).is_some() {
            return refusal(303, "").with_header(header("Location", &format!("/{}/", self.token)));
        }
        let file = |rest: &str| self.files.get(rest.strip_prefix("files/")?.parse::<usize>().ok()?);
        match rest.filter(|_| has_token).map(|rest| (rest, file(rest))) {
            Some(("", _)) => reply(200, "text/html; charset=utf-8", &self.page),
            Some((_, Some(content))) => part_of(content, field("Range")),
            _ => refusal(404, "There is nothing here. Use the whole address that tracedrop open printed."),
        }
    }
}

/// A web page can point its own domain at this machine (DNS rebinding), and `Host` then gives it away. The port is not
/// compared, since `ssh -L` may forward from another.
fn is_loopback_name(host: &str) -> bool {
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|own| own.eq_ignore_ascii_case(name))
}

fn part_of(content: &Bytes, range: Option<&str>) -> Reply {
    const MEDIA_TYPE: &str = "application/octet-stream";
    let size = content.size();
    match range.and_then(|range| asked_bytes(range, size)) {
        None => reply(200, MEDIA_TYPE, content),
        Some(range) if range.is_empty() => {
            refusal(416, "").with_header(header("Content-Range", &format!("bytes */{size}")))
        }
        Some(Range { start, end }) => reply(206, MEDIA_TYPE, &content.slice(start, end - start))
            .with_header(header("Content-Range", &format!("bytes {start}-{}/{size}", end - 1))),
    }
}

/// One range, as in RFC 9110, section 14.1.2. That lets a server answer any other form with the whole file.
fn asked_bytes(range: &str, size: u64) -> Option<Range<u64>> {
    Some(match range.strip_prefix("bytes=")?.split_once('-')? {
        ("", length) => size.saturating_sub(length.parse().ok()?)..size,
        (first, "") => first.parse().ok()?..size,
        (first, last) => first.parse().ok()?..size.min(last.parse::<u64>().ok()?.saturating_add(1)),
    })
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("our headers are ASCII")
}

fn reply(status: u16, media_type: &str, body: &Bytes) -> Reply {
    let headers = COMMON_HEADERS.into_iter().chain([("Content-Type", media_type)]);
    let headers = headers.map(|(name, value)| header(name, value)).collect();
    let reader: Box<dyn Read> = Box::new(body.reader());
    Response::new(StatusCode(status), headers, reader, usize::try_from(body.size()).ok(), None)
        .with_chunked_threshold(usize::MAX)
}

fn refusal(status: u16, sentence: &str) -> Reply {
    reply(status, "text/plain; charset=utf-8", &Bytes::new(sentence.as_bytes().to_vec()))
}
