//! The figures of the two whole sides, and what to know before trusting them.

use tracedrop_base::Role;
use tracedrop_protocol::compare::{Change, Total};
use tracedrop_protocol::session::SourceInfo;

use super::Comparing;
use crate::app::use_app;
use crate::dom::prelude::*;
use crate::parts::icons::Icon;

const MOST_PROBLEMS_NAMED: usize = 2;

/// Colours a figure by its direction.
pub fn sign(change: Change) -> Option<&'static str> {
    let difference = change.difference().filter(|&by| by != 0.0 && !change.is_noise)?;
    Some(if difference > 0.0 { "+" } else { "-" })
}

pub fn view(page: Comparing) -> View {
    let (app, totals) = (use_app(), page.part(|compared| compared.totals.clone()));
    let notes = page.part(|compared| compared.notes.clone());
    let notes = move || {
        let (summary, sides) = (app.summary.get_clone(), page.comparison.get_clone().sides);
        let baseline = summary.baseline.as_ref().filter(|_| sides.iter().any(|side| side.is_baseline));
        let problems = baseline.iter().flat_map(|baseline| &baseline.sources).filter_map(problem);
        let all = notes.get_clone().into_iter().chain(problems.take(MOST_PROBLEMS_NAMED));
        all.map(|note| li().children(note).into()).collect::<Vec<View>>()
    };
    let tiles = move || totals.get_clone().into_iter().map(tile).collect::<Vec<View>>();
    let notes =
        div().class("compare-notes").children((Icon::WARNING, ul().attr("aria-label", "Notes").children(notes)));
    (div().class("figures compare-totals").children(tiles), notes).into()
}

/// The Sources page lists only what is open, so the baseline's damage is told here.
fn problem(source: &SourceInfo) -> Option<String> {
    match &source.role {
        Role::Unreadable(cause) => Some(format!("The baseline's {} was not opened: {cause}.", source.name)),
        _ => {
            // Flows are not compared.
            let problem = source.problems.iter().find(|problem| !problem.kind.contains("flow"))?;
            Some(format!("In the baseline's {}: {}", source.name, problem.message))
        }
    }
}

fn tile(Total { info, change }: Total) -> View {
    let [before, after, difference, relative] = change.texts(info.unit);
    let remark = change.remark().map(|remark| View::from(span().class("badge").children(remark)));
    let from_to = strong().children((span().class("muted").children(format!("{before} → ")), after));
    let main = div().children((h3().title(info.description).children(info.name.clone()), from_to));
    let size = (span().class("compare-relative").attr("data-sign", sign(change)).children(relative), remark);
    let beside =
        div().class("compare-change").children((span().class("muted").children(difference), div().children(size)));
    section().class("figure").attr("aria-label", info.name).children((main, beside)).into()
}
