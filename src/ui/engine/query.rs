//! A request that follows signals, and its reply as a signal.
//!
//! At most one request is on its way. When a newer one is wanted, a quick one may finish, so that a view keeps
//! moving during a drag, and a slow one is cancelled. Those in between are never sent.

use std::any::Any;
use std::marker::PhantomData;
use std::rc::Rc;

use tracedrop_base::{Failure, Progress};
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::{Call, decode, encode};

use crate::app::use_app;
use crate::dom::prelude::*;
use crate::dom::{keep, sleep, spawn};
use crate::pages::use_shown;
use crate::parts::busy::Busy;
use crate::parts::controls::{progress_bar, text_button};

const SLOW_AFTER_MS: u32 = 250;

/// Asks whenever `request` returns something new or what is open changes, but not while the page is behind another.
/// `None` asks nothing and clears the reply.
pub fn create_query<C: Call>(mut request: impl FnMut() -> Option<C> + 'static) -> Query<C> {
    let encoded = move || request().map(|request| (encode(&request), Rc::new(request) as Rc<dyn Any>));
    let decoded = |bytes: &[u8]| decode::<C::Reply>(bytes).map(|reply| Rc::new(reply) as Rc<dyn Any>);
    Query(Exchange::new(C::NAME, Box::new(encoded), decoded), PhantomData)
}

pub struct Query<C>(Exchange, PhantomData<C>);

impl<C> Clone for Query<C> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C> Copy for Query<C> {}

impl<C: Call> Query<C> {
    /// The last reply, which stays while the next is on its way.
    pub fn reply(self) -> Option<Rc<C::Reply>> {
        self.answer().map(|(_, reply)| reply)
    }

    /// The last reply, with the request that it answers.
    pub fn answer(self) -> Option<(Rc<C>, Rc<C::Reply>)> {
        let (request, reply) = self.0.answer.get_clone()?;
        request.downcast().ok().zip(reply.downcast().ok())
    }

    /// Why the last request has no reply.
    pub fn failure(self) -> Option<Failure> {
        self.0.failure.get_clone()
    }

    /// Whether the reply is behind the request.
    pub fn is_pending(self) -> bool {
        self.0.pending.get()
    }

    /// Progress with a cancel button when slow, or the failure. It floats at the top of the nearest positioned parent.
    pub fn status(self) -> View {
        (self.0.progress_view(), self.0.failure_view()).into()
    }

    /// As [`Self::status`], for a view that shows the failure itself.
    pub fn progress(self) -> View {
        self.0.progress_view()
    }
}

#[derive(Clone)]
struct Request {
    bytes: Rc<[u8]>,
    value: Rc<dyn Any>,
    summary: Rc<Summary>,
}

impl PartialEq for Request {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes && Rc::ptr_eq(&self.summary, &other.summary)
    }
}

type Erased = Rc<dyn Any>;
type Encoder = Box<dyn FnMut() -> Option<(Vec<u8>, Erased)>>;

/// The part of a query that does not depend on its types, and so is compiled once.
#[derive(Clone, Copy)]
struct Exchange {
    wanted: ReadSignal<Option<Request>>,
    sent: Signal<Option<Request>>,
    settled: Signal<Option<Request>>,
    pending: ReadSignal<bool>,
    slow: Signal<bool>,
    progress: Signal<Option<Progress>>,
    answer: Signal<Option<(Erased, Erased)>>,
    failure: Signal<Option<Failure>>,
}

impl Exchange {
    fn new(name: &'static str, mut request: Encoder, decode: fn(&[u8]) -> Result<Erased, Failure>) -> Self {
        let (app, shown) = (use_app(), use_shown());
        let wanted = create_selector(move || {
            request().map(|(bytes, value)| Request { bytes: bytes.into(), value, summary: app.summary.get_clone() })
        });
        let settled = transient(None);
        let this = Self {
            wanted,
            settled,
            sent: transient(None),
            pending: create_selector(move || wanted.get_clone() != settled.get_clone()),
            slow: transient(false),
            progress: transient(None),
            answer: transient(None),
            failure: transient(None),
        };
        create_effect(move || {
            if this.pending.get() && shown.get() {
                keep(Busy::begin());
            }
        });
        create_effect(move || this.advance(shown.get()));
        create_effect(move || {
            let Some(request) = this.sent.get_clone() else { return };
            spawn(async move {
                sleep(SLOW_AFTER_MS).await;
                this.slow.set(true);
            });
            // It is sent at once, so that the engine works on it while the rest of a page is built.
            let on_progress = Rc::new(move |progress| this.progress.set(Some(progress)));
            let reply = app.client.get_clone_untracked().call_encoded(name, &request.bytes, on_progress);
            spawn(async move {
                let outcome = reply.await.and_then(|bytes| decode(&bytes));
                this.settle(Some(request), outcome.map(Some));
            });
        });
        this
    }

    fn advance(self, shown: bool) {
        let (wanted, sent, settled) = (self.wanted.get_clone(), self.sent.get_clone(), self.settled.get_clone());
        // Only work that reports progress pauses, and so can be cancelled; behind other work requests would pile up.
        let may_cancel = self.slow.get() && self.progress.with(Option::is_some);
        if wanted.is_none() {
            if sent.is_some() || settled.is_some() {
                self.settle(None, Ok(None));
            }
        } else if shown && wanted != sent && if sent.is_some() { may_cancel } else { wanted != settled } {
            batch(|| self.send(wanted));
        }
    }

    fn send(self, request: Option<Request>) {
        self.slow.set(false);
        self.progress.set(None);
        self.sent.set(request);
    }

    fn settle(self, request: Option<Request>, outcome: Result<Option<Erased>, Failure>) {
        batch(|| {
            self.failure.set(outcome.as_ref().err().cloned());
            self.answer.set(request.as_ref().map(|request| request.value.clone()).zip(outcome.ok().flatten()));
            self.settled.set(request);
            self.send(None);
        });
    }

    fn cancel(self) {
        if self.pending.get_untracked() {
            self.settle(self.wanted.get_clone_untracked(), Err(Failure::new("Cancelled.")));
        }
    }

    fn progress_view(self) -> View {
        let slow = create_selector(move || self.slow.get());
        View::from_dynamic(move || {
            slow.get().then(|| -> View {
                let progress = move || self.progress.get_clone().unwrap_or_default();
                let activity =
                    move || Some(progress().activity).filter(|text| !text.is_empty()).unwrap_or("Working…".into());
                let cancel = text_button("Cancel", move || self.cancel());
                let content = (span().children(activity), progress_bar(move || progress().fraction), cancel);
                div().class("query-status").role("status").children(content).into()
            })
        })
    }

    fn failure_view(self) -> View {
        let failure = create_selector(move || self.failure.get_clone().filter(|_| !self.pending.get()));
        View::from_dynamic(move || {
            failure.get_clone().map(|failure| -> View {
                let content =
                    (span().children(failure.message), text_button("Try again", move || self.settled.set(None)));
                div().class("query-status failed").role("alert").children(content).into()
            })
        })
    }
}
