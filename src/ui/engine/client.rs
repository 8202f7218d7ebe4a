//! Requests to one worker, matched with their replies.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::hint::black_box;
use std::rc::{Rc, Weak};

use futures_channel::oneshot;
use gloo::events::EventListener;
use js_sys::{Array, Function, Uint8Array};
use tracedrop_base::{Failure, Progress};
use tracedrop_protocol::message::{FromWorker, ToWorker};
use tracedrop_protocol::session::{Open, Opened};
use tracedrop_protocol::share::WriteExport;
use tracedrop_protocol::{Call, decode, encode};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::{JsFuture, spawn_local};
use web_sys::{Blob, ErrorEvent, File, MessageEvent, MessagePort, Worker};

/// About what the page builds from each byte of a summary.
const ROOM_PER_BYTE: usize = 32;

type Outcome = Result<JsValue, Failure>;

/// The workers end, and their memory returns to the system, when the last clone is dropped.
#[derive(Clone)]
pub struct Client(Rc<Connection>);

struct Connection {
    engine: Started,
    helpers: RefCell<Vec<Started>>,
    spawn_worker: Function,
    state: RefCell<State>,
    last_id: Cell<u32>,
    waiting: RefCell<BTreeMap<u32, Waiting>>,
    on_change: Box<dyn Fn()>,
}

/// A worker that ends when this is dropped.
struct Started {
    worker: Worker,
    _listeners: [EventListener; 2],
}

impl Started {
    fn new(spawn_worker: &Function, entry: &str, port: &JsValue, connection: &Weak<Connection>) -> Self {
        let worker =
            spawn_worker.call2(&JsValue::NULL, &entry.into(), port).expect("the loader has made a worker's script");
        let worker: Worker = worker.unchecked_into();
        let listen = |name, handle: fn(&Rc<Connection>, &web_sys::Event)| {
            let connection = connection.clone();
            EventListener::new(&worker, name, move |event| {
                connection.upgrade().inspect(|connection| handle(connection, event));
            })
        };
        let _listeners = [
            listen("message", |connection, event| connection.receive(event.unchecked_ref())),
            listen("error", |connection, event| {
                let cause = event.dyn_ref().map(ErrorEvent::message);
                connection.crash(cause.as_deref().unwrap_or("its worker could not start"));
            }),
        ];
        Self { worker, _listeners }
    }
}

impl Drop for Started {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

enum State {
    /// With the messages to post once it listens.
    Starting(Vec<Array>),
    Listening,
    Crashed(Failure),
}

struct Waiting {
    reply: oneshot::Sender<Outcome>,
    on_progress: Rc<dyn Fn(Progress)>,
}

impl Client {
    /// `on_change` is called when the worker starts to listen, and if it crashes.
    pub fn new(spawn_worker: Function, on_change: impl Fn() + 'static) -> Self {
        Self(Rc::new_cyclic(|connection| Connection {
            engine: Started::new(&spawn_worker, "serveEngine", &JsValue::UNDEFINED, connection),
            helpers: RefCell::default(),
            spawn_worker,
            state: RefCell::new(State::Starting(Vec::new())),
            last_id: Cell::new(0),
            waiting: RefCell::default(),
            on_change: Box::new(on_change),
        }))
    }

    pub fn is_starting(&self) -> bool {
        matches!(*self.0.state.borrow(), State::Starting(_))
    }

    pub fn crash(&self) -> Option<Failure> {
        match &*self.0.state.borrow() {
            State::Crashed(failure) => Some(failure.clone()),
            _ => None,
        }
    }

    /// Dropping the future cancels the work.
    pub fn call<C: Call>(&self, request: &C) -> impl Future<Output = Result<C::Reply, Failure>> + use<C> {
        let reply = self.call_encoded(C::NAME, &encode(request), Rc::new(drop));
        async { decode(&reply.await?) }
    }

    pub fn call_encoded(
        &self,
        name: &str,
        request: &[u8],
        on_progress: Rc<dyn Fn(Progress)>,
    ) -> impl Future<Output = Result<Vec<u8>, Failure>> + use<> {
        let id = self.0.next_id();
        let reply = self.send(id, message(&ToWorker::Call { id, name: name.to_owned() }, request), on_progress);
        async { reply.await.map(bytes) }
    }

    pub async fn export(&self, request: &WriteExport, on_progress: Rc<dyn Fn(Progress)>) -> Result<Blob, Failure> {
        let id = self.0.next_id();
        self.send(id, message(&ToWorker::Export { id }, &encode(request)), on_progress)
            .await
            .map(JsCast::unchecked_into)
    }

