//! Past each limit of docs/formats.md, a file is refused or its part is skipped, with the cause and in bounded memory.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use tracedrop_model::{Blob, Bytes};
use tracedrop_protocol::session::Opened;

use crate::exercise;
use crate::samples::fixture;
use crate::watch::{USUAL_MB, watch};

/// A start, a part over and over, and an end, which takes no memory however long it is.
struct Repeated {
    start: Vec<u8>,
    part: Vec<u8>,
    times: u64,
    end: Vec<u8>,
}

fn repeated(start: impl Into<Vec<u8>>, part: impl Into<Vec<u8>>, times: u64, end: impl Into<Vec<u8>>) -> Repeated {
    Repeated { start: start.into(), part: part.into(), times, end: end.into() }
}

impl Blob for Repeated {
    fn size(&self) -> u64 {
        self.start.size() + self.part.size() * self.times + self.end.size()
    }

    fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> io::Result<()> {
        while !buffer.is_empty() {
            let piece = match (offset.checked_sub(self.start.size()), offset.checked_sub(self.size() - self.end.size()))
            {
                (_, Some(within)) => &self.end[within as usize..],
                (Some(within), _) => &self.part[(within % self.part.size()) as usize..],
                _ => &self.start[offset as usize..],
            };
            offset += buffer.write(piece)? as u64;
        }
        Ok(())
    }
}

fn open(content: impl Blob + 'static, most_mb: isize) -> Opened {
    watch("limit", most_mb, || exercise::open(vec![("input".into(), Bytes::new(content))]).1).unwrap()
}

fn assert_refused(content: impl Blob + 'static, most_mb: isize, cause: &str) {
    let error = open(content, most_mb).error.unwrap();
    assert!(error.contains(cause), "{error}");
}

fn problems(opened: &Opened) -> Vec<&str> {
    opened.summary.sources[0].problems.iter().map(|problem| problem.kind.as_str()).collect()
}

fn megabyte_of(text: &str) -> String {
    text.repeat((1 << 20) / text.len())
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_file_that_is_too_large_for_its_format_is_refused_by_its_size_or_as_it_unpacks() {
    assert_refused(repeated("a,b\n", megabyte_of("1,2\n"), 5000, ""), USUAL_MB, "at most 1 GB");
    // The allocator of these tests holds both blocks while one grows.
    let speedscope = gzip(r#"{"shared": {"frames": ["#);
    assert_refused(repeated(speedscope, gzip(megabyte_of("{ },")), 100_000, ""), 1600, "at most 1 GB");
}

#[test]
fn a_line_that_is_too_long_is_skipped() {
    let opened = open(repeated("a;b 1\n".repeat(20_000), megabyte_of("x"), 200, " 1\na;c 1\n"), USUAL_MB);
    assert_eq!((problems(&opened), opened.summary.runs[0].totals.samples), (vec!["long_line"], 20_001));
}

#[test]
fn an_event_that_is_too_long_is_skipped() {
    let event = r#"{"ph":"i","ts":1,"name":"a"#;
    let opened =
        open(repeated(format!("[{event}\"}},\n{event}"), megabyte_of("x"), 300, format!("\"}},\n{event}\"}}]")), 800);
    assert_eq!((problems(&opened), opened.summary.runs[0].totals.slices), (vec!["malformed_event"], 2));
}

#[test]
fn a_packet_that_is_too_long_ends_the_trace() {
    let start = [&fixture("small/trace.pftrace").1[..], b"\x0a\xff\xff\xff\xff\x0f"].concat();
    let opened = open(repeated(start, megabyte_of("x"), 5000, ""), 800);
    assert!(opened.error.is_none() && problems(&opened).contains(&"cut_off"), "{:?}", problems(&opened));
}

#[test]
fn arguments_may_nest_without_end() {
    let depth = 200_000;
    let text = format!(r#"[{{"ph":"i","ts":1,"args":{}1{}}}]"#, r#"{"a":["#.repeat(depth), "]}".repeat(depth));
    assert_eq!(open(text.into_bytes(), USUAL_MB).summary.runs[0].totals.slices, 1);
}

#[test]
fn an_archive_of_too_many_files_is_not_listed_to_its_end() {
    let mut header = tar::Header::new_gnu();
    header.set_path("a").unwrap();
    header.set_size(0);
    header.set_cksum();
    assert_refused(repeated("", header.as_bytes(), 100_000_000, ""), 200, "more than 500000 files");
}

#[test]
fn a_table_that_is_too_wide_says_so() {
    assert_refused(format!("{}1\n", "1,".repeat(2000)).repeat(3).into_bytes(), USUAL_MB, "2001 columns");
}
