//! One recording in files of several formats, such as `perf.data` and its `perf script` text, counts once.

use std::rc::Rc;

use tracedrop_base::{Role, RunId};
use tracedrop_model::{Attachment, Encoding, Run, Trace};

/// Adds `run` unless a richer encoding of it is open, and in place of a poorer one. The loser's names are kept.
pub fn add(trace: &mut Trace, run: Run, encoding: Encoding) -> (RunId, Role, Option<Attachment>) {
    let names = |run: &Run| Some(Attachment::Names(Rc::new(run.stacks.clone())));
    let mut others = trace.runs().iter().filter_map(|open| Some((open.clone(), open.encoding?)));
    match others.find(|(_, known)| known.fingerprint == encoding.fingerprint) {
        None => (trace.add_run(run), Role::Events, None),
        Some((richer, known)) if known.richness >= encoding.richness => (richer.id, Role::OtherEncoding, names(&run)),
        Some((poorer, _)) => {
            trace.renew_run(poorer.id, run);
            for source in trace.sources.iter_mut().filter(|source| source.run == Some(poorer.id)) {
                if source.role == Role::Events {
                    (source.role, source.attachment) = (Role::OtherEncoding, names(&poorer));
                }
            }
            (poorer.id, Role::Events, None)
        }
    }
}
