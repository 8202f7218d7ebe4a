//! Links that limit the mesh.

use tracedrop_base::mesh::{Filter, Link, Part};
use tracedrop_base::{SortFew, format};
use tracedrop_model::Pace;
use tracedrop_model::mesh::Count;
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::mesh::{Basis, Counting, PAGE, Period, Traffic};
use tracedrop_trace::{OpenRun, Trace};

use super::{Counted, counted, flits};

/// In its busiest frame.
const HOT_UTILISATION: f64 = 0.5;
/// A link with this many times the mean traffic is the one that will fill first, and is named from a lower utilisation.
const OUTSTANDING: f64 = 3.0;
const OUTSTANDING_UTILISATION: f64 = 0.1;
const MOST_FINDINGS: usize = 5;

struct Load {
    link: Link,
    flits: f64,
    /// The flits of its busiest frame.
    peak: f64,
    /// From the first to the last frame with half of that.
    busy: std::ops::Range<u32>,
}

fn load(counts: &[Count]) -> Load {
    let frames = counts.chunk_by(|a, b| a.frame == b.frame);
    let frames = frames.map(|counts| (counts[0].frame, counts.iter().map(|count| count.flits).sum::<f64>()));
    let (flits, peak) = frames.clone().fold((0.0, 0.0_f64), |(sum, peak), (_, flits)| (sum + flits, peak.max(flits)));
    let busy = frames.filter(|&(_, flits)| 2.0 * flits >= peak).map(|(frame, _)| frame);
    Load { link: counts[0].link, flits, peak, busy: busy.clone().min().unwrap_or(0)..busy.max().unwrap_or(0) + 1 }
}

pub async fn hot_links(trace: &Trace, run: &OpenRun, pace: &Pace) -> Vec<Finding> {
    let Ok(counted) = counted(trace, run.id, Counting::Physical, pace).await else { return Vec::new() };
    let (info, capacity) = (&counted.info, counted.info.capacity(&Filter::default()));
    let mut loads = Vec::new();
    for of_link in counted.counts().chunk_by(|a, b| a.link == b.link) {
        loads.push(load(of_link));
        pace.spend(of_link.len()).await;
    }
    let mean = loads.iter().map(|load| load.flits).sum::<f64>() / f64::from(info.size.link_count());
    loads.retain(|load| {
        load.peak / capacity >= if load.flits >= OUTSTANDING * mean { OUTSTANDING_UTILISATION } else { HOT_UTILISATION }
    });
    loads.sort_few_by(|a, b| b.flits.total_cmp(&a.flits));
    let mut found = Vec::new();
    for Load { link, flits, peak, busy } in loads.into_iter().take(MOST_FINDINGS) {
        let about = if info.basis == Basis::Estimate { "about " } else { "" };
        let title = format!("Link {link} is up to {about}{} full", format::share(peak / capacity));
        let busy_ns = (flits / capacity * info.frame_ns as f64).round() as i64;
        let detail = format!(
            "From node {} to node {} it carried {about}{} flits, {:.1} times the mean of all links, and was busy for {}. {}",
            info.size.id(link.source),
            info.size.id(link.target),
            format::number(flits.round()),
            flits / mean,
            format::duration(busy_ns),
            cause(&counted, run, link, pace).await,
        );
        let finding = Finding::new(run.id, "hot_link", PAGE, busy_ns, title, detail);
        found.push(Finding { time: Some(info.time_of(&busy)), ..finding });
    }
    found
}

async fn cause(counted: &Counted, run: &OpenRun, link: Link, pace: &Pace) -> String {
    let traffic = Traffic { run: run.id, counting: Counting::Physical, filter: Filter::default() };
    let flows =
        flits::flows(counted, &Period { traffic, frames: counted.info.frames.clone() }, Some(Part::Link(link)), pace)
            .await;
    match flows.rows.first() {
        Some(top) => {
            format!("The flow {} makes {} of that.", top[0].text(), format::share(top[2].real().unwrap_or(0.0)))
        }
        None => "A task trace would show which flows cause it.".to_owned(),
    }
}
