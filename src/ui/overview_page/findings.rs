//! The findings of every analysis, the costliest first.

use tracedrop_base::format;
use tracedrop_protocol::finding::{Finding, GetFindings};
use tracedrop_protocol::session::RunInfo;

use super::{heading, recordings};
use crate::app::{App, Reveal};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::text_button;
use crate::parts::icons::Icon;
use crate::{pages, sched_page};

pub(super) fn view(app: App) -> View {
    let query = create_query(|| Some(GetFindings));
    let list = move || -> Option<View> {
        let findings = query.reply()?;
        if findings.is_empty() {
            let is_analysed = |run: &RunInfo| run.totals.slices > 0 || !run.domains.is_empty();
            let note = match recordings(&app.summary.get_clone()).any(is_analysed) {
                true => p().children((Icon::CHECK, "Nothing stands out.")),
                false => p().children("No analysis applies, as these files have neither slices nor samples."),
            };
            return Some(note.class("overview-note").into());
        }
        let entries = findings.iter().map(|finding| {
            let (cost, unit) = finding.cost();
            let alike = findings.iter().map(Finding::cost).filter(|&(_, other)| other == unit);
            entry(app, finding, cost / alike.fold(f64::MIN_POSITIVE, |most, (cost, _)| most.max(cost)))
        });
        Some(
            ul().class("overview-findings").attr("aria-label", "Findings").children(entries.collect::<Vec<_>>()).into(),
        )
    };
    let note = move || match query.reply().map_or(0, |findings| findings.len()) {
        ..2 => View::new(),
        count => span().class("muted").children(format!("{count}, the costliest first")).into(),
    };
    section().children((heading("Findings", View::from_dynamic(note)), list, query.status())).into()
}

/// Its title, cost and evidence, for any list of findings.
pub fn finding_summary(finding: &Finding) -> View {
    let place = finding.time.map(|time| format!("at {}", format::duration(time.start.0)));
    let cost = span().class("badge warning").title("What it cost").children(format!("cost {}", finding.cost_text()));
    let labels = div().class("row finding-labels").children((
        cost,
        code().children(finding.kind.clone()),
        place.unwrap_or_default(),
    ));
    (h3().children(finding.title.clone()), labels, p().class("muted").children(finding.detail.clone())).into()
}

/// `share` is its cost beside the highest in the same unit.
fn entry(app: App, finding: &Finding, share: f64) -> View {
    let summary = app.summary.get_clone();
    let page = |name: &str| pages::supported(&summary).find(|page| page.name == name);
    let own_page = page(&finding.page).filter(|page| page.name != pages::TIMELINE).map(|page| -> View {
        let finding = finding.clone();
        let open = move || {
            app.select_range(finding.time);
            app.finding.set(Some(finding.clone()));
            app.tab.set(page.name);
        };
        text_button(format!("Open in {}", page.name), open).into()
    });
    let timeline = Reveal::of_finding(finding).filter(|_| page(pages::TIMELINE).is_some()).map(|place| -> View {
        let wait = sched_page::wait_of(finding);
        let show = move || {
            app.reveal(place);
            wait.inspect(|&wait| sched_page::reveal_wait(app, wait));
        };
        text_button("Show on timeline", show).class("button quiet").into()
    });
    let run = recordings(&summary).find(|run| run.id == finding.run).filter(|_| recordings(&summary).count() > 1);
    let run = run.map(|run| span().class("muted ellipsis").children(format!("in {}", run.name)).into());
    li().class("finding")
        .prop("style", format!("--share:{share}"))
        .children((
            div().class("spacer").children((finding_summary(finding), run)),
            div().class("finding-actions").children((own_page, timeline)),
        ))
        .into()
}
