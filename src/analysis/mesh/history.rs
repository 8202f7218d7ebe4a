//! Flits over time, reduced to the bars that fit on screen. The busiest frame of a bar survives in its saturation.

use std::collections::BTreeMap;

use tracedrop_base::mesh::Part;
use tracedrop_model::Pace;
use tracedrop_protocol::mesh::{GetTrafficHistory, History, Layer};

use super::{Counted, equal_range};

const MOST_BARS: u32 = 8192;

pub async fn history(counted: &Counted, request: &GetTrafficHistory, pace: &Pace) -> History {
    let (info, filter, frames) = (&counted.info, &request.period.traffic.filter, &request.period.frames);
    let frames_per_bar = (frames.len() as u32).div_ceil(request.most_bars.clamp(1, MOST_BARS)).max(1);
    let bars = frames.len().div_ceil(frames_per_bar as usize);
    let passing = info.classes.passing(filter);
    let layer_of: Vec<_> =
        (0..passing.len() as u32).map(|class| info.classes.value_of(class, request.stacked_by)).collect();
    let (link_count, counts) = match request.part {
        None => (info.size.link_count(), counted.counts()),
        Some(Part::Link(link)) => (1, equal_range(counted.counts(), |count| count.link.cmp(&link))),
        Some(Part::Switch(tile)) => (
            info.size.links_from(tile).count() as u32,
            equal_range(counted.counts(), |count| count.link.source.cmp(&tile)),
        ),
    };

    let occurring = layer_of.iter().zip(&info.occurring).filter(|(_, occurs)| **occurs);
    let mut layers: BTreeMap<_, _> = occurring.map(|(&layer, _)| (layer, vec![0.0; bars])).collect();
    let mut busiest = vec![0.0_f64; bars];
    for of_frame in counts
        .chunk_by(|a, b| (a.link, a.frame) == (b.link, b.frame))
        .filter(|counts| frames.contains(&counts[0].frame))
    {
        let bar = ((of_frame[0].frame - frames.start) / frames_per_bar) as usize;
        let mut flits = 0.0;
        for count in of_frame.iter().filter(|count| passing[count.class as usize]) {
            layers.entry(layer_of[count.class as usize]).and_modify(|sums| sums[bar] += count.flits);
            flits += count.flits;
        }
        busiest[bar] = busiest[bar].max(flits / info.length_of(&(of_frame[0].frame..of_frame[0].frame + 1)));
        pace.spend(of_frame.len()).await;
    }

    let capacity = info.capacity(filter);
    let mut history = History {
        frames: frames.clone(),
        frames_per_bar,
        layers: Vec::new(),
        saturation: busiest.into_iter().map(|flits| flits / capacity).collect(),
        capacity: capacity * f64::from(link_count),
    };
    let names = info.classes.values(request.stacked_by);
    for (value, sums) in layers {
        let flits =
            sums.into_iter().enumerate().map(|(bar, sum)| sum / info.length_of(&history.bar_frames(bar))).collect();
        history.layers.push(Layer { name: names.get(value).unwrap_or(&"All").to_string(), flits });
    }
    history
}
