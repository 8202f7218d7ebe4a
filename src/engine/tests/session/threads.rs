//! Files that are decoded or unpacked on other threads give what one thread gives.

use std::cell::Cell;
use std::fmt::Write;
use std::io;
use std::rc::Rc;

use futures_lite::future::block_on;
use futures_lite::stream;
use tracedrop_engine::Engine;
use tracedrop_engine::native::{NativeHost, files_at};
use tracedrop_model::parcel;
use tracedrop_model::{Decoding, DecodingSteps, Host, MemoryHost, Pace, Source, Spill};

use crate::support::{Session, gzip, trace};

/// Its names do not repeat, so that it is large even when it is compressed.
fn long_trace(slices: u64) -> Vec<u8> {
    let mut text = String::from("[");
    for number in 0..slices {
        let name = number.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        writeln!(text, r#"{{"ph":"X","name":"{name:x}","pid":1,"tid":{},"ts":{number},"dur":1}},"#, number % 3)
            .unwrap();
    }
    text.into_bytes()
}

fn opened_by(host: impl Host + 'static, files: &[(&str, Vec<u8>)]) -> Session {
    let session = Session(Engine::new(host));
    session.add(files.to_vec());
    session
}

fn assert_same_as_on_one_thread(files: &[(&str, Vec<u8>)]) -> Session {
    let [threaded, alone] = [4, 1].map(|cores| opened_by(NativeHost::with_cores(cores), files));
    for table in ["run", "source", "import_problem", "track", "slice"] {
        let sql = format!("SELECT * FROM {table}");
        assert!(threaded.rows(&sql) == alone.rows(&sql), "{table} differs");
    }
    threaded
}

#[test]
fn runs_come_in_the_order_of_their_files_although_the_first_finishes_last() {
    let files = [
        ("rank0.json.gz", gzip(&long_trace(30_000))),
        ("rank1.json", trace("one", 5)),
        ("rank2.json", b"{\"traceEvents\": [{\"ph\"".to_vec()),
        ("rank3.json.gz", gzip(&trace("one", 5))),
        ("rank10.json", trace("ten", 7)),
    ];
    let session = assert_same_as_on_one_thread(&files);
    assert_eq!(session.titles(), ["rank0.json.gz", "rank1.json", "rank10.json"]);
    assert_eq!(session.rows("SELECT count(*) FROM slice GROUP BY run_id"), ["30000", "1", "1"]);
}

#[test]
fn a_file_that_is_unpacked_beside_its_reader_ends_at_the_same_damage() {
    let whole = gzip(&long_trace(40_000));
    assert!(whole.len() > 600_000);
    let session = assert_same_as_on_one_thread(&[("cut.json.gz", whole[..600_000].to_vec())]);
    assert_eq!(session.rows("SELECT count(*) FROM import_problem WHERE kind = 'read_error'"), ["1"]);
}

/// Its pool is a function.
struct PoolHost<Decode>(Decode);

impl<Decode: Fn(Source) -> Option<DecodingSteps>> Host for PoolHost<Decode> {
    fn now_ms(&self) -> f64 {
        0.0
    }

    fn spill(&self) -> io::Result<Box<dyn Spill>> {
        MemoryHost.spill()
    }

    fn pool_size(&self) -> usize {
        2
    }

    fn decode_in_pool(&self, file: Source) -> Option<DecodingSteps> {
        self.0(file)
    }
}

#[test]
fn a_thread_that_dies_costs_only_its_file() {
    let dies_at_b = |file: Source| (file.name == "b.json").then(|| Box::pin(stream::empty()) as DecodingSteps);
    let session = opened_by(PoolHost(dies_at_b), &["a.json", "b.json", "c.json"].map(|name| (name, trace(name, 1))));
    assert_eq!(session.titles(), ["a.json", "c.json"]);
    assert_eq!(session.rows("SELECT name FROM source WHERE run_id IS NULL"), ["b.json"]);
}

/// Passes a file's run through a parcel, as the page's pool does, and counts it if it went into one.
fn through_parcel(file: Source, parcels: &Cell<usize>) -> Option<DecodingSteps> {
    let pace = Pace::uninterrupted();
    let (source, runs) = block_on(tracedrop_import::decode_alone(file.clone(), &pace));
    let packed = parcel::pack(&source, &runs)?;
    let (source, runs) = parcel::unpack(&file, &packed);
    parcels.update(|count| count + runs.len());
    Some(Box::pin(stream::once(Decoding::Done(Box::new(source), runs))))
}

fn assert_parcels_change_nothing(folder: &std::path::Path) {
    let (mut files, parcels) = (files_at(folder).unwrap(), Rc::<Cell<usize>>::default());
    files.retain(|(name, bytes)| name.contains(".json") && bytes.size() < 200_000);
    let count = parcels.clone();
    let sessions =
        [Session(Engine::new(PoolHost(move |file| through_parcel(file, &count)))), Session(Engine::new(MemoryHost))];
    let summaries = sessions.each_ref().map(|session| session.add_bytes(files.clone()));
    assert!(parcels.get() > 10, "{} parcels", parcels.get());
    assert!(summaries[0] == summaries[1]);
    for table in "run;source;import_problem;process;thread;track;counter;flow;slice;slice, slice_args(id)".split(';') {
        let [carried, direct] = sessions.each_ref().map(|session| session.rows(&format!("SELECT * FROM {table}")));
        assert_eq!(carried.iter().zip(&direct).find(|(carried, direct)| carried != direct), None, "{table}");
        assert_eq!(carried.len(), direct.len(), "{table}");
    }
    let [carried, direct] = sessions.map(|session| session.0.trace());
    for (carried, direct) in carried.tracks().zip(direct.tracks()) {
        assert!(carried.track.slices().map(|track| &track.rows) == direct.track.slices().map(|track| &track.rows));
    }
}

#[test]
fn a_run_arrives_from_another_worker_as_it_was() {
    assert_parcels_change_nothing(&tracedrop_testing::fixture(""));
}

#[test]
#[ignore = "needs the corpus"]
fn so_does_a_run_of_the_corpus() {
    assert_parcels_change_nothing(&tracedrop_testing::corpus("public/chrome-json"));
}
