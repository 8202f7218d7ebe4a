use futures_lite::future::block_on;
use tracedrop_model::{Run, Sample};
use tracedrop_protocol::profile::DrawSamples;
use tracedrop_trace::Trace;

use crate::allocator::with_peak_mb;
use crate::support::*;

const SAMPLES: usize = 2_000_000;

#[test]
fn adding_a_binary_drawing_stacks_and_closing_the_binary_copy_no_samples() {
    let session = Session::of([("perf.data", fixture("hotspots/slow.perf.data.gz"))]);
    let multiply = async |trace: &mut Trace| {
        let open = &trace.runs()[0];
        let (mut run, samples) = (Run::clone(open), &open.sampled[0].samples);
        let copies = SAMPLES.div_ceil(samples.len());
        run.sampled[0].samples = samples.iter().flat_map(|&sample| std::iter::repeat_n(sample, copies)).collect();
        trace.replace_run(open.id, run);
    };
    block_on(session.0.change(multiply));
    let tenth_mb = (SAMPLES * size_of::<Sample>() / 10) as isize >> 20;
    let binary = fixture("hotspots/bin/render-slow");

    let (summary, adding) = with_peak_mb(|| session.add([("render-slow", binary)]));
    assert_eq!(summary.sources[1].run, Some(summary.runs[0].id));
    let (drawn, drawing) = with_peak_mb(|| block_on(session.0.ask(DrawSamples)).unwrap());
    assert!(drawn.tracks().count() > summary.tracks().count());
    let (_, closing) = with_peak_mb(|| session.close_file("render-slow"));
    assert!([adding, drawing, closing].iter().all(|&peak| peak < tenth_mb), "{adding}, {drawing} and {closing} MB");
}
