//! Choosing the two sides.

use tracedrop_base::{SessionRange, format};
use tracedrop_protocol::compare::{SIDES, Side};
use tracedrop_protocol::session::{RunInfo, Summary};

use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::parts::controls::{icon_button, picker, text_button};
use crate::parts::icons::Icon;
use crate::shell::{Closer, Mode, Pickers};
use crate::state::{Names, kept_in_parts, remember, run_word};

type Choices = Vec<(Side, String)>;

/// The baseline and what is open, each as a whole and then run by run, with their titles.
fn choices(summary: &Summary) -> Choices {
    let mut choices = Vec::new();
    let baseline = summary.baseline.as_deref().map(|baseline| (Side::BASELINE, baseline, " (baseline)"));
    for (side, summary, suffix) in baseline.into_iter().chain([(Side::OPEN, summary, "")]) {
        let runs: Vec<_> = summary.recordings().collect();
        let title = |run: &RunInfo| format!("{}{suffix}", run.name);
        if let [only] = runs[..] {
            choices.push((side, title(only)));
        } else {
            choices.push((side, format!("All {}{suffix}", format::counted(runs.len() as u64, "run"))));
            choices.extend(runs.iter().map(|run| (Side { run: Some(run.id), ..side }, title(run))));
        }
    }
    choices
}

/// Whether a title has a word that people use for the earlier of two runs, which the alphabet often puts second.
fn sounds_earlier(title: &str) -> bool {
    let mut words = title.split(|letter: char| !letter.is_alphabetic());
    words.any(|word| ["before", "base", "baseline", "old"].iter().any(|earlier| word.eq_ignore_ascii_case(earlier)))
}

/// The baseline against what is open, or else the first two runs.
fn usual(choices: &[(Side, String)]) -> [Side; 2] {
    match choices {
        [(Side::BASELINE, _), ..] => [Side::BASELINE, Side::OPEN],
        [_, first, second, ..] if sounds_earlier(&second.1) && !sounds_earlier(&first.1) => [second.0, first.0],
        [_, (first, _), (second, _), ..] => [*first, *second],
        _ => [Side::OPEN; 2],
    }
}

#[derive(Clone, Copy)]
pub struct Sides {
    app: App,
    pickers: Pickers,
    choices: ReadSignal<Choices>,
    /// With the choices that they were made among; others start anew.
    chosen: Signal<Option<(Choices, [Side; 2])>>,
}

impl Sides {
    pub fn new() -> Self {
        let app = use_app();
        let choices = create_selector(move || choices(&app.summary.get_clone()));
        let this = Self { app, pickers: use_context(), choices, chosen: kept_in_parts(None) };
        this.remember("compare.before", 0);
        this.remember("compare.after", 1);
        this
    }

    /// As `open` or `baseline`, its run's key or nothing, and then its span.
    fn remember(self, key: &str, place: usize) {
        let words_of = |names: &Names, side: Side| {
            let summary = if side.is_baseline { names.summary.baseline.as_deref() } else { Some(&*names.summary) };
            let run = summary.and_then(|summary| summary.run(side.run)).map(run_word);
            [if side.is_baseline { "baseline" } else { "open" }.to_owned(), run.unwrap_or_default()]
        };
        let capture = move |names: &Names| {
            let side = self.get()[place];
            // Which runs are the usual two depends on the order in which they are opened.
            if side == usual(&self.choices.get_clone())[place] && side.run.is_none() {
                return Vec::new();
            }
            let span = side.range.into_iter().flat_map(|range| names.time_words(side.run, range));
            words_of(names, side).into_iter().chain(span).collect()
        };
        remember(key, capture, move |names, words| {
            let choices = self.choices.get_clone();
            let sides = || choices.iter().map(|&(side, _)| side);
            // A lone run is listed only as the whole of its side.
            let is_whole = |side: &Side| words.first() == Some(&words_of(names, *side)[0]) && side.run.is_none();
            let is_lone = |side: &Side| sides().filter(|other| other.is_baseline == side.is_baseline).count() == 1;
            let exact = sides().find(|&side| words.starts_with(&words_of(names, side)));
            let whole = exact.or(sides().filter(is_whole).find(is_lone)).unwrap_or(usual(&choices)[place]);
            let range = names.time_in(words).filter(|_| !whole.is_baseline);
            self.change(|sides| sides[place] = Side { range, ..whole });
        });
    }

    pub fn get(self) -> [Side; 2] {
        let choices = self.choices.get_clone();
        self.chosen.get_clone().filter(|(among, _)| *among == choices).map_or(usual(&choices), |(_, sides)| sides)
    }

