//! What the core needs from the program around it, and the pacing of long work.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::Poll;

use futures_lite::future::{BoxedLocal, yield_now};
use tracedrop_base::Progress;

use crate::{Bytes, Content, Run, Source, Stream};

/// Work that pauses, as a function pointer returns it.
pub type Task<'a, Output> = Pin<Box<dyn Future<Output = Output> + 'a>>;

/// Keeps `work` from being inlined into the future that awaits it, which `#[inline(never)]` does not do for an `async fn`.
/// A browser optimises a whole function once any part of it has run often, and a large one takes it 40 ms or more.
pub fn outlined<'a, Output>(work: impl Future<Output = Output> + 'a) -> Task<'a, Output> {
    Box::pin(work)
}

pub trait Host {
    /// Milliseconds on any steady clock.
    fn now_ms(&self) -> f64;

    /// Lets other requests, and a cancellation, arrive.
    fn pause(&self) -> BoxedLocal<()> {
        Box::pin(yield_now())
    }

    /// Whether it adds the files that belong with one that it is given, such as a database's log. A browser cannot.
    fn looks_beside_files(&self) -> bool {
        true
    }

    /// Room outside our own memory, for a compressed file that has to be read by seeking.
    fn spill(&self) -> io::Result<Box<dyn Spill>>;

    /// As [`Content::metered_stream`], but unpacked on another thread, which starts at once and stays a little ahead.
    fn unpack_beside(&self, _content: &Content, _stored_read: Rc<Cell<u64>>) -> Option<Stream> {
        None
    }

    /// How many files [`Self::decode_in_pool`] works on at once.
    fn pool_size(&self) -> usize {
        0
    }

    /// Has another thread call `tracedrop_import::decode_alone` on `file`. Dropping the steps cancels that.
    fn decode_in_pool(&self, _file: Source) -> Option<DecodingSteps> {
        None
    }
}

/// What a thread of the pool reports about its file.
pub enum Decoding {
    /// The share of it that has been read.
    Read(f32),
    Done(Box<Source>, Vec<Run>),
}

pub type DecodingSteps = futures_lite::stream::BoxedLocal<Decoding>;

pub trait Spill: io::Write {
    fn finish(self: Box<Self>) -> io::Result<Bytes>;
}

/// A host whose clock stands still and that spills to memory.
pub struct MemoryHost;

impl Host for MemoryHost {
    fn now_ms(&self) -> f64 {
        0.0
    }

    fn spill(&self) -> io::Result<Box<dyn Spill>> {
        Ok(Box::new(Vec::new()))
    }
}

impl Spill for Vec<u8> {
    fn finish(self: Box<Self>) -> io::Result<Bytes> {
        Ok(Bytes::new(*self))
    }
}

/// Cuts one job into steps, between which progress shows and other requests are answered.
/// A job is cancelled by dropping its future, so it needs no checks of its own.
pub struct Pace {
    host: Rc<dyn Host>,
    report: Box<dyn Fn(&Progress)>,
    progress: RefCell<Progress>,
    step_started_ms: Cell<f64>,
    work_since_clock: Cell<usize>,
}

impl Pace {
    const STEP_MS: f64 = 25.0;
    const WORK_BETWEEN_CLOCKS: usize = 1 << 14;

    pub fn new(host: Rc<dyn Host>, report: impl Fn(&Progress) + 'static) -> Self {
        Self {
            step_started_ms: Cell::new(host.now_ms()),
            host,
            report: Box::new(report),
            progress: RefCell::default(),
            work_since_clock: Cell::new(0),
        }
    }

    /// For work that nothing can interrupt, such as an index within a SQLite statement. Run it with `block_on`.
    pub fn uninterrupted() -> Self {
        Self::new(Rc::new(MemoryHost), |_| {})
    }

    pub fn host(&self) -> &Rc<dyn Host> {
        &self.host
    }

    pub fn set_activity(&self, activity: impl Into<String>) {
        self.progress.borrow_mut().activity = activity.into();
    }

    pub fn set_done(&self, done: u64, total: u64) {
        self.progress.borrow_mut().fraction = Some((done as f32 / total.max(1) as f32).min(1.0));
    }

    /// Counts `work` small items and says when to [`Self::pause`]. Cheap enough to call for each item.
    #[inline]
    pub fn is_due(&self, work: usize) -> bool {
        let work = self.work_since_clock.get().saturating_add(work);
        self.work_since_clock.set(work);
        work >= Self::WORK_BETWEEN_CLOCKS && self.step_is_over()
    }

    #[cold]
    fn step_is_over(&self) -> bool {
        self.work_since_clock.set(0);
        self.host.now_ms() - self.step_started_ms.get() >= Self::STEP_MS
    }

    pub async fn pause(&self) {
        (self.report)(&self.progress.borrow());
        self.host.pause().await;
        self.step_started_ms.set(self.host.now_ms());
    }

    /// Counts `work` small items as [`Self::is_due`] does, and pauses when it is time, showing `done` of `total`.
    pub async fn advance(&self, work: usize, done: usize, total: usize) {
        if self.is_due(work) {
            self.set_done(done as u64, total as u64);
            self.pause().await;
        }
    }

    /// As [`Self::advance`], for work whose total is not known.
    #[inline]
    pub async fn spend(&self, work: usize) {
        if self.is_due(work) {
            self.pause().await;
        }
    }

    /// Cancels `work` at its first pause after `deadline_ms` on the host's clock, and then gives `None`.
    pub async fn until<T>(&self, deadline_ms: f64, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if self.host.now_ms() > deadline_ms => Poll::Ready(None),
            outcome => outcome.map(Some),
        })
        .await
    }

    /// Pauses if the step is over. Call it after each large piece of work.
    pub async fn breathe(&self) {
        if self.step_is_over() {
            self.pause().await;
        }
    }
}
