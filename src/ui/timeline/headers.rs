//! The column of headers beside the tracks. Only those on screen exist.

use std::rc::Rc;

use tracedrop_base::format;
use tracedrop_protocol::timeline::Node;
use tracedrop_render::timeline::{Content, Item, RULER_HEIGHT};
use web_sys::{DragEvent, KeyboardEvent, MouseEvent, WheelEvent};

use super::board::Board;
use super::{menus, pointer};
use crate::dom::prelude::*;
use crate::dom::{aria, focus};
use crate::parts::controls::{icon_button, text_button};
use crate::parts::icons::Icon;
use crate::parts::keys::{Keys, chord};
use crate::parts::menu::open_menu;
use crate::parts::pane::{Side, pane};
use crate::parts::tooltip::swatch;
use crate::state::set_if_changed;

const TITLE_HEIGHT: f64 = 24.0;
const KEPT_TAIL: usize = 8;

#[derive(Clone, Copy)]
struct Headers {
    board: Board,
    dragged: Signal<Option<Rc<Item>>>,
    drop_target: Signal<Option<Node>>,
    /// Set to move the keyboard's focus to a header, once it exists.
    to_focus: Signal<Option<Node>>,
    /// The one header that Tab stops at. The arrow keys lead to the others.
    tab_stop: ReadSignal<Option<Node>>,
    last_focused: Signal<Option<Node>>,
}

pub fn view(board: Board) -> View {
    Keys("Track headers")
        .describe(&["ArrowUp", "ArrowDown"], "Previous or next header")
        .describe(&["Alt+ArrowUp", "Alt+ArrowDown", "Drag"], "Reorder");
    let last_focused = transient(None);
    let tab_stop = create_selector(move || {
        let stage = board.stage.get_clone();
        let visible = || stage.sections.iter().flat_map(|section| stage.visible(section)).map(|item| item.node);
        last_focused.get().filter(|&last| visible().any(|node| node == last)).or_else(|| visible().next())
    });
    let (dragged, drop_target, to_focus) = (transient(None), transient(None), transient(None));
    let headers = Headers { board, dragged, drop_target, to_focus, tab_stop, last_focused };
    create_effect(move || {
        if let Some(node) = headers.to_focus.get() {
            on_mount(move || drop(document().get_element_by_id(&menu_id(node)).inspect(focus)));
        }
    });
    let content = (corner(board), headers.section(0), headers.section(1));
    pane(Side::Left, "track headers", board.timeline.header_width, content)
        .class("pane at-left track-headers")
        .on(events::wheel, move |event: WheelEvent| pointer::wheel(board, &event))
        .into()
}

fn menu_id(node: Node) -> String {
    format!("options-{node:?}").replace(' ', "")
}

/// Beside the ruler: whose tracks are at the top, once their heading has scrolled away.
fn corner(board: Board) -> View {
    let context = create_selector(move || {
        let stage = board.stage.get_clone();
        let first = stage.visible(&stage.sections[1]).first().filter(|item| !item.is_group());
        first.map(|item| item.context.to_string()).unwrap_or_default()
    });
    let timeline = board.timeline;
    div()
        .class("track-corner")
        .prop("style", format!("height:{RULER_HEIGHT}px"))
        .children((
            span().class("ellipsis muted spacer").children(context),
            icon_button(Icon::FOLD, "Collapse all", move || {
                timeline.arrange(|tracks, summary| tracks.collapse_processes(summary))
            }),
            icon_button(Icon::UNFOLD, "Expand all", move || timeline.arrange(|tracks, _| tracks.collapsed.clear())),
        ))
        .into()
}

impl Headers {
    fn section(self, number: usize) -> View {
        let stage = self.board.stage;
        let nodes = create_selector(move || {
            stage.with(|stage| stage.visible(&stage.sections[number]).iter().map(|item| item.node).collect::<Vec<_>>())
        });
        let height = create_selector(move || stage.with(|stage| stage.sections[number].height));
        div()
            .class(if number == 0 { "track-section pinned" } else { "track-section" })
            .prop("style", move || format!("height:{}px", height.get()))
            .children(view! { Keyed(list = nodes, key = |node| *node, view = move |node| self.header(number, node)) })
            .into()
    }

