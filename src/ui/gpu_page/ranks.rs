//! Ranks: who kept the others waiting, in which step, and why.

use tracedrop_base::format::{self, counted};
use tracedrop_protocol::gpu::{AlignRanks, GetPairing, GpuList, GpuTable, Scope, StepMeasure, device_of_row};
use tracedrop_protocol::grid::Row;

use super::{Gpu, Tab, inner_tabs, note, rank_map};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{empty_state, picker, text_button};
use crate::parts::grid::Grid;
use crate::parts::icons::Icon;
use crate::parts::pane::{Side, pane};
use crate::share::Investigation;
use crate::state::{kept_choice, kept_tab};

const TABS: [Tab; 2] = [("Who was late", late_ranks), ("Collectives", collectives)];
const NO_COLLECTIVES: &str = "No collective here has parts on several ranks";

pub(super) fn view(gpu: Gpu) -> View {
    let has_several = create_selector(move || gpu.all_devices().len() > 1);
    let advice = "Record every rank over the same steps, and open their files together or drop their folder. Their clocks need not agree.";
    View::from_dynamic(move || {
        if has_several.get() { untrack(|| ranks(gpu)) } else { empty_state("Only one rank is open", advice).into() }
    })
}

fn ranks(gpu: Gpu) -> View {
    let (pairing, timeline) = (create_query(|| Some(GetPairing)), use_context::<Investigation>().timeline);
    let measures = StepMeasure::ALL.map(|measure| (Some(measure), measure.name()));
    let chosen = kept_choice("gpu.measure", None, &measures);
    let measure = create_selector(move || {
        let has_collectives = pairing.reply().is_none_or(|pairing| pairing.collectives > 0);
        chosen.get().unwrap_or(if has_collectives { StepMeasure::DelayCaused } else { StepMeasure::Span })
    });
    let choices = StepMeasure::ALL.map(|measure| (measure, measure.name().to_owned())).into();
    let spread = move || {
        let pairing = pairing.reply()?;
        let text = format!(
            "{} end within {}",
            counted(pairing.collectives, "collective"),
            format::duration(pairing.end_spread?)
        );
        let meaning =
            "The median time from a collective's first end to its last. It is small when the ranks' clocks agree";
        Some(View::from(span().class("muted gpu-spread").title(meaning).children(text)))
    };
    let align = text_button((Icon::CLOCK, "Align ranks"), move || timeline.shift_runs(AlignRanks))
        .title("Move the ranks on the timeline so that their collectives end together")
        .disabled(move || pairing.reply().is_none_or(|pairing| !pairing.can_align));
    let bar = div().class("toolbar gpu-bar").children((
        picker("Measure", choices, move || measure.get(), move |measure| chosen.set(Some(measure))),
        span().class("muted ellipsis spacer").children(move || measure.get().meaning()),
        spread,
        align,
    ));
    let advice = move || {
        let pairing = pairing.reply()?;
        let unpaired = || {
            let ops = counted(pairing.unpaired_ops, "communication op");
            format!(
                "{ops} could not be paired, as the other ranks have none or another number of them. Record all ranks over the same steps."
            )
        };
        pairing.doubt.clone().or((pairing.unpaired_ops > 0).then(unpaired))
    };
    let top = pane(
        Side::Top,
        "the heat map",
        kept("gpu.map_height", 250.0),
        (bar, rank_map::view(gpu, measure), pairing.status()),
    );
    (top, inner_tabs(gpu, "Rank views", &TABS, kept_tab("gpu.ranks", &TABS.map(|(name, _)| name))), note(advice)).into()
}

/// These tables are about all ranks, so picking a device does not fill them again.
fn of_all_ranks(gpu: Gpu, grid: Grid, list: GpuList) -> View {
    let request = move || Some(GpuTable(Scope { device: None, ..gpu.scope.get() }, list));
    div().class("fill").children(grid.when_empty(NO_COLLECTIVES).view(request)).into()
}

fn late_ranks(gpu: Gpu) -> View {
    let ranks = Grid::new("Late ranks").on_select(move |row: &Row| gpu.pick(device_of_row(&row.cells)));
    let ranks = gpu.linked(ranks, "Times last", "Show its latest arrival on the timeline");
    let excess = Grid::new("What it did longer").when_empty("It did nothing for longer than its peers");
    let excess = gpu.linked(excess, "This rank", "Show the longest on the timeline");
    let grids = (of_all_ranks(gpu, ranks, GpuList::Ranks), gpu.table(excess, GpuList::Excess));
    div().class("fill gpu-split gpu-late").children(grids).into()
}

fn collectives(gpu: Gpu) -> View {
    let grid = gpu.linked(Grid::new("Collectives"), "Start", "Show the last rank's part on the timeline");
    of_all_ranks(gpu, grid, GpuList::Collectives)
}
