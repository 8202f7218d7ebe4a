//! Joins the tasks of each flit into its hops, its route and its latency.

use rustc_hash::FxHashMap;
use tracedrop_base::mesh::{Classes, Link, Tile};

use super::{Flit, Hop, Latency, Route, Tasks, picoseconds};
use crate::{Column, ProblemKind, Problems};

const GAP_IN_ROUTE: ProblemKind = ProblemKind {
    name: "gap_in_route",
    message: "A flit went from one switch to another that is not its neighbour in the plane. That hop is not counted.",
};

const FOLDED_MESHES: ProblemKind = ProblemKind {
    name: "folded_meshes",
    message: "The tasks are on more than 64 networks or layers. The further ones are counted on the 64th.",
};
/// Tables are sized by the number of planes times that of message types.
const MOST_PLANES: usize = 64;

/// One layer of one network. Planes are numbered as they are first seen.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Plane(u8);

/// What a task says of a flit.
#[derive(Clone, Copy)]
pub enum Stage {
    /// From one endpoint to the other.
    Whole,
    Switch(Tile),
    Link {
        link: Link,
        message_type: u32,
    },
}

#[derive(Clone, Copy)]
struct Piece {
    flit: Option<u64>,
    stage: Stage,
    plane: Plane,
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
    message_types: FxHashMap<Option<String>, u32>,
    /// The network and the layer of each plane.
    planes: Vec<(String, u16)>,
    pieces: Column<Piece>,
}

impl Default for TasksBuilder {
    fn default() -> Self {
        let classes = Classes::of_tracer();
        Self {
            message_types: classes.types.iter().cloned().zip(0..).collect(),
            planes: Vec::new(),
            tasks: Tasks { classes, hops_are_rebuilt: true, ..Tasks::default() },
            pieces: Column::default(),
        }
    }
}

impl TasksBuilder {
    pub fn message_type(&mut self, name: Option<&str>) -> u32 {
        let types = &mut self.tasks.classes.types;
        *self.message_types.entry(name.map(str::to_owned)).or_insert_with_key(|name| {
            types.push(name.clone());
            types.len() as u32 - 1
        })
    }

    pub fn plane(&mut self, network: &str, layer: u16, problems: &mut Problems) -> Plane {
        let known = self.planes.iter().position(|plane| (&*plane.0, plane.1) == (network, layer));
        match known {
            None if self.planes.len() == MOST_PLANES => problems.add(FOLDED_MESHES, None),
            None => self.planes.push((network.to_owned(), layer)),
            Some(_) => {}
        }
        Plane(known.unwrap_or(self.planes.len() - 1) as u8)
    }

    /// `flit` is any number that the tasks of one flit share.
    pub fn add(&mut self, flit: Option<u64>, stage: Stage, plane: Plane, start: f64, end: f64) {
        self.tasks.hops_are_rebuilt &= !matches!(stage, Stage::Link { .. });
        self.pieces.push(Piece { flit, stage, plane, start, end });
    }

    pub fn finish(mut self, problems: &mut Problems) -> Tasks {
        let mut pieces: Vec<_> = std::mem::take(&mut self.pieces).into_chunks().into_iter().flatten().collect();
        self.make_channels(&mut pieces);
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

    /// Makes a channel of each plane, if there are several, and renumbers the planes in the order of their names.
    fn make_channels(&mut self, pieces: &mut [Piece]) {
        if self.planes.len() < 2 {
            return;
        }
        let earlier = |plane| self.planes.iter().filter(|&other| other < plane).count() as u8;
        let places: Vec<_> = self.planes.iter().map(earlier).collect();
        pieces.iter_mut().for_each(|piece| piece.plane = Plane(places[usize::from(piece.plane.0)]));
        self.planes.sort_unstable();
        let name = |(network, layer): &(String, u16)| format!("{} layer {layer}", network.trim_end_matches('.'));
        self.tasks.classes.channels = self.planes.iter().map(|plane| name(plane).trim_start().to_owned()).collect();
    }

    fn class(&self, message_type: u32, plane: Plane) -> u32 {
        message_type * self.planes.len().max(1) as u32 + u32::from(plane.0)
    }

    fn untyped_class(&mut self, plane: Plane) -> u32 {
        let message_type = self.message_type(None);
        self.class(message_type, plane)
    }

    fn add_flit(&mut self, pieces: &[Piece], problems: &mut Problems) {
        let first_hop = self.tasks.hops.len();
        let (mut whole, mut switches) = (None, Vec::new());
        for piece @ &Piece { start, end, .. } in pieces {
            match piece.stage {
                Stage::Whole => whole = Some(piece),
                Stage::Switch(tile) => switches.push((tile, piece)),
                Stage::Link { link, message_type } => {
                    let class = self.class(message_type, piece.plane);
                    self.tasks.hops.push(Hop { link, start, end, class, route: None });
                }
            }
        }
        if self.tasks.hops_are_rebuilt {
            for (&(source, left), &(target, entered)) in switches.iter().zip(switches.iter().skip(1)) {
                let (start, end, class) = (left.end, entered.start.max(left.end), self.untyped_class(left.plane));
                match Link::between(source, target).filter(|_| left.plane == entered.plane) {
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
        let class = hops.first().map(|hop| hop.class).unwrap_or_else(|| self.untyped_class(switches[0].plane));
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
