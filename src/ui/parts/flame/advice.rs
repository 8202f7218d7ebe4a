//! Says above a flame graph when it is mostly unnamed or has broken stacks, and what mends that.

use tracedrop_protocol::profile::GetStackAdvice;

use super::FlameGraph;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::icons::Icon;

pub(super) fn view(graph: FlameGraph) -> View {
    let profile = create_selector(move || Some(graph.tree()?.source.samples()?.profile));
    let query = create_query(move || profile.get().map(GetStackAdvice));
    let line = |(fault, remedy): &(String, String)| -> View {
        let words = span().children((tags::strong().children(fault.clone()), " ", remedy.clone()));
        p().class("flame-advice").role("note").children((Icon::WARNING, words)).into()
    };
    View::from_dynamic(move || {
        profile.get().and(query.reply()).map(|advice| View::from(Vec::from_iter(advice.iter().map(line))))
    })
}
