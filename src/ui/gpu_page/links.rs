//! The ways from other pages to a device's work.

use tracedrop_base::{SessionRange, SliceRef, format};
use tracedrop_protocol::gpu::{DeviceLinks, GetDeviceLinks};
use tracedrop_protocol::session::RunInfo;

use super::PAGE;
use crate::app::{App, Reveal, use_app};
use crate::details::{fact, link};
use crate::dom::prelude::*;
use crate::engine::create_query;

/// Opens the GPU page on what the devices did during `time`.
fn show_device_work(app: App, time: SessionRange) {
    app.select_range(Some(time));
    app.tab.set(PAGE.name);
}

/// A link to [`show_device_work`], if a run with a device was being recorded during `time`.
pub fn device_work_link(app: App, time: SessionRange) -> Option<View> {
    let covers = |run: &RunInfo| run.has(PAGE.name) && run.range.is_some_and(|range| range.overlap(time) > 0);
    let is_recorded = app.summary.with(|summary| summary.runs.iter().any(covers));
    is_recorded.then(|| link("Device work".into(), move || show_device_work(app, time)))
}

/// For Slice Detail: an op's launch and operator, and the ops of a host slice.
pub fn device_facts(slice: SliceRef) -> View {
    let app = use_app();
    let has_devices = move || app.summary.with(|summary| summary.runs.iter().any(|run| run.has(PAGE.name)));
    let query = create_query(move || has_devices().then_some(GetDeviceLinks(slice)));
    let to_slice = move |(slice, text)| link(text, move || app.reveal(Reveal::Slice(slice)));
    View::from_dynamic(move || {
        let DeviceLinks { launch, operator, launched, meanwhile } =
            query.reply().as_deref().cloned().unwrap_or_default();
        let launched = launched
            .map(|(first, ops, time)| (first, format!("{}, {}", format::counted(ops, "op"), format::duration(time))));
        let meanwhile = meanwhile.map(|time| link("Open in GPU".into(), move || show_device_work(app, time)));
        let facts = [
            ("Launch", "The host's call that queued this op", launch.map(to_slice)),
            ("Operator", "The innermost operator around that call", operator.map(to_slice)),
            (
                "Launched",
                "The ops that were launched within it, and their time. It leads to the first",
                launched.map(to_slice),
            ),
            ("Device work", "What the devices did during this slice", meanwhile),
        ];
        facts.into_iter().filter_map(|(name, meaning, value)| Some(fact(name, meaning, value?))).collect::<Vec<View>>()
    })
}
