//! Plays the run by moving the time selection.

use std::ops::Range;

use super::state::Mesh;
use crate::dom::prelude::*;
use crate::dom::{next_frame, spawn};
use crate::pages::use_shown;
use crate::parts::controls::{icon_button, picker, text_button};
use crate::parts::icons::Icon;
use crate::parts::keys::Keys;
use crate::state::{kept_as, kept_choice, value_in, words_of};

const FRAMES_PER_SECOND: [u32; 8] = [1, 2, 4, 10, 30, 60, 300, 3000];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Window {
    Sliding,
    Growing,
}

/// The selection after `steps` frames, within `all`. With nothing selected, it starts at the first frame.
fn moved(selected: Option<Range<u32>>, all: &Range<u32>, window: Window, steps: i64) -> Range<u32> {
    let Some(selected) = selected.filter(|selected| !selected.is_empty()) else {
        return all.start..all.end.min(all.start + 1);
    };
    let length = if window == Window::Sliding { selected.len() as u32 } else { 1 };
    let earliest_start = if window == Window::Sliding { all.start } else { selected.start };
    let end = (i64::from(selected.end) + steps).clamp((earliest_start + length).into(), all.end.into()) as u32;
    if window == Window::Sliding { end - length..end } else { selected.start..end }
}

#[derive(Clone, Copy)]
pub struct Playback {
    mesh: Mesh,
    pub is_playing: Signal<bool>,
    window: Signal<Window>,
    speed: Signal<u32>,
}

impl Playback {
    pub fn new(mesh: Mesh) -> Self {
        let playback = Self {
            mesh,
            is_playing: transient(false),
            window: kept_choice("mesh.window", Window::Sliding, &[(Window::Growing, "growing")]),
            speed: kept_as("mesh.speed", 4, words_of, |names, words| {
                value_in(names, words).filter(|speed| FRAMES_PER_SECOND.contains(speed))
            }),
        };
        let shown = use_shown();
        create_effect(move || {
            if playback.is_playing.get() && shown.get() {
                spawn(playback.play());
            }
        });
        playback
    }

    /// Returns whether there are frames left.
    fn step(self, steps: i64) -> bool {
        let Some(info) = self.mesh.info.get_clone() else { return false };
        let selected = self.mesh.app.selection.get_clone().range.map(|_| self.mesh.frames.get_clone());
        let frames = moved(selected, &info.frames, self.window.get(), steps);
        self.mesh.select_frames(frames.clone());
        frames.end < info.frames.end
    }

    async fn play(self) {
        // From the end it starts over.
        if !self.step(0) {
            self.step(i32::MIN.into());
        }
        let (mut before, mut due) = (js_sys::Date::now(), 0.0);
        loop {
            next_frame().await;
            let now = js_sys::Date::now();
            due += (now - std::mem::replace(&mut before, now)).clamp(0.0, 250.0) / 1000.0 * f64::from(self.speed.get());
            if due >= 1.0 && !self.step(due as i64) {
                return self.is_playing.set(false);
            }
            due = due.fract();
        }
    }

    pub fn view(self) -> View {
        let toggle = move || self.is_playing.set(!self.is_playing.get());
        let step = move |steps: fn(usize) -> i64| {
            move || {
                self.is_playing.set(false);
                self.step(steps(self.mesh.frames.get_clone().len()));
            }
        };
        Keys("Mesh time")
            .bind(&["Space"], "Play or pause", toggle)
            .bind(&[","], "A frame back", step(|_| -1))
            .bind(&["."], "A frame on", step(|_| 1))
            .bind(&["<"], "Back by the selection's length", step(|length| -(length as i64)))
            .bind(&[">"], "On by the selection's length", step(|length| length as i64))
            .bind(&["Escape"], "Select all frames", move || self.clear());
        let name = move || if self.is_playing.get() { "Pause" } else { "Play" };
        let icon = move || View::from(if self.is_playing.get() { Icon::PAUSE } else { Icon::PLAY });
        let speeds = FRAMES_PER_SECOND.map(|speed| (speed, format!("{speed} frames/s"))).into();
        let windows = vec![(Window::Sliding, "Sliding".to_owned()), (Window::Growing, "Growing".to_owned())];
        (
            icon_button(Icon::LEFT, "A frame back (,)", step(|_| -1)),
            text_button(icon, toggle)
                .class("button primary square")
                .attr("aria-label", name)
                .title("Play or pause (Space)"),
            icon_button(Icon::RIGHT, "A frame on (.)", step(|_| 1)),
            picker("Speed", speeds, move || self.speed.get(), move |speed| self.speed.set(speed)),
            picker("Window", windows, move || self.window.get(), move |window| self.window.set(window))
                .title("Whether playing moves the selection or extends it"),
        )
            .into()
    }

    pub fn clear(self) {
        self.is_playing.set(false);
        self.mesh.app.select_range(None);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_slides_or_grows_and_stops_at_the_ends() {
        let go = |window, steps| moved(Some(4..7), &(2..10), window, steps);
        assert_eq!([1, 99, -99].map(|steps| go(Window::Sliding, steps)), [5..8, 7..10, 2..5]);
        assert_eq!([1, 99, -99].map(|steps| go(Window::Growing, steps)), [4..8, 4..10, 4..5]);
        assert_eq!(moved(None, &(2..10), Window::Sliding, 1), 2..3);
    }
}
