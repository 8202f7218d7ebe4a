//! What is open, and the only ways to change it.

use std::cell::RefCell;
use std::rc::Rc;

use async_lock::Mutex;
use tracedrop_base::{Failure, Progress, Role, Settings, SourceId};
use tracedrop_grid::Grids;
use tracedrop_model::{Bytes, Host, Pace, Source};
use tracedrop_protocol::session::{Opened, Summary};
use tracedrop_protocol::share::WriteExport;
use tracedrop_trace::Trace;

use crate::router::Router;
use crate::summary::summarize;
use crate::{Answer, Context};

const MOST_FILES_NAMED: usize = 3;

pub struct Engine {
    host: Rc<dyn Host>,
    pub(crate) router: Router,
    trace: RefCell<Rc<Trace>>,
    /// Held while a change is made, so that a second waits and does not undo the first.
    changing: Mutex<()>,
    pub(crate) grids: Grids,
}

impl Engine {
    pub fn new(host: impl Host + 'static) -> Rc<Self> {
        let mut router = Router::default();
        crate::routes(&mut router);
        Rc::new(Self {
            host: Rc::new(host),
            router,
            trace: RefCell::default(),
            changing: Mutex::new(()),
            grids: Grids::default(),
        })
    }

    pub fn trace(&self) -> Rc<Trace> {
        self.trace.borrow().clone()
    }

    /// Makes a change on a copy of what is open, which replaces it only if the change runs to its end.
    pub async fn change(&self, change: impl AsyncFnOnce(&mut Trace)) -> Summary {
        let _turn = self.changing.lock().await;
        let mut trace = Trace::clone(&self.trace());
        change(&mut trace).await;
        let summary = summarize(&trace);
        trace.inherit_cache(&self.trace());
        self.trace.replace(Rc::new(trace));
        summary
    }

    /// Adds `files`, as (path, content), to what is open. Dropping the future cancels it and changes nothing.
    pub async fn open(
        &self,
        files: Vec<(String, Bytes)>,
        settings: Settings,
        report: impl Fn(&Progress) + 'static,
    ) -> Opened {
        if let Err(failure) = crate::domains::settings::check(&settings) {
            return Opened { summary: summarize(&self.trace()), added: Vec::new(), error: Some(failure.message) };
        }
        let pace = Pace::new(self.host.clone(), report);
        let (mut added, mut error) = (Vec::new(), None);
        let change = async |trace: &mut Trace| {
            let first = trace.sources.len();
            trace.settings.extend(settings);
            tracedrop_assemble::open(trace, files, &pace).await;
            added.extend((first..trace.sources.len()).map(|id| SourceId(id as u32)));
            let serves_baseline = tracedrop_assemble::lend_symbols(trace, first, &pace).await;
            error = why_nothing_opened(&trace.sources[first..]).filter(|_| !serves_baseline);
        };
        let summary = self.change(change).await;
        Opened { summary, added, error }
    }

    /// Makes `files` the baseline. Those that hold no recording, such as binaries, are added to the one that there is.
    pub async fn open_baseline(&self, files: Vec<(String, Bytes)>, report: impl Fn(&Progress) + 'static) -> Opened {
        let (pace, mut error) = (Pace::new(self.host.clone(), report), None);
        let change = async |trace: &mut Trace| {
            let mut baseline = Trace::default();
            baseline.settings = trace.settings.clone();
            tracedrop_assemble::open(&mut baseline, files.clone(), &pace).await;
            let mut first = 0;
            if let Some(earlier) = trace.baseline.as_deref().filter(|_| baseline.runs().is_empty()) {
                (baseline, first) = (earlier.clone(), earlier.sources.len());
                tracedrop_assemble::open(&mut baseline, files, &pace).await;
            }
            error = why_nothing_opened(&baseline.sources[first..]);
            if error.is_none() {
                tracedrop_assemble::set_baseline(trace, baseline, &pace).await;
            }
        };
        let summary = self.change(change).await;
        Opened { summary, added: Vec::new(), error }
    }

    pub(crate) fn context(self: &Rc<Self>, report: impl Fn(&Progress) + 'static) -> Context {
        Context { engine: self.clone(), trace: self.trace(), pace: Pace::new(self.host.clone(), report) }
    }

    pub async fn ask<Request: Answer>(self: &Rc<Self>, request: Request) -> Result<Request::Reply, Failure> {
        self.ask_reporting(request, |_| {}).await
    }

    pub async fn ask_reporting<Request: Answer>(
        self: &Rc<Self>,
        request: Request,
        report: impl Fn(&Progress) + 'static,
    ) -> Result<Request::Reply, Failure> {
        request.answer(&self.context(report)).await
    }

    pub async fn export(
        self: &Rc<Self>,
        request: WriteExport,
        report: impl Fn(&Progress) + 'static,
    ) -> Result<Bytes, Failure> {
        let written = crate::share::write(request, &self.context(report)).await;
        written
            .map_err(|error| Failure::new(format!("Nothing was saved: {}.", error.to_string().trim_end_matches('.'))))
    }

    /// As [`Self::ask`], for a request and a reply that are encoded.
    pub async fn answer(
        self: &Rc<Self>,
        name: &str,
        request: Vec<u8>,
        report: impl Fn(&Progress) + 'static,
    ) -> Result<Vec<u8>, Failure> {
        self.router.answer(name, request, self.context(report)).await
    }
}

fn why_nothing_opened(sources: &[Source]) -> Option<String> {
    if sources.iter().any(|source| source.run.is_some()) {
        return None;
    }
    let mut refused: Vec<_> = sources.iter().filter_map(|source| Some((source, source.role.refusal()?))).collect();
    if refused.is_empty() {
        return sources.is_empty().then(|| "There are no files to open.".to_owned());
    }
    // A damaged trace says more than the other files in its folder.
    refused.sort_by_key(|(source, _)| (source.format.is_none(), matches!(source.role, Role::Skipped(_))));
    let named = refused.iter().take(MOST_FILES_NAMED);
    let mut lines: Vec<_> = named.map(|(source, cause)| format!("Cannot open {}: {cause}.", source.name)).collect();
    if refused.len() > MOST_FILES_NAMED {
        lines.push(format!("None of the other {} files could be opened either.", refused.len() - MOST_FILES_NAMED));
    }
    Some(lines.join("\n"))
}
