//! Links that limit the mesh.

use tracedrop_base::format;
use tracedrop_base::mesh::{Facet, Filter, Link, Part};
use tracedrop_base::table::Cell;
use tracedrop_model::Pace;
use tracedrop_model::mesh::Count;
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::mesh::{Basis, Counting, MeshInfo, PAGE, Period, Traffic};
use tracedrop_trace::{OpenRun, Trace};

use super::{Counted, counted, flits};

/// In its busiest frame.
const HOT_UTILISATION: f64 = 0.5;
/// A link with this many times the mean traffic is the one that will fill first, and is named from a lower utilisation.
const OUTSTANDING: f64 = 3.0;
const OUTSTANDING_UTILISATION: f64 = 0.1;
const MOST_FINDINGS: usize = 5;

struct Load<'a> {
    link: Link,
    layer: &'a Layer,
    flits: f64,
    /// The flits of its busiest frame.
    peak: f64,
    /// From the first to the last frame with half of that.
    busy: std::ops::Range<u32>,
}

/// Each layer of a task trace has links of its own, and a full one must not hide behind the idle ones above it.
struct Layer {
    /// What follows a link's name, such as ` of GPU1 layer 2`.
    suffix: String,
    filter: Filter,
    passing: Vec<bool>,
}

fn layers(info: &MeshInfo) -> Vec<Layer> {
    let layer = |suffix, filter| Layer { suffix, passing: info.classes.passing(&filter), filter };
    let names = &info.classes.channels;
    if !info.has_tasks || names.is_empty() {
        return vec![layer(String::new(), Filter::default())];
    }
    let others = |name| names.iter().filter(move |&other| other != name).map(|other| (Facet::Channel, other.clone()));
    names.iter().map(|name| layer(format!(" of {name}"), Filter(others(name).collect()))).collect()
}

fn load<'a>(counts: &[Count], layer: &'a Layer, info: &MeshInfo) -> Load<'a> {
    let sum = |counts: &[Count]| -> f64 {
        counts.iter().filter(|count| layer.passing[count.class as usize]).map(|count| count.flits).sum()
    };
    let frames = counts.chunk_by(|a, b| a.frame == b.frame).map(|counts| (counts[0].frame, sum(counts)));
    let frames = frames.filter(|(frame, _)| info.frames.contains(frame));
    let flits = frames.clone().map(|(_, flits)| flits).sum();
    let rates = frames.map(|(frame, flits)| (frame, flits / info.length_of(&(frame..frame + 1))));
    let peak = rates.clone().map(|(_, rate)| rate).fold(0.0, f64::max);
    let busy = rates.filter(|&(_, rate)| 2.0 * rate >= peak).map(|(frame, _)| frame);
    Load {
        link: counts[0].link,
        layer,
        flits,
        peak,
        busy: busy.clone().min().unwrap_or(0)..busy.max().unwrap_or(0) + 1,
    }
}

pub async fn hot_links(trace: &Trace, run: &OpenRun, pace: &Pace) -> Vec<Finding> {
    let Ok(counted) = counted(trace, run.id, Counting::Physical, pace).await else { return Vec::new() };
    let (info, layers) = (&counted.info, layers(&counted.info));
    let capacity = info.capacity(&layers[0].filter);
    let mut loads = Vec::new();
    for of_link in counted.counts().chunk_by(|a, b| a.link == b.link) {
        loads.extend(layers.iter().map(|layer| load(of_link, layer, info)));
        pace.spend(of_link.len() * layers.len()).await;
    }
    let mean =
        loads.iter().map(|load| load.flits).sum::<f64>() / (f64::from(info.size.link_count()) * layers.len() as f64);
    loads.retain(|load| {
        load.peak / capacity >= if load.flits >= OUTSTANDING * mean { OUTSTANDING_UTILISATION } else { HOT_UTILISATION }
    });
    loads.sort_by(|a, b| b.flits.total_cmp(&a.flits));
    let mut found = Vec::new();
    for Load { link, layer, flits, peak, busy } in loads.into_iter().take(MOST_FINDINGS) {
        let about = if info.basis == Basis::Estimate { "about " } else { "" };
        let title = format!("Link {link}{} is up to {about}{} full", layer.suffix, format::share(peak / capacity));
        let busy_ns = (flits / capacity * info.frame_ns as f64).round() as i64;
        let detail = format!(
            "From node {} to node {} it carried {about}{} flits, {:.1} times the mean of all links, and was busy for {}. {}",
            info.size.id(link.source),
            info.size.id(link.target),
            format::number(flits.round()),
            flits / mean,
            format::duration(busy_ns),
            cause(&counted, run, link, layer, pace).await,
        );
        let finding = Finding::new(run.id, "hot_link", PAGE, busy_ns, title, detail);
        found.push(Finding { time: Some(info.time_of(&busy)), ..finding });
    }
    found
}

async fn cause(counted: &Counted, run: &OpenRun, link: Link, layer: &Layer, pace: &Pace) -> String {
    let traffic = Traffic { run: run.id, counting: Counting::Physical, filter: layer.filter.clone() };
    let flows =
        flits::flows(counted, &Period { traffic, frames: counted.info.frames.clone() }, Some(Part::Link(link)), pace)
            .await;
    match flows.rows.iter().find(|row| row[3] != Cell::Null) {
        Some(top) => {
            format!("The flow {} makes {} of that.", top[0].text(), format::share(top[2].real().unwrap_or(0.0)))
        }
        None => "A task trace would show which flows cause it.".to_owned(),
    }
}
