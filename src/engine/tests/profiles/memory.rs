//! PyTorch's memory snapshots, and findings in bytes.

use futures_lite::future::block_on;
use tracedrop_base::{SessionRange, TimeRange};
use tracedrop_protocol::call_tree::TreeSource;
use tracedrop_protocol::profile::{GetLiveMemory, Samples};
use tracedrop_testing::corpus;

use crate::support::*;

/// `make_small.py` beside it has the history that these tests add up.
fn small() -> Vec<u8> {
    read(&fixtures().join("languages/pytorch/small.pickle"))
}

/// Between two times of the history, in microseconds.
fn between(session: &Session, event: u32, start: i64, end: i64) -> Samples {
    let (run, ts) = (session.0.trace().runs()[0].clone(), |time: i64| (1_700_000_000_000_000 + time) * 1000);
    let range: SessionRange = run.shift().to_session(TimeRange::new(ts(start), ts(end)));
    let mut samples = Samples::of_run(run.id);
    (samples.profile.event, samples.selection.range) = (event, Some(range));
    samples
}

#[test]
fn the_call_tree_is_of_the_highest_point_of_the_selection() {
    let session = Session::of(small());
    let live = |start, end| session.exported_stacks(TreeSource::Samples(between(&session, 0, start, end)));
    let backward = "torch::autograd::Engine::thread_main;at::_ops::mm::call 300";
    assert_eq!(live(0, 100), [backward, "train;load 100", "train;step;forward 800"]);
    assert_eq!(live(15, 16), ["[allocated before the history] 50", "train;load 100", "train;step;forward 400"]);
    assert_eq!(live(75, 100), ["train;load 100", "train;step 20", "train;step;forward 400"]);
    let with_native = session.exported_stacks(TreeSource::Samples(between(&session, 1, 75, 76)));
    assert_eq!(with_native, ["train;load 100", "train;step;forward;malloc 400"]);

    let memory = block_on(session.0.ask(GetLiveMemory(between(&session, 0, 65, 100), 2))).unwrap().unwrap();
    let highest = memory.plot.series[0].ys.iter().copied().reduce(f64::max);
    assert_eq!((memory.peak, memory.at_end, highest), (800.0, 520.0, Some(1200.0)));
}

#[test]
fn counters_and_findings_are_in_bytes() {
    let session = Session::of(small());
    assert_eq!(
        session.rows("SELECT name, group_concat(CAST(value AS INTEGER)) FROM counter JOIN track ON track.id = track_id GROUP BY 1"),
        ["Memory allocated on device 1|150,550,500,900,1200,800,500,520", "Memory reserved on device 1|2048,4096"]
    );
    assert_eq!(
        session.rows("SELECT kind, impact_ns, impact_bytes, title FROM finding LIMIT 2"),
        [
            "out_of_memory|NULL|5000|Device 1 ran out of memory for 5 kB",
            "memory_hotspot|NULL|800|forward allocated 66.7% of the memory at the peak"
        ]
    );
    assert!(session.rows("SELECT detail FROM finding")[0].contains("by step at train.py:20 while 1.2 kB was live"));
}

#[test]
fn a_pickle_that_calls_something_or_is_cut_off_is_refused() {
    let calling = b"\x80\x02}U\x0ddevice_tracescbuiltins\nlist\n)Rs.";
    assert!(Session::of(calling).refusal("input").unwrap().contains("would run code"));
    assert!(Session::of(&small()[..600]).refusal("input").unwrap().contains("cut off"));
}

/// The ends are from `memory` and `segsum` in torch/cuda/_memory_viz.py of PyTorch 2.13. The peaks are from replaying each
/// history backwards from its final state, in Python.
#[test]
#[ignore = "needs the corpus"]
fn real_snapshots_have_the_figures_of_pytorch() {
    for (name, end, peak, function) in [
        ("cuda_medium_128_training.pickle.gz", "6808535044|7235174400", "7013335044|890", "einsum|20480000"),
        ("npu_snapshot_expandable.pkl.gz", "408384288|643825664", "597327488|971", "_init_group|188228176"),
    ] {
        let session = Session::of(read(&corpus("public/gpu/memory").join(name)));
        let reserved = "SELECT max(value) FROM counter JOIN track ON track.id = track_id WHERE name LIKE '%reserved%'";
        assert_eq!(
            session.rows(&format!("SELECT sum(weight), ({reserved}) FROM sample WHERE event = 'live bytes'")),
            [end]
        );
        assert_eq!(session.rows("SELECT sum(self_weight), sum(self_samples) FROM function_stats"), [peak]);
        assert!(session.rows("SELECT name, self_weight FROM function_stats").contains(&function.into()));
    }
}
