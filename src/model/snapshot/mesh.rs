//! The mesh of a snapshot: its tasks if it has any, and otherwise the counts of its folder.

use std::io;

use tracedrop_base::TimeRange;
use tracedrop_base::mesh::{Classes, Link, MeshSize, Part, Tile};

use super::records::{self, Place, Record};
use super::write::Writer;
use crate::TrackIx;
use crate::mesh::{Count, Flit, Hop, Latency, Mesh, Metrics, Route, Tasks, seconds};

pub(super) async fn write(writer: &mut Writer<'_>, mesh: &Mesh) -> io::Result<()> {
    let place = |tile: Tile| (tile.row, tile.column);
    let ends = |link: Link| (place(link.source), place(link.target));
    let way = |route: Route| (place(route.source), place(route.destination));
    let (size, classes, frames) = match (&mesh.tasks, &mesh.metrics) {
        (Some(tasks), _) => (tasks.size, &tasks.classes, None),
        (_, Some(metrics)) => (metrics.size, &metrics.classes, Some((metrics.frame_ns, metrics.frame_count))),
        _ => return Ok(()),
    };
    let Classes { types, transfers, hop_buckets, channels } = classes.clone();
    let classes = records::Classes { types, transfers, hop_buckets, channels };
    let hops_are_rebuilt = mesh.tasks.as_ref().is_some_and(|tasks| tasks.hops_are_rebuilt);
    writer.put(&Record::Mesh { size: (size.height, size.width), classes, hops_are_rebuilt, frames });

    let (from, to, has_track) = (seconds(writer.range.start), seconds(writer.range.end), writer.has_track);
    if let Some(tasks) = &mesh.tasks {
        let mut tracks: Vec<_> = tasks.tracks.iter().map(|(&part, &track)| (track, part)).collect();
        tracks.sort_unstable_by_key(|&(track, _)| track);
        for (track, part) in tracks {
            let to = if let Part::Link(link) = part { Some(place(link.target)) } else { None };
            if let Some(track) = writer.track_number(Some(track)) {
                writer.put(&Record::MeshTrack { switch: place(part.tile()), to, track });
            }
        }
        for &Hop { link, start, end, class, route } in &tasks.hops {
            if end >= from && start < to && tasks.tracks.get(&Part::Link(link)).is_none_or(|&it| has_track(it)) {
                writer.put(&Record::Hop { link: ends(link), start, end, class, route: route.map(way) });
            }
            writer.step().await?;
        }
        for &Flit { route, start, end, class, hops, latency } in &tasks.flits {
            let Latency { total, injection, switches, links, ejection } = latency;
            if end >= from && start < to {
                let latency = [total, injection, switches, links, ejection];
                writer.put(&Record::Flit { route: way(route), start, end, class, hops, latency });
            }
            writer.step().await?;
        }
    } else if let Some(metrics) = &mesh.metrics {
        for &Count { link, frame, class, flits } in &metrics.counts {
            let start = metrics.frame_ns.saturating_mul(frame.into());
            if writer.range.overlap(TimeRange::new(start, start.saturating_add(metrics.frame_ns))) > 0 {
                writer.put(&Record::FlitCount { link: ends(link), frame, class, flits });
            }
            writer.step().await?;
        }
    }
    Ok(())
}

pub enum SavedMesh {
    Tasks(Box<Tasks>),
    Metrics(Metrics),
}

impl SavedMesh {
    pub(super) fn new(
        size: Place,
        classes: records::Classes,
        hops_are_rebuilt: bool,
        frames: Option<(i64, u32)>,
    ) -> Option<Self> {
        let records::Classes { types, transfers, hop_buckets, channels } = classes;
        let classes = Classes { types, transfers, hop_buckets, channels };
        // A trace of tasks with no network has no size.
        let size = MeshSize::new(size.1.into(), size.0.into()).or((size == (0, 0)).then(MeshSize::default))?;
        class_count(&classes)?;
        Some(match frames {
            None => Self::Tasks(Box::new(Tasks { size, classes, hops_are_rebuilt, ..Tasks::default() })),
            Some((frame_ns @ 1.., frame_count)) if size.tile_count() > 0 => {
                Self::Metrics(Metrics { size, frame_ns, frame_count, classes, counts: Vec::new() })
            }
            Some(_) => return None,
        })
    }

    /// `None` for a record that does not fit the mesh, or is out of order. The run has `tracks` tracks so far.
    pub(super) fn read(&mut self, record: Record, tracks: usize) -> Option<()> {
        let (size, classes) = match self {
            Self::Tasks(tasks) => (tasks.size, class_count(&tasks.classes)?),
            Self::Metrics(metrics) => (metrics.size, class_count(&metrics.classes)?),
        };
        let tile = |(row, column)| Some(Tile::new(row, column)).filter(|&tile| size.contains(tile));
        let between = |(source, target)| Link::between(tile(source)?, tile(target)?);
        let way = |(source, destination)| Some(Route { source: tile(source)?, destination: tile(destination)? });
        let is_sound = |start: f64, end: f64, class| 0.0 <= start && start <= end && end.is_finite() && class < classes;
        match (self, record) {
            (Self::Tasks(tasks), Record::MeshTrack { switch, to, track }) if (track as usize) < tracks => {
                let part = to.map_or(tile(switch).map(Part::Switch), |to| between((switch, to)).map(Part::Link))?;
                tasks.tracks.insert(part, TrackIx(track));
            }
            (Self::Tasks(tasks), Record::Hop { link, start, end, class, route }) if is_sound(start, end, class) => {
                let (link, route) = (between(link)?, route.map_or(Some(None), |route| way(route).map(Some))?);
                tasks.hops.last().is_none_or(|last| (last.link, last.start) <= (link, start)).then_some(())?;
                tasks.hops.push(Hop { link, start, end, class, route });
            }
            (Self::Tasks(tasks), Record::Flit { route, start, end, class, hops, latency })
                if is_sound(start, end, class) =>
            {
                let [total, injection, switches, links, ejection] = latency;
                let latency = Latency { total, injection, switches, links, ejection };
                (hops <= size.link_count() && tasks.flits.last().is_none_or(|last| last.start <= start))
                    .then_some(())?;
                tasks.flits.push(Flit { route: way(route)?, start, end, class, hops, latency });
            }
            (Self::Metrics(metrics), Record::FlitCount { link, frame, class, flits })
                if is_sound(0.0, flits, class) =>
            {
                let count = Count { link: between(link)?, frame, class, flits };
                let is_next = metrics.counts.last().is_none_or(|last| last.key() < count.key());
                (is_next && frame < metrics.frame_count).then_some(())?;
                metrics.counts.push(count);
            }
            _ => return None,
        }
        Some(())
    }
}

/// `None` when there are more than any producer writes, as tables are sized by it.
fn class_count(classes: &Classes) -> Option<u32> {
    let lists = [classes.types.len(), classes.transfers.len(), classes.hop_buckets.len(), classes.channels.len()];
    lists.iter().try_fold(1u16, |count, &length| count.checked_mul(length.max(1).try_into().ok()?)).map(u32::from)
}
