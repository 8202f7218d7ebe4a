//! The thread table, above the path of the chosen thread.

use tracedrop_protocol::grid::Row;
use tracedrop_protocol::sched::ThreadTable;

use super::state::{Chosen, Sched, thread_in};
use super::{COLD, WAITS, path};
use crate::dom::prelude::*;
use crate::parts::grid::Grid;
use crate::parts::menu::MenuItem;
use crate::parts::pane::{Side, pane};

pub fn view(sched: Sched) -> View {
    let follow = move |row: &Row| sched.followed.set(thread_in(row));
    let open = move |row: &Row, tab| {
        let [tid, name] = [1, 2].map(|after| row.cells[ThreadTable::LONGEST_DELAY + after].text());
        sched.wait.set(sched.wait_in(row, ThreadTable::LONGEST_DELAY));
        sched.open_figure(thread_in(row).map(|id| Chosen { id, title: format!("{name} ({tid})") }), tab);
    };
    let jump = move |row: &Row, column| sched.reveal(sched.wait_in(row, column));
    let menu = move |row: &Row| {
        let item = |text, action: Box<dyn Fn(&Row)>| {
            let row = row.clone();
            MenuItem::new(text, move || action(&row))
        };
        vec![
            item("Show its CPU and NUMA links", Box::new(follow)).key("Enter"),
            item("Show its cold flame graph", Box::new(move |row| open(row, COLD))),
            item("List its waits", Box::new(move |row| open(row, WAITS))),
            item("Find its longest wait in Timeline", Box::new(move |row| jump(row, ThreadTable::LONGEST_WAIT))),
            item("Find its longest delay in Timeline", Box::new(move |row| jump(row, ThreadTable::LONGEST_DELAY))),
        ]
    };
    let is_following = create_selector(move || sched.followed.get().is_some());
    let grid = Grid::new("Threads")
        .sorted_by("On-CPU")
        .when_empty("No thread lived in this range")
        .link(ThreadTable::TID, "Show its CPU and NUMA links", follow)
        .link(ThreadTable::OFF_CPU, "Show its cold flame graph", move |row| open(row, COLD))
        .link(ThreadTable::MAX_OFF_CPU, "Find it in Timeline", move |row| jump(row, ThreadTable::LONGEST_WAIT))
        .link("Total delay", "List its delays", move |row| open(row, WAITS))
        .link(ThreadTable::MAX_DELAY, "Find it in Timeline", move |row| jump(row, ThreadTable::LONGEST_DELAY))
        .on_select(move |row| {
            if is_following.get() {
                follow(row);
            }
        })
        .on_activate(follow)
        .menu(menu)
        .view(move || sched.scope().map(ThreadTable));
    let height = kept("scheduling.links_height", 250.0);
    let links = move || {
        is_following.get().then(|| untrack(|| pane(Side::Bottom, "the links", height, path::view(sched)).into()))
    };
    (div().class("fill").children(grid), links).into()
}
