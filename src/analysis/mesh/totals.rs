//! Running totals for each link, so that any range of frames costs two binary searches a link.

use std::ops::Range;
use std::rc::Rc;

use tracedrop_base::mesh::{Filter, Link};
use tracedrop_model::Pace;
use tracedrop_protocol::mesh::LinkLoads;
use tracedrop_trace::Footprint;

use super::Counted;

/// Of the flits that pass one filter. Only frames with traffic have an entry.
pub(super) struct Totals {
    filter: Filter,
    /// Each with the place of its entries.
    links: Vec<(Link, Range<usize>)>,
    frames: Vec<u32>,
    /// The link's flits up to and including the frame.
    running: Vec<f64>,
}

impl Footprint for Totals {
    fn bytes(&self) -> usize {
        self.frames.bytes() + self.running.bytes()
    }
}

impl Totals {
    async fn new(counted: &Counted, filter: &Filter, pace: &Pace) -> Self {
        let passing = counted.info.classes.passing(filter);
        let mut totals = Self { filter: filter.clone(), links: Vec::new(), frames: Vec::new(), running: Vec::new() };
        for of_link in counted.counts().chunk_by(|a, b| a.link == b.link) {
            let (first, mut sum) = (totals.frames.len(), 0.0);
            for of_frame in of_link.chunk_by(|a, b| a.frame == b.frame) {
                let flits: f64 =
                    of_frame.iter().filter(|count| passing[count.class as usize]).map(|count| count.flits).sum();
                if flits > 0.0 {
                    sum += flits;
                    totals.frames.push(of_frame[0].frame);
                    totals.running.push(sum);
                }
            }
            totals.links.push((of_link[0].link, first..totals.frames.len()));
            pace.spend(of_link.len()).await;
        }
        totals
    }

    fn flits_before(&self, entries: &Range<usize>, frame: u32) -> f64 {
        let earlier = self.frames[entries.clone()].partition_point(|&entry| entry < frame);
        if earlier == 0 { 0.0 } else { self.running[entries.start + earlier - 1] }
    }
}

/// The first call with a filter reads all the traffic; later ones do not.
pub async fn link_loads(counted: &Counted, filter: &Filter, frames: &Range<u32>, pace: &Pace) -> LinkLoads {
    let totals = match counted.totals.take().filter(|totals| totals.filter == *filter) {
        Some(totals) => totals,
        None => Rc::new(Totals::new(counted, filter, pace).await),
    };
    counted.totals.replace(Some(totals.clone()));
    let flits = |entries| totals.flits_before(entries, frames.end) - totals.flits_before(entries, frames.start);
    let links = totals.links.iter().map(|(link, entries)| (*link, flits(entries))).filter(|&(_, flits)| flits > 0.0);
    LinkLoads { links: links.collect(), capacity: counted.info.capacity(filter) * counted.info.length_of(frames) }
}
