//! Takes the page's messages, runs each request as a task of its own, and posts the answers.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures_channel::oneshot;
use futures_lite::FutureExt;
use gloo::events::{EventListener, EventListenerOptions};
use js_sys::{Array, Uint8Array};
use tracedrop_base::{Failure, Progress};
use tracedrop_engine::Engine;
use tracedrop_model::Host;
use tracedrop_protocol::message::{FromWorker, Helper, ToWorker};
use tracedrop_protocol::session::Open;
use tracedrop_protocol::{decode, encode};
use wasm_bindgen::prelude::*;
use web_sys::{MessageChannel, MessageEvent, MessagePort};

use crate::host::{BrowserHost, scope};

/// The page numbers its requests from 1.
const REHEARSAL: u32 = 0;
/// Each report has the page paint a frame, which takes time from the work on a machine with few cores.
const REPORT_EVERY_MS: f64 = 150.0;

struct Server {
    engine: Rc<Engine>,
    /// Dropping a sender cancels its request.
    running: RefCell<HashMap<u32, oneshot::Sender<()>>>,
}

thread_local! {
    /// Encoded in advance, as there will be no memory to do it with.
    static OUT_OF_MEMORY: Vec<u8> = encode(&FromWorker::Crashed {
        cause: "out of memory. A page can use 4 GB; open fewer files at once, or use the tracedrop command".into(),
    });
}

/// Running out of memory or stack is a trap, which skips the panic hook and leaves nothing in a state to go on.
fn report_trap(event: &web_sys::Event) {
    event.prevent_default();
    if crate::memory::has_run_out() {
        OUT_OF_MEMORY.with(|envelope| post_encoded(envelope, &JsValue::UNDEFINED));
    } else {
        let detail = |key: &str| js_sys::Reflect::get(event, &key.into()).ok().filter(JsValue::is_object);
        let error = detail("error").or_else(|| detail("reason")).unwrap_or_else(|| event.into());
        post(&FromWorker::Crashed { cause: error.unchecked_into::<js_sys::Object>().to_string().into() });
    }
}

pub fn listen() {
    OUT_OF_MEMORY.with(|_| {});
    for name in ["error", "unhandledrejection"] {
        let options = EventListenerOptions::enable_prevent_default();
        EventListener::new_with_options(&scope(), name, options, report_trap).forget();
    }
    std::panic::set_hook(Box::new(|panic| post(&FromWorker::Crashed { cause: panic.to_string() })));
    let server = Rc::new(Server { engine: Engine::new(BrowserHost::new()), running: RefCell::default() });
    server.spawn(REHEARSAL, crate::warm_up::rehearse());
    let receive =
        move |event: &web_sys::Event| server.receive(event.unchecked_ref::<MessageEvent>().data().unchecked_into());
    EventListener::new(&scope(), "message", receive).forget();
    post(&FromWorker::Ready);
}

fn array(bytes: &[u8]) -> JsValue {
    Uint8Array::from(bytes).into()
}

fn post(envelope: &FromWorker) {
    post_encoded(&encode(envelope), &JsValue::UNDEFINED);
}

fn post_encoded(envelope: &[u8], body: &JsValue) {
    let transferred: Array = body.dyn_ref().map(Uint8Array::buffer).into_iter().collect();
    let message = Array::of2(&array(envelope), body);
    scope().post_message_with_transfer(&message, &transferred).expect_throw("bytes and blobs can be posted");
}

/// The port that leads to a new worker. The page starts it, as in Firefox a worker that starts another now and then
/// hangs for good.
pub fn ask_for_helper(helper: Helper) -> MessagePort {
    ask_page(&FromWorker::NeedsHelper(helper), &JsValue::UNDEFINED)
}

/// Posts a request with a port, and returns the port's other end.
pub fn ask_page(envelope: &FromWorker, body: &JsValue) -> MessagePort {
    let ends = MessageChannel::new().expect_throw("workers have channels");
    let message = Array::of2(&array(&encode(envelope)), body);
    scope().post_message_with_transfer(&message, &Array::of1(&ends.port2())).expect_throw("a port can be posted");
    ends.port1()
}

fn reporter(id: u32) -> impl Fn(&Progress) {
    let (clock, next_ms) = (BrowserHost::new(), Cell::new(0.0));
    move |progress| {
        if clock.now_ms() >= next_ms.get() {
            next_ms.set(clock.now_ms() + REPORT_EVERY_MS);
            post(&FromWorker::Progress { id, progress: progress.clone() });
        }
    }
}

impl Server {
    fn receive(self: &Rc<Self>, message: Array) {
        self.running.borrow_mut().remove(&REHEARSAL);
        let part = |index| message.get(index).dyn_into().map_or(Vec::new(), |bytes: Uint8Array| bytes.to_vec());
        let (engine, body) = (self.engine.clone(), part(1));
        match decode(&part(0)).expect("the page is built with this worker") {
            ToWorker::Call { id, name } => {
                self.run(id, async move { Ok(array(&engine.answer(&name, body, reporter(id)).await?)) });
            }
            ToWorker::Export { id } => self.run(id, async move {
                let file = engine.export(decode(&body)?, reporter(id)).await?;
                Ok(crate::host::spilled_blob(&file).into())
            }),
            ToWorker::Open { id } => self.run(id, async move {
                let Open { paths, settings, is_baseline } = decode(&body)?;
                let files = message.get(2).unchecked_into::<Array>().into_iter().map(JsCast::unchecked_into);
                let files = paths.into_iter().zip(match crate::copies::are_needed() {
                    true => crate::copies::contents(files.collect()).await,
                    false => crate::small_files::contents(files.collect()).await,
                });
                Ok(array(&encode(&match is_baseline {
                    true => engine.open_baseline(files.collect(), reporter(id)).await,
                    false => engine.open(files.collect(), settings, reporter(id)).await,
                })))
            }),
            ToWorker::Cancel { id } => drop(self.running.borrow_mut().remove(&id)),
        }
    }

    fn run(self: &Rc<Self>, id: u32, work: impl Future<Output = Result<JsValue, Failure>> + 'static) {
        self.spawn(id, async move {
            match work.await {
                Ok(reply) => post_encoded(&encode(&FromWorker::Done { id }), &reply),
                Err(failure) => post(&FromWorker::Failed { id, failure }),
            }
        });
    }

    fn spawn(self: &Rc<Self>, id: u32, task: impl Future<Output = ()> + 'static) {
        let (sender, cancelled) = oneshot::channel();
        self.running.borrow_mut().insert(id, sender);
        let server = self.clone();
        wasm_bindgen_futures::spawn_local(async move {
            async { cancelled.await.unwrap_or_default() }.or(task).await;
            server.running.borrow_mut().remove(&id);
        });
    }
}
