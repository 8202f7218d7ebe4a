use std::io::{Cursor, Seek, Write};

use async_compression::futures::bufread::ZstdEncoder;
use futures_lite::AsyncReadExt;
use futures_lite::future::block_on;
use tracedrop_base::Role;
use tracedrop_model::Bytes;
use tracedrop_trace::Trace;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::*;

fn json(name: &str, ts: i64) -> Vec<u8> {
    format!(r#"[{{"ph":"X","name":"{name}","ts":{ts},"dur":1}}]"#).into_bytes()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

fn zstd(content: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    block_on(ZstdEncoder::new(content).read_to_end(&mut packed)).unwrap();
    packed
}

fn tar(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, *content).unwrap();
    }
    archive.into_inner().unwrap()
}

fn stored_zip(name: &str, content: &[u8]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    archive.start_file(name, options).unwrap();
    archive.write_all(content).unwrap();
    archive.finish().unwrap().into_inner()
}

fn roles(trace: &Trace) -> Vec<(&str, &Role)> {
    trace.sources.iter().map(|source| (&*source.name, &source.role)).collect()
}

#[test]
fn wrapping_and_encoding_change_nothing() {
    let plain = json("é😀", 1);
    let units = || "\u{feff}".encode_utf16().chain(str::from_utf8(&plain).unwrap().encode_utf16());
    let (little, big): (Vec<_>, Vec<_>) =
        (units().flat_map(u16::to_le_bytes).collect(), units().flat_map(u16::to_be_bytes).collect());
    for (wrapping, content) in [
        ("gzip", gzip(&plain)),
        ("two gzip members", [gzip(&plain[..9]), gzip(&plain[9..])].concat()),
        ("two zstd frames", [zstd(&plain[..9]), zstd(&plain[9..])].concat()),
        ("tar.zst of gzip", zstd(&tar(&[("a", &gzip(&plain))]))),
        ("zip in tar.gz", gzip(&tar(&[("a", &stored_zip("b", &plain))]))),
        ("UTF-16 LE", little),
        ("UTF-16 BE in gzip", gzip(&big)),
    ] {
        for trace in [open(&content), open_in_chunks(&content, &[1, 3])] {
            assert_eq!(outline(&trace), ["Thread 0:", "é😀 1..2"], "{wrapping}");
            assert_eq!(problems(&trace), NONE, "{wrapping}");
        }
    }
}

#[test]
fn a_deflated_zip_opens_and_its_checksum_is_checked() {
    let mut zip = include_bytes!("../../../../tests/fixtures/deflated.zip").to_vec();
    assert_eq!(outline(&open(&zip)), ["Thread 0:", "zipped 1..2"]);
    assert_eq!(problems(&open(&zip)), NONE);
    let directory = zip.windows(4).position(|magic| magic == b"PK\x01\x02").unwrap();
    zip[directory + 16] ^= 1;
    assert_eq!(problems(&open(&zip)), ["1 read_error"]);
}

#[test]
fn a_cut_gzip_keeps_what_came_before() {
    let text: String = (0..20_000).map(|ts| format!(r#"{{"ph":"i","ts":{ts}}},"#)).collect();
    let packed = gzip(format!("[{text}]").as_bytes());
    let trace = open(&packed[..packed.len() / 2]);
    assert!((9_000..11_000).contains(&trace.runs()[0].totals().slices));
    assert!(problems(&trace).contains(&"1 read_error".to_owned()));
}

/// A deflated member, a stored zip, and a long deflated member.
fn fill_zip(mut archive: ZipWriter<impl Write + Seek>, is_wide: bool) {
    let long: String = (0..20_000).map(|ts| format!(r#"{{"ph":"i","ts":{ts}}},"#)).collect();
    let deflated = SimpleFileOptions::default().large_file(is_wide);
    let stored = deflated.compression_method(CompressionMethod::Stored);
    let members =
        [(json("a", 1), deflated), (stored_zip("b", &json("b", 2)), stored), (format!("[{long}]").into(), deflated)];
    for (number, (content, options)) in members.into_iter().enumerate() {
        archive.start_file(number.to_string(), options).unwrap();
        archive.write_all(&content).unwrap();
    }
    archive.finish().unwrap();
}

#[test]
fn a_cut_zip_keeps_the_members_before_the_cut_and_the_start_of_the_last() {
    for (is_streamed, is_wide) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut zip = Vec::new();
        match is_streamed {
            true => fill_zip(ZipWriter::new_stream(&mut zip), is_wide),
            false => fill_zip(ZipWriter::new(Cursor::new(&mut zip)), is_wide),
        }
        let slices = |trace: &Trace| trace.runs().iter().map(|run| run.totals().slices).collect::<Vec<_>>();

        let without_directory = open(&zip[..zip.len() - 30]);
        assert_eq!(slices(&without_directory), [1, 1, 20_000], "{is_streamed} {is_wide}");
        assert_eq!(problems(&without_directory), ["1 damaged_archive"]);
        let half = open(&zip[..zip.len() / 2]);
        assert!(matches!(slices(&half)[..], [1, 1, 8_000..12_000]), "{is_streamed} {is_wide}: {:?}", slices(&half));
        assert!(problems(&half).contains(&"1 read_error".to_owned()));
    }
}

#[test]
fn a_folder_lists_every_file_and_counts_a_recording_once() {
    let members =
        [("r10", &json("b", 5)[..]), ("r2", &json("a", 1)), ("r2.gz", &gzip(&json("a", 1))), ("z.txt", b"notes")];
    let trace = open(tar(&members));
    let skipped = Role::Skipped("it is in no format that Tracedrop reads".into());
    assert_eq!(
        roles(&trace),
        [
            ("file/r2", &Role::Events),
            ("file/r2.gz", &Role::OtherEncoding),
            ("file/r10", &Role::Events),
            ("file/z.txt", &skipped)
        ]
    );
    assert_eq!(trace.runs().len(), 2);
}

#[test]
fn runs_line_up_only_when_they_share_a_clock() {
    let epoch = 1_700_000_000_000_000;
    let trace = open_files([epoch + 30, epoch, 5].map(|ts| ("file", Bytes::new(json("a", ts)))).into());
    let starts: Vec<_> = trace.runs().iter().map(|run| run.shift().to_session(run.range.unwrap().start).0).collect();
    assert_eq!(starts, [30_000, 0, 0]);
}

#[test]
fn endless_wrapping_and_other_compressions_are_refused_with_the_cause() {
    let wrapped = (0..12).fold(json("a", 1), |content, _| gzip(&content));
    assert!(open(wrapped).sources[0].role.refusal().unwrap().contains("more than 8"));
    assert!(open(b"\xfd7zXZ\0\0\x04").sources[0].role.refusal().unwrap().contains("xz -d"));
    assert!(open(&stored_zip("a", b"text")[..20]).sources[0].role.refusal().unwrap().contains("cut off"));
}
