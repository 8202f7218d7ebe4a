//! Joins the tasks of each flit into its hops, its route and its latency.

use rustc_hash::FxHashMap;
use tracedrop_base::mesh::{Classes, Link, Tile};

use super::{Flit, Hop, Latency, Route, Tasks, picoseconds};
use crate::{Column, ProblemKind, Problems};

const GAP_IN_ROUTE: ProblemKind = ProblemKind {
    name: "gap_in_route",
    message: "A flit went from one switch to another that is not its neighbour in the plane. That hop is not counted.",
};

/// What a task says of a flit.
#[derive(Clone, Copy)]
pub enum Stage {
    /// From one endpoint to the other.
    Whole,
    Switch(Tile),
    Link {
        link: Link,
        class: u32,
    },
}

#[derive(Clone, Copy)]
struct Piece {
    flit: Option<u64>,
    stage: Stage,
    start: f64,
    end: f64,
}

impl Piece {
    fn length(&self) -> f64 {
        picoseconds(self.end) - picoseconds(self.start)
    }
}

pub struct TasksBuilder {
    /// Importers fill in the fingerprint, the size and the tracks directly.
    pub tasks: Tasks,
    classes: FxHashMap<Option<String>, u32>,
    pieces: Column<Piece>,
}

impl Default for TasksBuilder {
    fn default() -> Self {
        let classes = Classes::of_tracer();
        Self {
            classes: classes.types.iter().cloned().zip(0..).collect(),
            tasks: Tasks { classes, hops_are_rebuilt: true, ..Tasks::default() },
            pieces: Column::default(),
        }
    }
}

impl TasksBuilder {
    pub fn class(&mut self, message_type: Option<&str>) -> u32 {
        let types = &mut self.tasks.classes.types;
        *self.classes.entry(message_type.map(str::to_owned)).or_insert_with_key(|name| {
            types.push(name.clone());
            types.len() as u32 - 1
        })
    }

    /// `flit` is any number that the tasks of one flit share.
    pub fn add(&mut self, flit: Option<u64>, stage: Stage, start: f64, end: f64) {
        self.tasks.hops_are_rebuilt &= !matches!(stage, Stage::Link { .. });
        self.pieces.push(Piece { flit, stage, start, end });
    }

    pub fn finish(mut self, problems: &mut Problems) -> Tasks {
        let mut pieces: Vec<_> = std::mem::take(&mut self.pieces).into_chunks().into_iter().flatten().collect();
        pieces.sort_unstable_by(|a, b| {
            a.flit.cmp(&b.flit).then(a.start.total_cmp(&b.start)).then(a.end.total_cmp(&b.end))
        });
        for pieces in pieces.chunk_by(|a, b| a.flit.is_some() && a.flit == b.flit) {
            self.add_flit(pieces, problems);
        }
        self.tasks.hops.sort_unstable_by(|a, b| a.link.cmp(&b.link).then(a.start.total_cmp(&b.start)));
        self.tasks.flits.sort_unstable_by(|a, b| a.start.total_cmp(&b.start).then(a.route.cmp(&b.route)));
        self.tasks
    }

    fn add_flit(&mut self, pieces: &[Piece], problems: &mut Problems) {
        let first_hop = self.tasks.hops.len();
        let (mut whole, mut switches) = (None, Vec::new());
        for piece @ &Piece { start, end, .. } in pieces {
            match piece.stage {
                Stage::Whole => whole = Some(piece),
                Stage::Switch(tile) => switches.push((tile, piece)),
                Stage::Link { link, class } => self.tasks.hops.push(Hop { link, start, end, class, route: None }),
            }
        }
        if self.tasks.hops_are_rebuilt {
            for (&(source, left), &(target, entered)) in switches.iter().zip(switches.iter().skip(1)) {
                let (start, end, class) = (left.end, entered.start.max(left.end), self.class(None));
                match Link::between(source, target) {
                    Some(link) => self.tasks.hops.push(Hop { link, start, end, class, route: None }),
                    None => problems.add(GAP_IN_ROUTE, None),
                }
            }
        }

        let hops = &self.tasks.hops[first_hop..];
        let route = match (hops.first().zip(hops.last()), switches.first()) {
            _ if pieces[0].flit.is_none() => return,
            (Some((first, last)), _) => Route { source: first.link.source, destination: last.link.target },
            (None, Some(&(tile, _))) if whole.is_some() => Route { source: tile, destination: tile },
            _ => return,
        };
        let switches: Vec<_> = switches.into_iter().map(|(_, piece)| piece).collect();
        let (latency, hop_count) = (latency(whole, &switches, hops), hops.len() as u32);
        // Only link tasks name the type, and a flit that stays on its tile has none.
        let class = hops.first().map(|hop| hop.class).unwrap_or_else(|| self.class(None));
        let end = pieces.iter().map(|piece| piece.end).fold(0.0, f64::max);
        self.tasks.flits.push(Flit { route, start: pieces[0].start, end, class, hops: hop_count, latency });
        self.tasks.hops[first_hop..].iter_mut().for_each(|hop| hop.route = Some(route));
    }
}

fn latency(whole: Option<&Piece>, switches: &[&Piece], hops: &[Hop]) -> Latency {
    let ends = |first: Option<&Piece>, last: Option<&Piece>| {
        first.zip(last).map_or((f64::NAN, f64::NAN), |(first, last)| (picoseconds(first.start), picoseconds(last.end)))
    };
    let (sent, received) = ends(whole, whole);
    let (entered, left) = ends(switches.first().copied(), switches.last().copied());
    let (in_switches, links) = if switches.is_empty() {
        (f64::NAN, hops.iter().map(|hop| picoseconds(hop.end) - picoseconds(hop.start)).sum())
    } else {
        let inside: f64 = switches.iter().map(|piece| piece.length()).sum();
        (inside, left - entered - inside)
    };
    Latency {
        total: received - sent,
        injection: entered - sent,
        switches: in_switches,
        links,
        ejection: received - left,
    }
}