    pub fn differ(self) -> bool {
        let [before, after] = self.get();
        before != after
    }

    fn change(self, change: impl FnOnce(&mut [Side; 2])) {
        let mut sides = self.get();
        change(&mut sides);
        self.chosen.set(Some((self.choices.get_clone(), sides)));
    }

    fn selected(self) -> Option<SessionRange> {
        self.app.selection.with(|selection| selection.range)
    }

    fn has_times(self) -> bool {
        self.app.summary.with(|summary| summary.range.duration() > 0)
    }

    pub fn bar(self) -> View {
        let (app, closer) = (self.app, use_context::<Closer>());
        let swap = icon_button(Icon::SWAP, "Swap before and after", move || self.change(|sides| sides.reverse()));
        let has_baseline = move || app.summary.with(|summary| summary.baseline.is_some());
        let open = self
            .pickers
            .menu_button((Icon::FOLDER, "Open baseline"), "Open", Mode::Baseline)
            .title("Open the files of the run before, or add binaries and symbols to it");
        let close = icon_button(Icon::CLOSE, "Close the baseline", move || closer.close_baseline())
            .hidden(move || !has_baseline());
        let controls = (self.side(0), swap, self.side(1), div().class("spacer"), open, close);
        div().class("toolbar compare-sides").children(controls).into()
    }

    fn side(self, place: usize) -> View {
        let side = create_selector(move || self.get()[place]);
        let set_range = move |range| self.change(|sides| sides[place].range = range);
        let list = move || {
            let choose = move |chosen| self.change(|sides| sides[place] = chosen);
            View::from(picker(
                SIDES[place],
                self.choices.get_clone(),
                move || Side { range: None, ..side.get() },
                choose,
            ))
        };
        let range = move || {
            let range = side.get().range?;
            let text = match [range.start.0, range.end.0].map(format::duration) {
                [start, end] if start == end => format!("{} at {start}", format::duration(range.duration())),
                [start, end] => format!("{start} to {end}"),
            };
            let exact = format!("{} to {}\nSelect this range", range.start, range.end);
            let select =
                text_button(text, move || self.app.select_range(Some(range))).class("button quiet").title(exact);
            let clear = icon_button(Icon::CLOSE, "Use all of its time", move || set_range(None));
            Some(View::from(div().class("compare-range").children((select, clear))))
        };
        let take = text_button((Icon::FIT, "Use selection"), move || set_range(self.selected()))
            .class("button quiet")
            .title("Limit this side to the range that is selected in the strip above")
            .hidden(move || side.get().is_baseline || !self.has_times())
            .disabled(move || self.selected().is_none_or(|selected| Some(selected) == side.get().range));
        let name = strong().children(SIDES[place]);
        div()
            .class("compare-side")
            .role("group")
            .attr("aria-label", SIDES[place])
            .children((name, list, range, take))
            .into()
    }

    /// Fills the page while both sides are the same.
    pub fn invitation(self) -> View {
        let card = |icon: Icon, title: &'static str, text: &'static str, buttons: View| {
            let parts = (h2().children((icon, title)), p().children(text), div().class("row").children(buttons));
            li().class("card").children(parts)
        };
        let files = text_button((Icon::FILE, "Open files"), move || self.pickers.pick_files(Mode::Baseline));
        let folder = text_button((Icon::FOLDER, "Open folder"), move || self.pickers.pick_folder(Mode::Baseline));
        let baseline = card(
            Icon::SWAP,
            "Against another recording",
            "Open the run before your change as a baseline, with its binaries. Or drop it on the left half of this page.",
            (files.class("button primary"), folder).into(),
        );
        let halves = move || {
            let whole = self.selected().unwrap_or(self.app.summary.with(|summary| summary.focus));
            let first = SessionRange::new(whole.start, whole.start + whole.duration() / 2);
            let ranges = [first, first.shifted(first.duration())];
            self.change(|sides| *sides = ranges.map(|range| Side { range: Some(range), ..sides[1] }));
        };
        let ranges = card(
            Icon::FIT,
            "Two ranges of this run",
            "Drag over the strip above and press Use selection beside Before. Then do the same for After.",
            text_button("Start with its two halves", halves).into(),
        )
        .hidden(move || !self.has_times() || self.get()[1].is_baseline);
        let cards = ul().class("cards").children((baseline, ranges));
        div().class("empty-state compare-invitation").children((strong().children("See what changed"), cards)).into()
    }
}
