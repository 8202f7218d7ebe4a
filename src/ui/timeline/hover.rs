//! The tooltip for what is under the pointer.

use tracedrop_base::{SliceKind, format};
use tracedrop_protocol::timeline::LocatedSlice;
use tracedrop_render::Point;
use tracedrop_render::timeline::{CounterReading, Hit};

use super::board::Board;
use crate::dom::prelude::*;
use crate::parts::tooltip::{Tip, hide_tooltip, show_tooltip};

pub fn show_tips(board: Board) {
    let hit = create_selector(move || board.hit(board.pointer.get()?));
    let slice = create_selector(move || match hit.get_clone() {
        Some(Hit::Slice { slice, .. }) => Some(slice),
        _ => None,
    });
    create_effect(move || board.hovered_slice.set(slice.get()));
    create_effect(move || match board.pointer.get().zip(hit.get_clone().and_then(|hit| tip(board, hit))) {
        Some((at, tip)) => {
            let bounds = board.canvas.element().get_bounding_client_rect();
            show_tooltip(Point::new(bounds.left() + at.x, bounds.top() + at.y), tip);
        }
        None => hide_tooltip(),
    });
}

fn tip(board: Board, hit: Hit) -> Option<Tip> {
    let theme = board.app.theme.get();
    Some(match hit {
        Hit::Slice { paint, count, .. } => slice_tip(&*board.hovered()?, count).swatch(theme.paint(paint)),
        Hit::Counters { ts, readings } => {
            readings.into_iter().fold(Tip::new(ts.to_string()), |tip, reading| tip.row(&reading.title, value(&reading)))
        }
        Hit::Marker(number) => {
            let marker = board.timeline.markers.with(|markers| markers.get(number).cloned())?;
            let tip =
                Tip::new(marker.name).swatch(theme.series(marker.color)).row("Start", marker.time.start.to_string());
            if marker.time.duration() > 0 {
                tip.row("Length", format::rounded_time(marker.time.duration()))
            } else {
                tip
            }
        }
    })
}

fn slice_tip(slice: &LocatedSlice, count: u32) -> Tip {
    let duration = match slice.kind {
        SliceKind::Span => format::time(slice.time.duration()),
        SliceKind::Instant => "instant".to_owned(),
        SliceKind::Unfinished => "never ended".to_owned(),
    };
    let mut tip = Tip::new(&slice.name).row("Duration", duration).row("Start", format::time(slice.time.start.0));
    if let Some(category) = slice.category.as_ref().filter(|category| !category.is_empty()) {
        tip = tip.row("Category", category);
    }
    if count > 1 { tip.row("Also here", format::counted(count - 1, "other slice")) } else { tip }
}

fn value(reading: &CounterReading) -> String {
    match (reading.low, reading.high) {
        (low, _) if low.is_nan() => "no value".to_owned(),
        (low, high) if low == high => format::number(low),
        (low, high) => format!("{} to {}", format::number(low), format::number(high)),
    }
}
