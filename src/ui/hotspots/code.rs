//! The Source view: a function's lines and instructions side by side, with one selection.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_protocol::hotspots::{Code, GetCode, Heat, Instruction, file_name};

use super::listing::{self, Line, Listing};
use super::{Hotspots, NOTHING_CHOSEN, editor};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{empty_state, icon_button, text_toggle};
use crate::parts::icons::Icon;
use crate::parts::keys::Keys;
use crate::state::{Keep, Names, Words, kept_choice};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Spot {
    Line(u32),
    Address(u64),
}

impl Keep for Spot {
    fn write(&self, _: &Names, words: &mut Vec<String>) -> Option<()> {
        words.push(match self {
            Self::Line(line) => line.to_string(),
            Self::Address(address) => format!("{address:#x}"),
        });
        Some(())
    }

    fn read(_: &Names, words: &mut Words) -> Option<Self> {
        let word = words.next()?;
        match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok().map(Self::Address),
            None => word.parse().ok().map(Self::Line),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Panes {
    source: bool,
    assembly: bool,
}

#[derive(Clone, Copy)]
struct CodeView {
    page: Hotspots,
    code: ReadSignal<Option<Rc<Code>>>,
    /// `None` until the user chooses.
    wanted: Signal<Option<Panes>>,
}

impl CodeView {
    fn available(self) -> Panes {
        let code = self.code.get_clone();
        let has = |has: fn(&Code) -> bool| code.as_deref().is_some_and(has);
        Panes { source: has(|code| code.source.is_ok()), assembly: has(|code| code.assembly.is_ok()) }
    }

    fn panes(self) -> Panes {
        let has_text = self.code.get_clone().is_some_and(|code| code.source.as_ref().is_ok_and(|it| it.has_text));
        let (has, wanted) = (self.available(), self.wanted.get().unwrap_or(Panes { source: has_text, assembly: true }));
        Panes {
            source: has.source && (wanted.source || !has.assembly),
            assembly: has.assembly && (wanted.assembly || !has.source || !wanted.source),
        }
    }

    /// The places with any weight, the hottest first: instructions once one is picked or there are no lines.
    fn hot_spots(self) -> Vec<Spot> {
        let (Some(code), panes) = (self.code.get_clone(), self.panes()) else { return Vec::new() };
        let by_address = !panes.source || panes.assembly && matches!(self.page.spot.get(), Some(Spot::Address(_)));
        let mut spots: Vec<(Spot, Heat)> = match by_address {
            true => code.assembly.iter().flatten().map(|it| (Spot::Address(it.address), it.heat)).collect(),
            false => {
                let lines = code.source.iter().flat_map(|it| &it.lines).filter(|line| !line.is_elsewhere);
                lines.map(|it| (Spot::Line(it.number), it.heat)).collect()
            }
        };
        spots.retain(|(_, heat)| heat.total > 0.0);
        spots.sort_by(|(_, a), (_, b)| b.own.total_cmp(&a.own).then(b.total.total_cmp(&a.total)));
        spots.into_iter().map(|(spot, _)| spot).collect()
    }
}

pub(super) fn view(page: Hotspots) -> View {
    let query = create_query(move || Some(GetCode { source: page.bar.source(), function: page.function()? }));
    let choices = [(true, false, "source"), (false, true, "assembly"), (true, true, "both"), (false, false, "neither")];
    let choices = choices.map(|(source, assembly, word)| (Some(Panes { source, assembly }), word));
    let wanted = kept_choice("hotspots.panes", None, &choices);
    let this = CodeView { page, code: create_selector(move || query.reply()), wanted };
    let (code, panes, hot) =
        (this.code, create_selector(move || this.panes()), create_selector(move || this.hot_spots()));
    let spot = create_selector(move || {
        let (code, hottest) = (code.get_clone(), hot.with(|hot| hot.first().copied()));
        page.spot.get().or_else(|| Some(Spot::Line(code?.source.as_ref().ok()?.start?))).or(hottest)
    });
    let instruction = create_selector(move || {
        let (code, spot) = code.get_clone().zip(spot.get())?;
        code.assembly.as_ref().ok()?.iter().find(|it| Spot::Address(it.address) == spot).cloned()
    });
    let line = create_selector(move || match (spot.get(), instruction.get_clone()) {
        (Some(Spot::Line(line)), _) => Some(line),
        (_, instruction) => instruction?.lines.last().copied(),
    });
    let place = create_selector(move || {
        let (code, line) = code.get_clone().zip(line.get())?;
        Some((code.source.as_ref().ok()?.path.clone(), line))
    });

    let pane = move |is_shown: fn(Panes) -> bool, make: fn(&Code) -> Option<Listing>| {
        let is_shown = create_selector(move || is_shown(panes.get()));
        move || {
            let listing = make(&*is_shown.get().then_some(code.get_clone())??)?;
            Some(untrack(|| listing::view(listing, spot, line, page.spot)))
        }
    };
    let listings = (pane(|panes| panes.source, source_listing), pane(|panes| panes.assembly, assembly_listing));
    let nothing = move || -> Option<View> {
        match code.get_clone().as_deref() {
            Some(Code { source: Err(source), assembly: Err(assembly), .. }) => {
                Some(empty_state("No source or assembly", format!("{source} {assembly}")).into())
            }
            None if page.function().is_none() && !page.summary.is_pending() => {
                Some(empty_state(NOTHING_CHOSEN, "Widen or clear them.").into())
            }
            _ => None,
        }
    };
    let body = div().class("fill hotspot-split").children((listings, nothing, query.status()));

    let name = move || query.answer().map(|(request, _)| request.function.to_string()).unwrap_or_default();
    let toolbar = div().class("toolbar").children((
        h2().class("ellipsis").title(name).children(name),
        span()
            .class("muted code-figures")
            .children(move || code.get_clone().map(|it| figures(&it)).unwrap_or_default()),
        div().class("spacer"),
        move || instruction.get_clone().map(reference_link),
        editor::link(place),
        div().class("divider"),
        hot_spot_stepper(page, hot, spot),
        div().class("divider"),
        pane_toggle(this, "Source", "Show the lines", |panes| &mut panes.source),
        pane_toggle(this, "Assembly", "Show the instructions", |panes| &mut panes.assembly),
    ));
    let remark = move || remark(&*code.get_clone()?, page.bar.has_samples());
    (toolbar, body, move || remark().map(|text| p().class("code-remark").children(text).into())).into()
}

fn figures(code: &Code) -> String {
    let [own, total] = [code.heat.own, code.heat.total].map(|weight| format::quantity(weight, code.unit));
    let module = code.module.as_ref().map(|module| format!("{module} · ")).unwrap_or_default();
    format!("{module}self {own} · total {total}")
}

/// What to drop for the half that is missing.
fn remark(code: &Code, may_have_assembly: bool) -> Option<String> {
    let remarks = match (&code.source, &code.assembly) {
        (Ok(source), assembly) => [source.remark.as_ref(), assembly.as_ref().err().filter(|_| may_have_assembly)],
        (Err(source), Ok(_)) => [Some(source), None],
        (Err(_), Err(_)) => [None, None],
    };
    remarks.into_iter().flatten().cloned().reduce(|first, second| format!("{first} {second}"))
}

fn pane_toggle(this: CodeView, name: &'static str, meaning: &'static str, field: fn(&mut Panes) -> &mut bool) -> View {
    let toggle = move || {
        let mut panes = this.panes();
        *field(&mut panes) ^= true;
        this.wanted.set(Some(if panes.source || panes.assembly {
            panes
        } else {
            Panes { source: true, assembly: true }
        }));
    };
    text_toggle(name, meaning, move || *field(&mut this.panes()), toggle)
        .disabled(move || !*field(&mut this.available()))
        .into()
}

fn hot_spot_stepper(page: Hotspots, hot: ReadSignal<Vec<Spot>>, spot: ReadSignal<Option<Spot>>) -> View {
    let rank = create_selector(move || {
        let spot = spot.get();
        hot.with(|hot| hot.iter().position(|other| Some(*other) == spot))
    });
    let neighbour = move |by: isize| {
        let to = rank.get().map_or(Some(0), |rank| rank.checked_add_signed(by))?;
        hot.with(|hot| hot.get(to).copied())
    };
    let step = move |by| move || neighbour(by).into_iter().for_each(|spot| page.spot.set(Some(spot)));
    Keys("Source").bind(&["["], "Go to the previous hot spot", step(-1)).bind(
        &["]"],
        "Go to the next hot spot",
        step(1),
    );
    let stepper = |icon, name, by| icon_button(icon, name, step(by)).disabled(move || neighbour(by).is_none());
    let position = move || match (rank.get(), hot.with(Vec::len)) {
        (Some(rank), count) => format!("Hot spot {} of {count}", rank + 1),
        (None, count) => format::counted(count as u64, "hot spot"),
    };
    let position = span().class("muted code-position").role("status").children(position);
    (stepper(Icon::LEFT, "Previous hot spot", -1), position, stepper(Icon::RIGHT, "Next hot spot", 1)).into()
}

fn reference_link(instruction: Instruction) -> View {
    a().class("button quiet")
        .href(instruction.reference)
        .attr("target", "_blank")
        .attr("rel", "noreferrer")
        .title("Opens a public site in a new tab, which learns only the instruction's name")
        .children("Look up instruction")
        .into()
}

fn source_listing(code: &Code) -> Option<Listing> {
    let source = code.source.as_ref().ok()?;
    let lines = source.lines.iter().map(|line| Line {
        spot: Some(Spot::Line(line.number)),
        label: line.number.to_string(),
        text: line.text.clone(),
        heat: line.heat,
        is_elsewhere: line.is_elsewhere,
        ..Line::default()
    });
    let (title, hint) = (file_name(&source.path).into(), source.path.clone());
    Some(Listing { name: "Source", label: "Line", title, hint, unit: code.unit, lines: lines.collect() })
}

fn assembly_listing(code: &Code) -> Option<Listing> {
    let instructions = code.assembly.as_ref().ok()?;
    let mut lines = Vec::new();
    for block in instructions.chunk_by(|a, b| a.block == b.block) {
        let mut heat = Heat::default();
        block.iter().for_each(|instruction| heat += instruction.heat);
        lines.push(Line { text: format!("Block {}", block[0].block + 1), heat, ..Line::default() });
        lines.extend(block.iter().map(|it| {
            let inside = it.target.and_then(|to| instructions.binary_search_by_key(&to, |it| it.address).ok());
            let jump = inside.map(|to| &instructions[to]);
            Line {
                spot: Some(Spot::Address(it.address)),
                label: format!("{:#x}", it.address),
                text: it.target_name.iter().fold(it.text.clone(), |text, name| format!("{text} <{name}>")),
                heat: it.heat,
                is_elsewhere: false,
                place: it.place.clone(),
                from_lines: it.lines.clone(),
                jump: jump.map(|to| (format!("Block {}", to.block + 1), Spot::Address(to.address))),
            }
        }));
    }
    let hint = "A sample often lands on the instruction after the slow one".into();
    Some(Listing { name: "Assembly", label: "Address", title: "Assembly".into(), hint, unit: code.unit, lines })
}
