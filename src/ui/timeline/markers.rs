//! Point and range markers, and their list.

use tracedrop_base::{SessionRange, format};
use tracedrop_render::timeline::Marker;

use super::Timeline;
use super::board::Board;
use super::keys::time_to_mark;
use super::toolbar::panel_button;
use crate::dom::input_value;
use crate::dom::prelude::*;
use crate::parts::controls::{icon_button, text_button};
use crate::parts::icons::Icon;
use crate::parts::tooltip::swatch;

pub fn add(timeline: Timeline, time: SessionRange) {
    timeline.markers.update(|markers| {
        if markers.iter().all(|marker| marker.time != time) {
            let name = |number| format!("Marker {number}");
            let number = (markers.len() + 1..)
                .find(|&number| markers.iter().all(|marker| marker.name != name(number)))
                .unwrap_or(1);
            markers.push(Marker { name: name(number), color: number, time });
        }
    });
}

pub fn delete(timeline: Timeline, number: usize) {
    timeline.markers.update(|markers| drop((number < markers.len()).then(|| markers.remove(number))));
}

/// Makes a range marker the selection.
pub fn select(timeline: Timeline, number: usize) {
    let time = timeline.markers.with(|markers| markers.get(number).map(|marker| marker.time));
    time.filter(|time| time.duration() > 0).inspect(|&time| timeline.app.select_range(Some(time)));
}

pub fn open_list(timeline: Timeline) {
    timeline.marker_list.set_open(true);
}

pub fn button(board: Board) -> View {
    let timeline = board.timeline;
    let count = create_selector(move || timeline.markers.with(Vec::len));
    let trigger = panel_button(Icon::FLAG, "Markers", move || (count.get() > 0).then(|| count.get().to_string()));
    timeline.marker_list.view(trigger, "Markers", move || {
        let rows = move || match count.get() {
            0 => p()
                .class("muted")
                .children("Click the ruler to mark a time, or press K to mark what is selected.")
                .into(),
            count => View::from(
                ul().class("marker-list").children((0..count).map(|number| row(timeline, number)).collect::<Vec<_>>()),
            ),
        };
        let commands = div().class("row").children((
            text_button("Add marker", move || add(timeline, time_to_mark(board))),
            text_button("Delete all", move || timeline.markers.set(Vec::new())).disabled(move || count.get() == 0),
        ));
        div().class("panel").children((rows, commands)).into()
    })
}

fn row(timeline: Timeline, number: usize) -> View {
    let marker = create_selector(move || timeline.markers.with(|markers| markers.get(number).cloned()));
    let time = move || marker.get_clone().map(|marker| marker.time).unwrap_or_default();
    let edit = move |edit: &dyn Fn(&mut Marker)| {
        timeline.markers.update(|markers| markers.get_mut(number).into_iter().for_each(edit))
    };
    let color = move || swatch(timeline.app.theme.get().series(marker.get_clone().map_or(0, |marker| marker.color)));
    li().children((
        text_button(color, move || edit(&|marker| marker.color += 1))
            .class("button quiet square")
            .title("Change colour")
            .attr("aria-label", "Change colour"),
        input()
            .attr("aria-label", "Marker name")
            .prop("value", move || marker.get_clone().map(|marker| marker.name).unwrap_or_default())
            .on(events::input, move |event: web_sys::Event| edit(&|marker| marker.name = input_value(&event))),
        span().title("Start").children(move || time().start.to_string()),
        span()
            .class("muted")
            .title("Length")
            .children(move || if time().duration() > 0 { format::time(time().duration()) } else { String::new() }),
        icon_button(Icon::TARGET, "Jump to marker", move || {
            timeline.zoom_to(time());
            select(timeline, number);
        }),
        icon_button(Icon::CLOSE, "Delete marker", move || delete(timeline, number)),
    ))
    .into()
}
