//! Brings a place into view on the timeline, for every page that leads there.

use tracedrop_base::{Failure, SessionRange, SliceRef, TrackId};
use tracedrop_protocol::search::{CountHits, SliceSearch};
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::timeline::LocateSlice;
use tracedrop_render::timeline::Viewport;

use super::Timeline;
use super::details::SLICE_DETAIL;
use crate::app::{Owner, Reveal};
use crate::pages::TIMELINE;

/// A single moment is shown with at most this share of the whole trace around it.
const AROUND_A_MOMENT: f64 = 0.05;

impl Timeline {
    pub(super) fn reveal(self, target: Reveal) {
        let is_from_elsewhere = self.app.tab.get_untracked() != TIMELINE;
        match target {
            Reveal::Slice(slice) => {
                // A list in the pane stays in front while the user goes through it.
                if is_from_elsewhere || !self.details.is_open() {
                    self.details.show(SLICE_DETAIL);
                }
                self.in_turn(async move {
                    if is_from_elsewhere && !self.is_found(slice).await {
                        self.clear_search();
                    }
                    self.go_to(slice).await
                });
            }
            Reveal::Time(ts) => self.show_time(SessionRange::new(ts, ts)),
            Reveal::Range(range) => self.show_time(range),
            Reveal::Of(owner, range) => {
                self.show_time(range);
                first_track(&self.app.summary.get_clone(), owner).inspect(|&track| self.show_row(track, 0));
            }
            Reveal::Both(slice, range) => {
                self.reveal(Reveal::Slice(slice));
                // The slice is found first, so that the view ends on the range.
                self.in_turn(async move {
                    self.show_time(range);
                    Ok(())
                });
            }
            Reveal::Path(slice, range) => {
                self.options.update(|options| options.searches_arguments = true);
                self.app.selected_slice.set(Some(slice));
                self.app.select_range(None);
                self.jump(Viewport::around(range, 0.05));
                self.in_turn(async move {
                    self.show_row(slice.track, self.app.call(&LocateSlice(slice)).await?.row);
                    Ok(())
                });
            }
        }
    }

    /// Selects a slice, and scrolls, zooms and uncovers as far as it takes to see it.
    pub(super) async fn go_to(self, slice: SliceRef) -> Result<(), Failure> {
        let located = self.app.call(&LocateSlice(slice)).await?;
        self.app.selected_slice.set(Some(slice));
        self.jump(self.viewport.get().showing(located.time));
        self.show_row(slice.track, located.row);
        Ok(())
    }

    pub(super) fn zoom_to_slice(self, slice: SliceRef) {
        self.in_turn(async move {
            self.zoom_to(self.app.call(&LocateSlice(slice)).await?.time);
            Ok(())
        });
    }

    fn show_time(self, range: SessionRange) {
        self.clear_search();
        if range.duration() > 0 {
            self.jump(Viewport::around(range, 0.25));
            return self.app.select_range(Some(range));
        }
        let all = self.app.summary.with(|summary| summary.range.duration()) as f64;
        let span = self.viewport.get().span().min(all * AROUND_A_MOMENT);
        self.jump(Viewport::around(SessionRange::new(range.start, range.start + span as i64), 0.0).panned(-0.5));
        self.moment.set(Some(range.start));
    }

    fn show_row(self, track: TrackId, row: u32) {
        // This may run inside an update, where the layout does not follow the arrangement until the update is over.
        let (summary, before) = (self.app.summary.get_clone(), self.arrangement.get_clone());
        let mut arrangement = before.clone();
        arrangement.uncover(&summary, track);
        if arrangement != before {
            self.arrangement.set(arrangement);
        }
        self.kept_in_view.set(Some((track, row)));
    }

    /// Whether the search leaves `slice` in colour.
    async fn is_found(self, slice: SliceRef) -> bool {
        let (text, in_arguments) = (self.app.search.get_clone(), self.options.get_clone().searches_arguments);
        if text.text.is_empty() {
            return true;
        }
        let hits = self.app.call(&CountHits { search: SliceSearch { text, in_arguments }, selected: Some(slice) });
        hits.await.is_ok_and(|hits| hits.selected.is_some())
    }

    fn clear_search(self) {
        self.app.search.update(|search| search.text.clear());
    }
}

fn first_track(summary: &Summary, owner: Owner) -> Option<TrackId> {
    let track = match owner {
        Owner::Run(run) => summary.run(run)?.tracks().next(),
        Owner::Process(id) => {
            let mut processes = summary.runs.iter().flat_map(|run| &run.processes);
            processes.find(|process| process.id == Some(id))?.tracks.first()
        }
        Owner::Thread(thread) => summary.tracks().find(|track| track.thread == Some(thread)),
    };
    track.map(|track| track.id)
}
