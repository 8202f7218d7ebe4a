//! The state that every page shares.

use std::rc::Rc;

use sycamore::prelude::*;
use tracedrop_base::{Failure, ProcessId, RunId, Selection, SessionRange, SessionTime, SliceRef, ThreadId};
use tracedrop_protocol::call_tree::Frame;
use tracedrop_protocol::curve::CurveSource;
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::sql::Place;
use tracedrop_protocol::transform::Transform;
use tracedrop_protocol::{Call, decode, encode};
use tracedrop_render::Theme;

use crate::dom::spawn;
use crate::engine::Client;
use crate::pages;
use crate::parts::busy::Busy;
use crate::parts::notices::Notices;
use crate::parts::profile_bar::ProfileChoice;
use crate::state::{kept_in_parts, transient};

type OnReply = Box<dyn FnOnce(&[u8]) -> Result<(), Failure>>;

/// A place to show on the timeline.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reveal {
    /// Selects the slice too.
    Slice(SliceRef),
    /// Draws a line there.
    Time(SessionTime),
    /// Selects the range too.
    Range(SessionRange),
    /// As `Range`, or `Time` for a range of no length, and brings the owner's tracks into view.
    Of(Owner, SessionRange),
    /// Selects a range and a slice within it, and scrolls to that slice.
    Both(SliceRef, SessionRange),
    /// Selects a slice, and shows the range that its flows cover. The search looks in arguments from then on.
    Path(SliceRef, SessionRange),
}

/// Whose tracks to bring into view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Run(RunId),
    Process(ProcessId),
    Thread(ThreadId),
}

impl Reveal {
    /// `None` for a finding about the whole run.
    pub fn of_finding(finding: &Finding) -> Option<Self> {
        let owner = finding.thread.map(Owner::Thread).or(finding.process.map(Owner::Process));
        let (owner, time) = (owner.unwrap_or(Owner::Run(finding.run)), finding.time?);
        Some(finding.slice.map_or(Self::Of(owner, time), |slice| Self::Both(slice, time)))
    }
}

impl From<Place> for Reveal {
    fn from(place: Place) -> Self {
        match place {
            Place::Slice(slice) => Self::Slice(slice),
            Place::Time(time) if time.duration() == 0 => Self::Time(time.start),
            Place::Time(time) => Self::Range(time),
            Place::Thread(thread, time) => Self::Of(Owner::Thread(thread), time),
            Place::Both(slice, time) => Self::Both(slice, time),
        }
    }
}

#[derive(Clone, Copy)]
pub struct App {
    /// What is open. Setting it makes every query ask again.
    pub summary: Signal<Rc<Summary>>,
    pub selection: Signal<Selection>,
    pub selected_slice: Signal<Option<SliceRef>>,
    /// Follows the user from one page's search box to the next.
    pub search: Signal<TextSearch>,
    /// What the Curves page shows.
    pub curve: Signal<Option<CurveSource>>,
    /// What the Flame graph and Hotspots pages show.
    pub profile: Signal<ProfileChoice>,
    /// The steps that those two pages apply to their stacks.
    pub transforms: Signal<Vec<Transform>>,
    /// A function whose source and assembly are wanted. It waits here until the Hotspots page takes it.
    pub opening_code: Signal<Option<Frame>>,
    /// The finding that the user last followed to its page.
    pub finding: Signal<Option<Finding>>,
    /// The text in the SQL editor.
    pub query: Signal<String>,
    /// Those that were run on these files, the latest first.
    pub queries: Signal<Vec<String>>,
    /// The name of the page in front.
    pub tab: Signal<&'static str>,
    pub theme: ReadSignal<Theme>,
    pub notices: Notices,
    /// Waits here until the timeline takes it.
    pub revealing: Signal<Option<Reveal>>,
    /// Replaced when everything is closed, which also rebuilds the pages.
    pub client: Signal<Client>,
}

pub fn use_app() -> App {
    use_context()
}

impl App {
    pub fn new(client: Client, theme: ReadSignal<Theme>) -> Self {
        Self {
            summary: transient(Rc::default()),
            selection: kept_in_parts(Selection::default()),
            selected_slice: kept_in_parts(None),
            search: kept_in_parts(TextSearch::default()),
            curve: kept_in_parts(None),
            profile: kept_in_parts(ProfileChoice::default()),
            transforms: kept_in_parts(Vec::new()),
            opening_code: transient(None),
            finding: transient(None),
            query: kept_in_parts(String::new()),
            queries: kept_in_parts(Vec::new()),
            tab: kept_in_parts(""),
            theme,
            notices: Notices::default(),
            revealing: transient(None),
            client: transient(client),
        }
    }

    /// Asks the engine once; dropping the future cancels. A view uses [`crate::engine::create_query`] instead.
    pub fn call<C: Call>(self, request: &C) -> impl Future<Output = Result<C::Reply, Failure>> + use<C> {
        self.client.get_clone_untracked().call(request)
    }

    /// Asks once, for as long as the current scope lives. `then` gets the reply; a failure is shown.
    pub fn ask<C: Call>(self, request: &C, then: impl FnOnce(C::Reply) + 'static) {
        self.ask_encoded(C::NAME, encode(request), Box::new(move |reply| decode(reply).map(then)));
    }

    fn ask_encoded(self, name: &'static str, request: Vec<u8>, then: OnReply) {
        let busy = Busy::begin();
        self.notices.forget_failure();
        spawn(async move {
            let reply = self.client.get_clone_untracked().call_encoded(name, &request, Rc::new(drop)).await;
            reply.and_then(|reply| then(&reply)).unwrap_or_else(|failure| self.notices.failure(failure));
            drop(busy);
        });
    }

    /// Sends a request that changes what is open, and shows the outcome.
    pub async fn change(self, request: impl Call<Reply = Summary>) {
        match self.call(&request).await {
            Ok(summary) => self.summary.set(Rc::new(summary)),
            Err(failure) => self.notices.error(failure.message),
        }
    }

    /// Brings the timeline to the front, at `target`. Every page's "Show on timeline" is this, so it also undoes whatever
    /// would hide the target: full screen, a search that misses it, and hidden or collapsed tracks.
    pub fn reveal(self, target: Reveal) {
        if document().fullscreen_element().is_some() {
            document().exit_fullscreen();
        }
        self.revealing.set(Some(target));
        self.tab.set(pages::TIMELINE);
    }

    /// Selects a range of time on all tracks, or nothing.
    pub fn select_range(self, range: Option<SessionRange>) {
        self.selection.set(Selection { range, tracks: None });
    }

    /// Turns to another worker, and forgets all that referred to the files in the last.
    pub fn start_over(self, client: Client, summary: Summary) {
        batch(|| {
            // Emptying the summary first disposes the pages before they can react to the rest.
            self.summary.set(Rc::default());
            self.tab.set("");
        });
        self.client.set(client);
        self.selection.set(Selection::default());
        self.selected_slice.set(None);
        self.curve.set(None);
        self.search.set(TextSearch::default());
        self.transforms.set(Vec::new());
        self.profile.set(ProfileChoice::default());
        self.finding.set(None);
        self.query.set(String::new());
        self.queries.set(Vec::new());
        self.revealing.set(None);
        self.summary.set(Rc::new(summary));
    }
}
