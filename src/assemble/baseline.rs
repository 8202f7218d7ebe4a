//! The baseline of a comparison: a second trace, which takes the symbols that fit it from what is open.

use std::rc::Rc;

use tracedrop_model::{Attachment, Module, ModuleKind, Pace, Source};
use tracedrop_symbols::is_same_build;
use tracedrop_trace::Trace;

use crate::assembler::Assembler;

fn modules(trace: &Trace) -> impl Iterator<Item = &Module> {
    trace.runs().iter().flat_map(|run| &run.stacks.modules)
}

/// A file's name is no proof here, since the two sides are often two builds of one program.
fn fits(source: &Source, open: &Trace, baseline: &Trace) -> bool {
    let kernels = |trace| modules(trace).filter(|module| module.kind == ModuleKind::Kernel);
    let is_same_boot = |a: &Module, b: &Module| is_same_build(&a.build_id, &b.build_id) && a.loaded_at == b.loaded_at;
    match &source.attachment {
        Some(Attachment::Binary { build_id, .. }) => modules(baseline).any(|it| is_same_build(&it.build_id, build_id)),
        Some(Attachment::KernelSymbols(_)) => {
            source.run.is_some() && kernels(baseline).any(|theirs| kernels(open).all(|ours| is_same_boot(ours, theirs)))
        }
        _ => false,
    }
}

/// Gives the baseline those of the sources from `first` on that fit it, and returns whether there were any.
pub async fn lend_symbols(open: &mut Trace, first: usize, pace: &Pace) -> bool {
    let lent = open.baseline.as_ref().map(|baseline| fitting(open, first, baseline)).unwrap_or_default();
    let Some(baseline) = open.baseline.as_mut().filter(|_| !lent.is_empty()) else { return false };
    add(lent, Rc::make_mut(baseline), pace).await;
    true
}

/// Makes `baseline` the baseline, with the symbols that fit it from the one that it replaces and from what is open.
pub async fn set_baseline(open: &mut Trace, mut baseline: Trace, pace: &Pace) {
    let kept = open.baseline.as_ref().map(|earlier| fitting(earlier, 0, &baseline)).unwrap_or_default();
    if !kept.is_empty() {
        add(kept, &mut baseline, pace).await;
    }
    open.baseline = Some(Rc::new(baseline));
    lend_symbols(open, 0, pace).await;
}

fn fitting(lender: &Trace, first: usize, baseline: &Trace) -> Vec<Source> {
    let is_there = |source: &Source| {
        baseline.sources.iter().any(|own| (&own.name, own.bytes) == (&source.name, source.bytes) && own.run.is_some())
    };
    lender.sources[first..]
        .iter()
        .filter(|source| fits(source, lender, baseline) && !is_there(source))
        .cloned()
        .collect()
}

async fn add(sources: Vec<Source>, baseline: &mut Trace, pace: &Pace) {
    let mut assembler = Assembler::new(baseline, pace);
    for source in sources {
        assembler.list(Source { run: None, ..source });
    }
    assembler.finish().await;
}
