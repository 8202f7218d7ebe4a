//! One wait, explained: the chain of wakers that ended it, who had the CPU meanwhile, and its stack.

use tracedrop_base::format;
use tracedrop_protocol::sched::{ExplainWait, Holder, WaitFacts, WaitRef, WaitStory, WakeLink};

use crate::app::{App, Reveal, use_app};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{empty_state, text_button};
use crate::parts::icons::Icon;

/// For the timeline's details pane.
pub fn wait_of_selected_slice() -> View {
    let (app, wait) = (use_app(), transient(None));
    create_effect(move || wait.set(app.selected_slice.get().map(WaitRef::Behind)));
    view(wait, "Click a thread's state, or a slice on a CPU, to see what the thread had waited for.")
}

pub fn view(wait: Signal<Option<WaitRef>>, advice: &'static str) -> View {
    let query = create_query(move || wait.get().map(ExplainWait));
    let content = move || match query.reply().as_deref() {
        Some(Some(story)) => sections(story, wait),
        _ => empty_state("No wait is chosen", advice).into(),
    };
    div()
        .class("fill sched-story")
        .role("region")
        .attr("aria-label", "The wait")
        .children((content, query.status()))
        .into()
}

fn titled(title: &'static str, content: impl Into<View>) -> View {
    section().children((h3().children(title), content.into())).into()
}

fn sections(story: &WaitStory, wait: Signal<Option<WaitRef>>) -> View {
    let wakers =
        story.wakers.iter().enumerate().map(|(place, link)| waker(link, place == 0, wait)).collect::<Vec<View>>();
    let holders =
        story.holders.iter().map(|holder| self::holder(holder, story.wait.delay.unwrap_or(1))).collect::<Vec<View>>();
    let frames = story.stack.iter().map(|frame| li().children(frame.clone()).into()).collect::<Vec<View>>();
    let lists = [
        ("Chain of wakers", "sched-chain", wakers),
        ("Who had the CPU during the delay", "sched-holders", holders),
        ("Where it waited", "call-stack", frames),
    ];
    let lists = lists.into_iter().filter(|(.., items)| !items.is_empty());
    let lists = lists.map(|(title, class, items)| titled(title, ul().class(class).children(items)));
    (summary(&story.wait), lists.collect::<Vec<View>>()).into()
}

fn blocked(wait: &WaitFacts) -> Option<(&'static str, i64)> {
    let time = wait.time.duration() - wait.delay.unwrap_or(0);
    wait.state.filter(|_| time > 0).map(|state| (state.name(), time))
}

/// Shows a wait on the timeline.
pub fn reveal_wait(app: App, wait: WaitRef) {
    app.ask(&ExplainWait(wait), move |story| {
        story.inspect(|story| app.reveal(place(&story.wait)));
    });
}

fn place(wait: &WaitFacts) -> Reveal {
    wait.slice.map_or(Reveal::Time(wait.time.end), Reveal::Slice)
}

fn summary(wait: &WaitFacts) -> View {
    let (app, target) = (use_app(), place(wait));
    let delay = wait.delay.map_or("Not recorded".into(), format::duration);
    let facts = [
        Some(("From", wait.time.start.to_string())),
        blocked(wait).map(|(state, time)| (state, format::duration(time))),
        wait.state.filter(|_| blocked(wait).is_none()).map(|state| ("Left as", state.name().into())),
        Some(("Delay", delay)),
        wait.cpu.map(|cpu| ("Ran next on", format!("CPU {cpu}"))),
    ];
    let facts = facts.into_iter().flatten().map(|(name, value)| (dt().children(name), dd().children(value)).into());
    let find = text_button((Icon::TIMELINE, "Find in Timeline"), move || app.reveal(target)).class("button quiet");
    let heading = div().class("row").children((h2().class("ellipsis spacer").children(wait.thread.clone()), find));
    let doubt = "Events were lost during this wait, so it may have been shorter.";
    let doubt = wait.spans_gap.then(|| View::from(p().class("sched-fault").children(doubt)));
    section().children((heading, dl().class("sched-facts").children(facts.collect::<Vec<View>>()), doubt)).into()
}

fn waker(link: &WakeLink, is_first: bool, wait: Signal<Option<WaitRef>>) -> View {
    let name = match link.after {
        Some((own, _)) => {
            text_button(link.waker.clone(), move || wait.set(Some(own))).class("link").title("Explain its wait").into()
        }
        None => View::from(strong().children(link.waker.clone())),
    };
    let before = link.after.as_ref().map(|(_, own)| -> View {
        let blocked =
            blocked(own).map(|(state, time)| format!("{} for {}", state.to_lowercase(), format::duration(time)));
        let delayed = own.delay.map(|delay| format!("runnable for {}", format::duration(delay)));
        let parts: Vec<_> = blocked.into_iter().chain(delayed).collect();
        div().class("muted").children(format!("It had been {}", parts.join(", then "))).into()
    });
    let verb = if is_first { " woke it at " } else { " woke that one at " };
    li().children((name, verb, link.ts.to_string(), before)).into()
}

fn holder(holder: &Holder, delay: i64) -> View {
    li().prop("style", format!("--share:{:.3}", holder.time as f64 / delay.max(1) as f64))
        .children((
            span().class("ellipsis spacer").children(holder.name.clone()),
            span().class("muted").children(format!("CPU {}", holder.cpu)),
            span().children(format::duration(holder.time)),
        ))
        .into()
}
