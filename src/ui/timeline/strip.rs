//! The activity strip above every page that follows the selection. Its brush is that selection.

use tracedrop_base::{SessionRange, SessionTime, format};
use tracedrop_protocol::paint::Coloring;
use tracedrop_protocol::timeline::{GetLanes, Lane};
use tracedrop_render::timeline::strip::{Grip, Strip};
use tracedrop_render::timeline::{Scale, Viewport};
use web_sys::PointerEvent;

use super::Timeline;
use crate::dom::prelude::*;
use crate::engine::create_query;
use crate::pages::{self, Shown, TIMELINE};
use crate::parts::canvas::Canvas;
use crate::parts::controls::icon_button;
use crate::parts::icons::Icon;

/// A press that moves less than this is a click.
const CLICK_SLACK: f64 = 3.0;

#[derive(Clone, Copy)]
struct Brush {
    timeline: Timeline,
    canvas: Canvas,
    /// What is held, the x at which it was taken, and whether it has moved since.
    held: Signal<Option<(Grip, f64, bool)>>,
}

pub fn activity_strip(timeline: Timeline) -> View {
    let app = timeline.app;
    let shown = create_selector(move || {
        let summary = app.summary.get_clone();
        let follows = pages::supported(&summary).any(|page| page.name == app.tab.get() && page.follows_selection);
        follows && summary.range.duration() > 0
    });
    provide_context_in_new_scope(Shown(shown), move || {
        let brush = Brush { timeline, canvas: Canvas::default(), held: transient(None) };
        div().class("activity-strip").hidden(move || !shown.get()).children((caption(timeline), brush.view())).into()
    })
}

fn caption(timeline: Timeline) -> View {
    let app = timeline.app;
    let range = create_selector(move || app.selection.with(|selection| selection.range));
    let tracks = create_selector(move || app.selection.with(|selection| selection.tracks.as_ref().map(Vec::len)));
    let kind = move || match (range.get(), tracks.get()) {
        (_, Some(tracks)) => format!("Selected on {}", format::counted(tracks as u64, "track")),
        (Some(_), None) => "Selected".to_owned(),
        (None, None) => "Whole trace".to_owned(),
    };
    let length =
        move || format::duration(range.get().unwrap_or_else(|| app.summary.with(|summary| summary.range)).duration());
    let exactly =
        move || range.get().map(|range| format!("{} to {}", format::time(range.start.0), format::time(range.end.0)));
    let zoom = move || {
        app.tab.set(TIMELINE);
        range.get().inspect(|&range| timeline.zoom_to(range));
    };
    let has_timeline = move || pages::supported(&app.summary.get_clone()).any(|page| page.name == TIMELINE);
    div()
        .class("strip-caption")
        .prop("style", move || format!("width:{}px", timeline.header_width.get()))
        .children((
            div()
                .class("spacer ellipsis")
                .title(exactly)
                .children((span().class("muted").children(kind), strong().children(length))),
            icon_button(Icon::TARGET, "Zoom into selection", zoom)
                .hidden(move || range.get().is_none() || !has_timeline()),
            icon_button(Icon::CLOSE, "Clear selection", move || app.select_range(None))
                .hidden(move || range.get().is_none() && tracks.get().is_none()),
        ))
        .into()
}

impl Brush {
    fn whole(self) -> SessionRange {
        self.timeline.app.summary.with(|summary| summary.range)
    }

    fn scale(self) -> Scale {
        Scale { viewport: Viewport::whole(self.whole()), width: self.canvas.size().width }
    }

    fn strip(self) -> Strip {
        let app = self.timeline.app;
        Strip {
            scale: self.scale(),
            height: self.canvas.size().height,
            selection: app.selection.with(|selection| selection.range),
            view: (app.tab.get() == TIMELINE).then(|| self.timeline.viewport.get()),
        }
    }

    fn view(self) -> View {
        let activity = create_query(move || {
            let buckets = Some(self.scale()).filter(|scale| scale.width > 0.0)?.buckets();
            Some(GetLanes {
                buckets,
                lanes: vec![Lane::Activity(None)],
                stacks: Vec::new(),
                coloring: Coloring::Name,
                search: None,
            })
        });
        let draw = move |surface: &mut dyn tracedrop_render::Surface| {
            self.strip().draw(surface, &self.timeline.app.theme.get(), activity.reply().as_deref())
        };
        let cursor = transient("");
        let canvas = self
            .canvas
            .view("Activity of the whole trace; drag to select a time", draw)
            .id("activity-strip")
            .prop("style", move || format!("cursor:{}", cursor.get()))
            .on(events::pointerdown, move |event: PointerEvent| {
                if event.button() == 0 {
                    self.canvas.element().set_pointer_capture(event.pointer_id()).unwrap_or_default();
                    let at = self.canvas.position(&event);
                    self.held.set(Some((self.strip().grip(at), at.x, false)));
                }
            })
            .on(events::pointermove, move |event: PointerEvent| {
                let at = self.canvas.position(&event);
                match self.held.get() {
                    Some((grip, from, moved)) if moved || (at.x - from).abs() >= CLICK_SLACK => {
                        self.held.set(Some((grip, from, true)));
                        self.drag(grip, from, at.x);
                    }
                    Some(_) => {}
                    None => cursor.set(match self.strip().grip(at) {
                        Grip::Nothing => "text",
                        Grip::Edge(_) => "col-resize",
                        Grip::Selection(_) | Grip::View(_) => "grab",
                    }),
                }
            })
            .on(events::pointerup, move |_| self.release())
            .on(events::pointercancel, move |_| self.held.set(None));
        div().class("fill").children(canvas).into()
    }

    fn drag(self, grip: Grip, from: f64, to: f64) {
        let (scale, whole) = (self.scale(), self.whole());
        // A range leaves out its end, so it may reach just past the last event.
        let time_at = |x| scale.time_at(x).clamp(whole.start, whole.end + 1);
        let between = |one: SessionTime, other: SessionTime| {
            SessionRange::new(one.min(other), one.max(other).max(one.min(other) + 1))
        };
        let moved = scale.time_at(to) - scale.time_at(from);
        let range = match grip {
            Grip::View(view) => return self.timeline.show(view.shifted(moved)),
            Grip::Nothing => return self.timeline.app.select_range(Some(between(time_at(from), time_at(to)))),
            Grip::Edge(other) => between(other, time_at(to)),
            Grip::Selection(range) => {
                range.shifted(moved.min(whole.end + 1 - range.end).max(whole.start - range.start))
            }
        };
        self.timeline.app.selection.update(|selection| selection.range = Some(range));
    }

    fn release(self) {
        let (app, view) = (self.timeline.app, self.timeline.viewport.get());
        match (self.held.take(), app.selection.with(|selection| selection.range)) {
            (Some((Grip::Nothing, _, false)), Some(_)) => app.select_range(None),
            (Some((Grip::Nothing, x, false)), None) => {
                self.timeline.show(view.panned(view.share(self.scale().time_at(x)) - 0.5))
            }
            (Some((Grip::Nothing | Grip::Edge(_) | Grip::Selection(_), _, true)), Some(range)) => {
                self.timeline.jump(view.showing(range))
            }
            _ => {}
        }
    }
}
