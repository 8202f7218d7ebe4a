//! What `tracedrop open` serves and refuses. Each test talks only to the server that it has started itself.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Folder, TRACE};

/// Has the landmarks of the real page, which the browser tests use.
const PAGE: &str = r#"<meta content="connect-src 'none'" /><style id="own-style"></style>"#;

struct Server {
    process: Child,
    address: String,
    token: String,
}

struct Reply {
    status: u16,
    head: String,
    body: String,
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

impl Server {
    fn start(folder: &Folder, arguments: &[&str]) -> Self {
        fs::write(folder.0.path().join("page.html"), PAGE).unwrap();
        let mut command =
            folder.command(&[&["open", "--no-browser", "--port=0", "--page=page.html"], arguments].concat());
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (address, token) = line.strip_prefix("http://").unwrap().trim_end_matches('/').split_once('/').unwrap();
        Self { process, address: address.into(), token: token.into() }
    }

    fn send(&self, method_and_path: &str, headers: &str) -> Reply {
        let (mut stream, mut reply) = (TcpStream::connect(&self.address).unwrap(), Vec::new());
        let request = format!("{method_and_path} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n");
        stream.write_all(request.replace("TOKEN", &self.token).as_bytes()).unwrap();
        stream.read_to_end(&mut reply).unwrap();
        let reply = String::from_utf8_lossy(&reply);
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Reply { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn get(&self, path: &str) -> Reply {
        self.send(&format!("GET {path}"), &format!("Host: {}\r\n", self.address))
    }

    fn listed(&self) -> Vec<String> {
        let page = self.get("/TOKEN/").body;
        let list = page.split_once(r#"id="tracedrop-served">"#).unwrap().1.split_once("</script>").unwrap().0;
        let list: Value = serde_json::from_str(list).unwrap();
        list["files"].as_array().unwrap().iter().map(|file| file["name"].as_str().unwrap().to_owned()).collect()
    }
}

#[test]
fn it_listens_on_loopback_behind_a_fresh_token_and_checks_the_host() {
    let folder = Folder::with_trace();
    let [server, another] = [(); 2].map(|()| Server::start(&folder, &["trace.json"]));
    assert!(server.address.starts_with("127.0.0.1:") && server.token.len() == 32 && server.token != another.token);
    assert_eq!(server.get("/TOKEN/files/0").body, TRACE);
    for path in
        ["/", "/files/0", "//files/0", &format!("/{}/files/0", another.token), &format!("/{}/", &server.token[1..])]
    {
        let reply = server.get(path);
        assert!(reply.status == 404 && !(reply.head + &reply.body).contains(&server.token), "{path}");
    }
    // `ssh -L 5000:…` makes the browser name another port.
    let hosts = [
        "localhost:5000",
        "[::1]:5000",
        "127.0.0.1",
        "other.example",
        "localhost.other.example:80",
        "127.0.0.1:80.example",
    ];
    let statuses = hosts.map(|host| server.send("GET /TOKEN/", &format!("Host: {host}\r\n")).status);
    assert_eq!(statuses, [200, 200, 200, 403, 403, 403]);
    assert_eq!(
        [server.send("GET /TOKEN/", "").status, server.send("PUT /TOKEN/files/0", "Host: localhost\r\n").status],
        [403, 405]
    );
}

#[test]
fn it_serves_only_what_it_listed() {
    let folder = Folder::with_files(&[("<!--<script>.json", TRACE), ("notes.txt", "Not a trace.")]);
    let server = Server::start(&folder, &["<!--<script>.json", "notes.txt"]);
    assert_eq!(server.listed(), ["<!--<script>.json"]);
    assert!(!server.get("/TOKEN/").body.contains("<!--"));
    let notes = folder.0.path().join("notes.txt");
    for path in
        ["files/1", "files/-1", "notes.txt", "files/../notes.txt", "files/0/../../notes.txt", notes.to_str().unwrap()]
    {
        assert_eq!(server.get(&format!("/TOKEN/{path}")).status, 404, "{path}");
    }
}

#[test]
fn it_answers_range_requests() {
    let folder = Folder::with_trace();
    let (server, size) = (Server::start(&folder, &["trace.json"]), TRACE.len());
    let ask = |range: &str| server.send("GET /TOKEN/files/0", &format!("Host: localhost\r\nRange: bytes={range}\r\n"));
    for (range, start, end) in
        [("2-9", 2, 10), ("5-", 5, size), ("-3", size - 3, size), ("7-18446744073709551615", 7, size)]
    {
        let reply = ask(range);
        assert_eq!((reply.status, &*reply.body), (206, &TRACE[start..end]));
        assert!(reply.head.contains(&format!("Content-Range: bytes {start}-{}/{size}", end - 1)), "{}", reply.head);
    }
    assert_eq!([format!("{size}-"), "9-2".into(), "x-y".into()].map(|range| ask(&range).status), [416, 416, 200]);
}

#[test]
fn a_source_file_that_only_the_recording_names_is_not_served() {
    let folder = Folder::with_files(&[("private.c", "int key = 7;\n")]);
    let frames = json!([{ "name": "main", "file": folder.0.path().join("private.c"), "line": 1 }]);
    let profile =
        json!({ "type": "sampled", "unit": "none", "startValue": 0, "endValue": 1, "samples": [[0]], "weights": [1] });
    let schema = "https://www.speedscope.app/file-format-schema.json";
    let file = json!({ "$schema": schema, "shared": { "frames": frames }, "profiles": [profile] });
    fs::write(folder.0.path().join("profile.json"), file.to_string()).unwrap();
    assert_eq!(Server::start(&folder, &["profile.json"]).listed(), ["profile.json"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_binary_leads_to_its_source_code_and_to_no_other_file() {
    use std::time::{Duration, SystemTime};

    use crate::symbol_tests::Identity;

    // The fixture was compiled in /tmp/demo. A folder whose name is as long can take its place in the debug information.
    let sources = tempfile::Builder::new().prefix("").rand_bytes(4).tempdir_in("/tmp").unwrap();
    let (folder, source) = (Folder::with_files(&[("private.txt", "Not code.")]), sources.path().join("render.c"));
    fs::write(&source, "int main;").unwrap();
    let binary = folder.install("bin/render-slow", "app");
    let mut bytes = fs::read(&binary).unwrap();
    while let Some(place) = bytes.windows(9).position(|window| window == b"/tmp/demo") {
        bytes[place..place + 9].copy_from_slice(sources.path().as_os_str().as_encoded_bytes());
    }
    fs::write(&binary, bytes).unwrap();
    folder.record(&binary, Identity::BuildId);
    let listed = |options: &[&str]| Server::start(&folder, &[&["perf.data"], options].concat()).listed();
    let all = ["perf.data", binary.to_str().unwrap(), source.to_str().unwrap()];
    assert_eq!(listed(&[]), all);
    assert_eq!(listed(&["--no-local-symbols"]), all[..1]);

    fs::File::open(&source).unwrap().set_modified(SystemTime::now() + Duration::from_secs(60)).unwrap();
    assert_eq!(listed(&[]), all[..2]);
    fs::remove_file(&source).unwrap();
    std::os::unix::fs::symlink(folder.0.path().join("private.txt"), &source).unwrap();
    assert_eq!(listed(&[]), all[..2]);
}
