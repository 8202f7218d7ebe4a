//! A thread's CPU and NUMA switchover links, each drawn as a path with a stop for every move.

use tracedrop_base::format;
use tracedrop_protocol::sched::{GetLinks, Links, Stop};
use web_sys::PointerEvent;

use super::SYSTEM;
use super::state::Sched;
use crate::app::{Owner, Reveal};
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::parts::controls::{empty_state, icon_button, text_button};
use crate::parts::icons::Icon;
use crate::parts::tooltip::{Tip, hide_tooltip, pointer_position, show_tooltip};

const LANE: usize = 20;
const STEP: usize = 28;

pub fn view(sched: Sched) -> View {
    let query = create_query(move || Some(GetLinks(sched.scope()?, sched.followed.get()?)));
    let heading = move || {
        query.reply().map(|links| -> View {
            let numa = links.numa_switchovers.map(|count| format!(" · {}", format::counted(count, "NUMA switchover")));
            let first = (links.stops.len() as u64 <= links.cpu_switchovers)
                .then(|| format!(" · the first {} stops are drawn", links.stops.len()));
            let counts = format::counted(links.cpu_switchovers, "CPU switchover")
                + &numa.unwrap_or_default()
                + &first.unwrap_or_default();
            (strong().class("ellipsis").children(links.thread.clone()), span().class("muted").children(counts)).into()
        })
    };
    let close = icon_button(Icon::CLOSE, "Close the links", move || sched.followed.set(None));
    let paths = move || query.reply().map(|links| paths(sched, &links));
    let bar = div().class("toolbar sched-heading").children((heading, div().class("spacer"), close));
    (bar, div().class("fill sched-paths").children((paths, query.status()))).into()
}

fn paths(sched: Sched, links: &Links) -> View {
    if links.stops.is_empty() {
        return empty_state("No path to draw", "The thread did not run in this range, or its CPUs were not recorded.")
            .into();
    }
    let stops: Vec<_> = links.stops.iter().copied().enumerate().collect();
    let numa = if stops.iter().all(|(_, stop)| stop.node.is_some()) {
        let joined = stops.chunk_by(|a, b| a.1.node == b.1.node).filter_map(|same| {
            same.iter().copied().reduce(|(place, all), (_, stop)| {
                (
                    place,
                    Stop {
                        time: all.time.union(stop.time),
                        on_cpu: all.on_cpu + stop.on_cpu,
                        stints: all.stints + stop.stints,
                        ..all
                    },
                )
            })
        });
        path(sched, "NUMA", &joined.collect::<Vec<_>>(), stops.len(), |stop| (stop.node, None))
    } else {
        let supply = text_button("Supply a NUMA map", move || sched.tab.set(SYSTEM)).class("link");
        p().class("muted").children((supply, " to see the moves between nodes.")).into()
    };
    (path(sched, "CPU", &stops, stops.len(), |stop| (stop.node, Some(stop.cpu))), numa).into()
}

/// A node, and on the CPU path a CPU.
type Lane = (Option<u16>, Option<u16>);

fn lane_name(lane: Lane) -> String {
    lane.1.map_or_else(|| format!("Node {}", lane.0.unwrap_or_default()), |cpu| format!("CPU {cpu}"))
}

/// Both paths have the same `columns`, so that a stop lies above its node.
fn path(sched: Sched, kind: &str, stops: &[(usize, Stop)], columns: usize, lane_of: fn(&Stop) -> Lane) -> View {
    let mut lanes: Vec<_> = stops.iter().map(|(_, stop)| lane_of(stop)).collect();
    lanes.sort_unstable();
    lanes.dedup();
    let x = |column| column * STEP + STEP / 2;
    let y = |stop: &Stop| lanes.partition_point(|&lane| lane < lane_of(stop)) * LANE + LANE / 2;
    let (mut within, mut across) = (String::new(), String::new());
    for pair in stops.windows(2) {
        let [(from, left), (to, right)] = [pair[0], pair[1]];
        within += &format!("M{} {}H{}", x(from), y(&left), x(to - 1));
        let bend = format!("M{} {}C{2} {1} {2} {3} {4} {3}", x(to - 1), y(&left), x(to) - STEP / 2, y(&right), x(to));
        *(if left.node == right.node { &mut within } else { &mut across }) += &bend;
    }
    within.extend(stops.last().map(|(column, stop)| format!("M{} {}H{}", x(*column), y(stop), x(columns - 1))));
    let rails: String =
        (0..lanes.len()).map(|lane| format!("M0 {}.5H{}", lane * LANE + LANE / 2, columns * STEP)).collect();
    let lines = [("rail", rails), ("move", within), ("move across", across)];
    let lines = lines.map(|(class, data)| View::from(tags::path().attr("class", class).attr("d", data)));
    let dots = stops.iter().map(|&(column, stop)| -> View {
        let tip = move || {
            Tip::new(lane_name(lane_of(&stop)))
                .row("From", stop.time.start.to_string())
                .row("For", format::duration(stop.time.duration()))
                .row("On-CPU", format::duration(stop.on_cpu))
                .row("Runs", format::count(stop.stints))
        };
        tags::circle()
            .attr("cx", x(column).to_string())
            .attr("cy", y(&stop).to_string())
            .attr("r", "4")
            .on(events::pointermove, move |event: PointerEvent| show_tooltip(pointer_position(&event), tip()))
            .on(events::pointerleave, |_| hide_tooltip())
            .on(events::click, move |_| {
                hide_tooltip();
                sched.followed.get().inspect(|&thread| sched.app.reveal(Reveal::Of(Owner::Thread(thread), stop.time)));
            })
            .into()
    });
    let route: Vec<_> =
        stops.iter().filter_map(|(_, stop)| lane_of(stop).1.or(stop.node)).map(|number| number.to_string()).collect();
    let picture = tags::svg()
        .attr("width", (columns * STEP).to_string())
        .attr("height", (lanes.len() * LANE).to_string())
        .attr("role", "img")
        .attr("aria-label", format!("{kind} link: {}", route.join(" → ")))
        .children(lines.into_iter().chain(dots).collect::<Vec<View>>());
    let names = lanes.iter().map(|&lane| li().children(lane_name(lane)).into()).collect::<Vec<View>>();
    div().class("sched-path").children((ul().children(names), picture)).into()
}