    fn header(self, section: usize, node: Node) -> View {
        let (board, timeline) = (self.board, self.board.timeline);
        let find = move || {
            board
                .stage
                .with(|stage| stage.visible(&stage.sections[section]).iter().find(|item| item.node == node).cloned())
        };
        let Some(mut last) = untrack(find) else { return View::new() };
        // A header may be asked once more after its item has left the screen.
        let item = create_selector_with(
            move || {
                last = find().unwrap_or_else(|| last.clone());
                last.clone()
            },
            Rc::ptr_eq,
        );
        // The title of a tall track stays on screen.
        let place = create_selector(move || {
            let (item, section) = (item.get_clone(), board.stage.with(|stage| stage.sections[section].clone()));
            let bottom = item.bottom() - section.scroll;
            let top = (item.top - section.scroll).max((bottom - TITLE_HEIGHT).min(0.0));
            format!("top:{top}px;height:{}px;--level:{}", bottom.min(section.height + TITLE_HEIGHT) - top, item.level)
        });
        let title = move || item.with(|item| item.title.clone());
        let toggle = move || {
            if item.with(|item| item.collapsed.is_some()) {
                timeline.arrange(|tracks, _| tracks.toggle_collapsed(node));
            }
        };
        let tabindex = move || if self.tab_stop.get() == Some(node) { "0" } else { "-1" };
        let fold = icon_button(Icon::DOWN, "", toggle)
            .tabindex(tabindex)
            .class("button quiet square fold")
            .attr("aria-label", title)
            .attr("aria-expanded", move || aria(item.with(|item| item.collapsed != Some(true))))
            .disabled(move || item.with(|item| item.collapsed.is_none()));
        let pin = match node {
            Node::Track(track) => {
                let action = move || {
                    timeline.arrange(|tracks, _| tracks.toggle_pinned(track));
                    self.to_focus.set(Some(node));
                };
                let verb = if section == 0 { "Unpin" } else { "Pin" };
                icon_button(Icon::PIN, verb, action)
                    .class("button quiet square pin")
                    .tabindex(tabindex)
                    .attr("aria-label", move || format!("{verb} {}", title()))
                    .into()
            }
            _ => View::new(),
        };
        let show_menu = move |event: MouseEvent| open_menu(&event, menus::for_header(timeline, &item.get_clone()));
        let menu = icon_button(Icon::MORE, "Options", || ())
            .id(menu_id(node))
            .tabindex(tabindex)
            .attr("aria-label", move || format!("Options of {}", title()))
            .attr("aria-haspopup", "menu")
            .on(events::click, show_menu);
        let label = div()
            .class("track-label")
            .children(move || label(board, &item.get_clone()))
            .on(events::click, move |_| toggle());
        let folded_rows = create_selector(move || item.with(|item| item.folded_rows));
        let folded = move || {
            (folded_rows.get() > 0).then(|| -> View {
                text_button(format::counted(folded_rows.get(), "deeper row"), move || {
                    board.timeline.fitting.is_on.set(false)
                })
                .class("link folded-rows")
                .title("They have little in view. Zoom in to see them, or click to show all rows of every track.")
                .tabindex(tabindex)
                .into()
            })
        };
        div()
            .class(match node {
                Node::Run(_) => "track-header group run",
                Node::Process(..) => "track-header group",
                Node::Track(_) => "track-header",
            })
            .prop("style", move || place.get_clone())
            .bool_attr("data-drop-target", move || self.drop_target.get() == Some(node))
            .draggable("true")
            .children((fold, label, div().class("track-actions").children((pin, menu)), folded))
            .on(events::focusin, move |_| set_if_changed(self.last_focused, Some(node)))
            .on(events::contextmenu, show_menu)
            .on(events::keydown, move |event: KeyboardEvent| self.key(&event, &item.get_clone()))
            .on(events::dragstart, move |event: DragEvent| {
                drop(event.data_transfer().map(|transfer| transfer.set_data("text/plain", &title())));
                self.dragged.set(Some(item.get_clone()));
            })
            .on(events::dragover, move |event: DragEvent| {
                self.drop_target
                    .set(self.dragged.get_clone().and_then(|dragged| sibling_at(&dragged, &item.get_clone())));
                self.drop_target.get().inspect(|_| event.prevent_default());
            })
            .on(events::drop, move |event: DragEvent| {
                if let Some((dragged, target)) = self.dragged.take().zip(self.drop_target.take()) {
                    event.prevent_default();
                    timeline.arrange(|tracks, _| tracks.move_to(dragged.node, target));
                }
            })
            .on(events::dragend, move |_| drop((self.dragged.take(), self.drop_target.take())))
            .into()
    }

