//! The files of a `meshmetrics` folder, byte for byte as Akita's tracer writes them.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use tracedrop_base::mesh::{Classes, Link, TRACER_TYPES};
use tracedrop_base::{Failure, format};
use tracedrop_model::mesh::{Count, seconds};
use tracedrop_protocol::mesh::Basis;

use super::Counted;

/// Every frame lists every link twice, idle or not, in about 120 bytes. This makes 4 GB.
const MOST_LINK_FRAMES: u64 = 1 << 25;
/// Two files a frame are as many as can be opened again.
const MOST_FRAMES: u32 = 200_000;

type Values = [u64; TRACER_TYPES.len()];

/// The path and content of each file, made when it is asked for, and their number.
pub fn files(recorded: &Counted) -> Result<(impl Iterator<Item = (String, String)>, u64), Failure> {
    let (info, size) = (&recorded.info, recorded.info.size);
    // The tracer adds an empty frame.
    let frame_count = info.frames.end.saturating_add(1);
    if info.basis != Basis::Tracer || recorded.counts().is_empty() {
        return Err(Failure::new("There is no traffic that the tracer would have counted."));
    } else if frame_count > MOST_FRAMES || u64::from(frame_count) * u64::from(size.link_count()) > MOST_LINK_FRAMES {
        let (frames, links) = (format::count(frame_count), format::count(size.link_count()));
        return Err(Failure::new(format!(
            "A folder with {frames} frames of {links} links would be too large to use. Set a longer frame, or a window that ends earlier."
        )));
    }
    let links: Vec<_> = size.links().collect();
    let places: FxHashMap<Link, usize> = links.iter().copied().zip(0..).collect();
    let mut counts: Vec<&Count> = recorded.counts().iter().collect();
    counts.sort_by_key(|count| count.frame);
    let mut counts = counts.into_iter().peekable();
    let mut running = vec![Values::default(); links.len()];
    let mut flat = Vec::new();

    // Vis4Mesh passes over this key, and takes only a type's group from `flat.json`.
    let types = if info.classes.types[0].is_none() { r#","types":"unknown""# } else { "" };
    let meta = format!(
        r#"{{"width":"{}","height":"{}","slice":"{:.9}","elapse":"{frame_count}"{types}}}"#,
        size.width,
        size.height,
        seconds(info.frame_ns)
    );
    let nodes = size.tiles().map(|tile| {
        format!(r#"{{"id":{0},"label":"Sw{0}","detail":"Sw[{1}, {2}]"}}"#, size.id(tile), tile.row, tile.column)
    });
    let first = [("meta.json".to_owned(), meta + "\n"), ("nodes.json".to_owned(), list(nodes))];
    let frames = (0..frame_count).flat_map(move |frame| {
        let mut values = vec![Values::default(); links.len()];
        while let Some(count) = counts.next_if(|count| count.frame == frame) {
            for table in [&mut values, &mut running] {
                table[places[&count.link]][count.class as usize] += count.flits as u64;
            }
        }
        let edges = |values: &[Values]| {
            list(links.iter().zip(values).map(|(link, values)| {
                let mut edge = format!(
                    r#"{{"source":{},"target":{},"value":[{}"#,
                    size.id(link.source),
                    size.id(link.target),
                    values[0]
                );
                values[1..].iter().for_each(|value| write!(edge, ",{value}").unwrap_or_default());
                edge + "]}"
            }))
        };
        flat.extend(flat_rows(frame, &values, &info.classes));
        let mut files = vec![
            (format!("range/{frame}.json"), edges(&values)),
            (format!("edge_prefix_sum/{frame}.json"), edges(&running)),
        ];
        files.extend((frame + 1 == frame_count).then(|| ("flat.json".to_owned(), list(flat.drain(..)))));
        files
    });
    Ok((first.into_iter().chain(frames), 2 * u64::from(frame_count) + 3))
}

fn flat_rows(frame: u32, values: &[Values], classes: &Classes) -> impl Iterator<Item = String> {
    let busiest = values.iter().map(|values| values.iter().sum::<u64>()).max().unwrap_or(0);
    TRACER_TYPES.iter().enumerate().map(move |(class, (_, group, is_data))| {
        let name = classes.types[class].as_deref().unwrap_or("unknown");
        let (doc, count) = (if *is_data { 'D' } else { 'C' }, values.iter().map(|values| values[class]).sum::<u64>());
        format!(
            r#"{{"id":{frame},"type":"{name}","group":"{group}","doc":"{doc}","count":{count},"max_flits":{busiest}}}"#
        )
    })
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]\n", items.collect::<Vec<_>>().join(","))
}