    pub async fn open(
        &self,
        request: &Open,
        files: &[File],
        on_progress: impl Fn(Progress) + 'static,
    ) -> Result<Opened, Failure> {
        let id = self.0.next_id();
        let message = message(&ToWorker::Open { id }, &encode(request));
        message.push(&files.iter().collect::<Array>());
        let reply = bytes(self.send(id, message, Rc::new(on_progress)).await?);
        // Growing the memory is a slow call, which 100,000 tracks would make hundreds of times.
        let mut room = Vec::<u8>::new();
        room.try_reserve(reply.len().saturating_mul(ROOM_PER_BYTE)).ok();
        drop(black_box(room));
        decode(&reply)
    }

    fn send(
        &self,
        id: u32,
        message: Array,
        on_progress: Rc<dyn Fn(Progress)>,
    ) -> impl Future<Output = Outcome> + use<> {
        let (reply, replied) = oneshot::channel();
        match self.crash() {
            Some(failure) => drop(reply.send(Err(failure))),
            None => drop(self.0.waiting.borrow_mut().insert(id, Waiting { reply, on_progress })),
        }
        self.0.post(message);
        let cancel = CancelOnDrop(Rc::downgrade(&self.0), id);
        async move {
            let _cancel = cancel;
            replied.await.unwrap_or_else(|_| Err(Failure::new("The files were closed.")))
        }
    }
}

impl Connection {
    fn next_id(&self) -> u32 {
        self.last_id.set(self.last_id.get().wrapping_add(1));
        self.last_id.get()
    }

    fn post(&self, message: Array) {
        match &mut *self.state.borrow_mut() {
            State::Starting(queue) => queue.push(message),
            State::Listening => {
                let buffers: Array = (0..2).map(|at| message.get(at).unchecked_into::<Uint8Array>().buffer()).collect();
                self.engine
                    .worker
                    .post_message_with_transfer(&message, &buffers)
                    .expect("bytes and files can be posted");
            }
            State::Crashed(_) => {}
        }
    }

    fn receive(self: &Rc<Self>, event: &MessageEvent) {
        let message: Array = event.data().unchecked_into();
        match decode(&bytes(message.get(0))) {
            Ok(FromWorker::Ready) => {
                if let State::Starting(queue) = self.state.replace(State::Listening) {
                    queue.into_iter().for_each(|message| self.post(message));
                }
                (self.on_change)();
            }
            Ok(FromWorker::NeedsHelper(helper)) => {
                let started =
                    Started::new(&self.spawn_worker, helper.entry(), &event.ports().get(0), &Rc::downgrade(self));
                self.helpers.borrow_mut().push(started);
            }
            Ok(FromWorker::NeedsCopy) => {
                spawn_local(send_copy(message.get(1).unchecked_into(), event.ports().get(0).unchecked_into()));
            }
            Ok(FromWorker::Progress { id, progress }) => {
                let on_progress = self.waiting.borrow().get(&id).map(|waiting| waiting.on_progress.clone());
                on_progress.inspect(|on_progress| on_progress(progress));
            }
            Ok(FromWorker::Done { id }) => self.settle(id, Ok(message.get(1))),
            Ok(FromWorker::Failed { id, failure }) => self.settle(id, Err(failure)),
            Ok(FromWorker::Crashed { cause }) | Err(Failure { message: cause }) => self.crash(&cause),
        }
    }

    fn settle(&self, id: u32, outcome: Outcome) {
        if let Some(waiting) = self.waiting.borrow_mut().remove(&id) {
            drop(waiting.reply.send(outcome));
        }
    }

    fn crash(&self, cause: &str) {
        if matches!(*self.state.borrow(), State::Crashed(_)) {
            return;
        }
        let failure = Failure::new(format!("The engine stopped: {}.", cause.trim_end_matches('.')));
        self.engine.worker.terminate();
        self.helpers.take();
        self.state.replace(State::Crashed(failure.clone()));
        for waiting in self.waiting.take().into_values() {
            drop(waiting.reply.send(Err(failure.clone())));
        }
        (self.on_change)();
    }
}

async fn send_copy(file: Blob, port: MessagePort) {
    let buffer = JsFuture::from(file.array_buffer()).await.ok();
    let moved: Array = buffer.iter().collect();
    port.post_message_with_transferable(&buffer.unwrap_or_default(), &moved).expect("bytes can be posted");
}

struct CancelOnDrop(Weak<Connection>, u32);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(connection) = self.0.upgrade()
            && connection.waiting.borrow_mut().remove(&self.1).is_some()
        {
            connection.post(message(&ToWorker::Cancel { id: self.1 }, &[]));
        }
    }
}

fn bytes(array: JsValue) -> Vec<u8> {
    array.unchecked_into::<Uint8Array>().to_vec()
}

fn message(envelope: &ToWorker, request: &[u8]) -> Array {
    Array::of2(&Uint8Array::from(&encode(envelope)[..]), &Uint8Array::from(request))
}