    fn key(self, event: &KeyboardEvent, item: &Item) {
        let timeline = self.board.timeline;
        let layout = timeline.layout.get_clone();
        let chord = chord(event);
        let step = if chord.ends_with("ArrowUp") { -1 } else { 1 };
        let next = match chord.as_str() {
            "ArrowUp" | "ArrowDown" => {
                let place = layout.place_of(item.node).and_then(|place| place.checked_add_signed(step));
                place.and_then(|place| layout.items.get(place)).map_or(item.node, |item| item.node)
            }
            "Alt+ArrowUp" | "Alt+ArrowDown" => {
                layout
                    .sibling(item, step)
                    .inspect(|sibling| timeline.arrange(|tracks, _| tracks.move_to(item.node, sibling.node)));
                item.node
            }
            _ => return,
        };
        event.prevent_default();
        let stage = self.board.stage.get_clone();
        stage
            .layout
            .place_of(next)
            .inspect(|&place| timeline.scroll_to(stage.scrolled_to(&stage.layout.items[place], 0)));
        self.to_focus.set(Some(next));
    }
}

/// The sibling of `dragged` that is `over` or holds it.
fn sibling_at(dragged: &Item, over: &Item) -> Option<Node> {
    let sibling = match (dragged.node, over.parent) {
        _ if (dragged.parent, dragged.is_pinned) == (over.parent, over.is_pinned) => over.node,
        (Node::Process(run, _), Some(parent @ Node::Process(other, _))) if run == other => parent,
        (Node::Run(_), Some(Node::Run(run) | Node::Process(run, _))) => Node::Run(run),
        _ => return None,
    };
    (sibling != dragged.node).then_some(sibling)
}

fn label(board: Board, item: &Item) -> View {
    let line = |mark: Option<View>, title: &str| {
        let in_full = if item.context.is_empty() { title.to_owned() } else { format!("{title}\n{}", item.context) };
        let in_full = item.explanation.as_ref().map_or(in_full.clone(), |text| format!("{in_full}\n\n{text}"));
        let context =
            item.is_pinned.then(|| span().class("ellipsis muted context").children(item.context.to_string()).into());
        div().title(in_full).children((mark, shortened_in_the_middle(title), context)).into()
    };
    match &item.content {
        Content::Counters(series, _) if series.len() > 1 => {
            let theme = board.app.theme.get();
            let lines =
                series.iter().enumerate().map(|(number, one)| line(Some(swatch(theme.series(number))), &one.title));
            lines.collect::<Vec<View>>().into()
        }
        _ => line(None, &item.title),
    }
}

/// Long titles, such as those of a thread pool, often differ only in their ends.
fn shortened_in_the_middle(title: &str) -> View {
    let (head, tail) =
        title.split_at(title.floor_char_boundary(title.len().saturating_sub(KEPT_TAIL).max(2 * KEPT_TAIL)));
    span().class("name").children((span().children(head.to_owned()), tail.to_owned())).into()
}
