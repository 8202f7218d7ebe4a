//! Browser events and tasks that end with the reactive scope that started them, so none meets a disposed signal.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

use futures_channel::oneshot;
use gloo::events::{EventListener, EventListenerOptions, EventListenerPhase};
use sycamore::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event, EventTarget, HtmlElement, HtmlInputElement, ResizeObserver};

use crate::state::transient;

/// All that a file of views needs: Sycamore's builders, with tags such as `div()` and events under `events::`.
pub mod prelude {
    pub use sycamore::prelude::*;
    pub use sycamore::web::tags::{
        a, button, code, dd, div, dl, dt, h1, h2, h3, header, input, kbd, label, li, nav, option, p, progress, section,
        select, span, strong, ul,
    };
    pub use sycamore::web::{events, tags};
    pub use wasm_bindgen::JsCast;

    pub use crate::memo::{create_memo, create_selector, create_selector_with};
    pub use crate::state::{kept, transient};
}

/// Runs a task in the current scope, and drops it when that is disposed or, if it is an effect, runs again.
pub fn spawn(task: impl Future<Output = ()> + 'static) {
    let scope = use_current_scope();
    let (alive, mut disposed) = oneshot::channel::<()>();
    keep(alive);
    let mut task = Box::pin(task);
    wasm_bindgen_futures::spawn_local(poll_fn(move |context| match Pin::new(&mut disposed).poll(context) {
        Poll::Ready(_) => Poll::Ready(()),
        Poll::Pending => scope.run_in(|| task.as_mut().poll(context)),
    }));
}

/// Keeps a guard, such as a timer, for as long as the current scope.
pub fn keep(guard: impl Sized + 'static) {
    on_cleanup(move || drop(guard));
}

/// Wraps a callback so that it runs in the current scope. The caller sees to it that it is not called after that ends.
pub fn in_scope<T>(mut callback: impl FnMut(T) + 'static) -> impl FnMut(T) + 'static {
    let scope = use_current_scope();
    move |argument| scope.run_in(|| callback(argument))
}

/// Listens for as long as the current scope lives. The handler may prevent the default.
pub fn listen<E: JsCast + 'static>(target: &EventTarget, name: &'static str, handler: impl FnMut(E) + 'static) {
    listen_in(EventListenerPhase::Bubble, target, name, handler);
}

/// As [`listen`]. In the capture phase the handler runs before those of the elements inside `target`.
pub fn listen_in<E: JsCast + 'static>(
    phase: EventListenerPhase,
    target: &EventTarget,
    name: &'static str,
    handler: impl FnMut(E) + 'static,
) {
    let mut handler = in_scope(handler);
    let options = EventListenerOptions { phase, passive: false };
    keep(EventListener::new_with_options(target, name, options, move |event| handler(event.clone().unchecked_into())));
}

/// Calls back after the element has been laid out at a new size and before that is painted, while the current scope lives.
pub fn on_resize(element: &Element, mut callback: impl FnMut() + 'static) {
    let callback = Closure::<dyn FnMut(JsValue)>::new(in_scope(move |_| callback()));
    let observer = ResizeObserver::new(callback.as_ref().unchecked_ref()).expect("the callback is a function");
    observer.observe(element);
    on_cleanup(move || {
        observer.disconnect();
        drop(callback);
    });
}

/// Runs tasks one after another, in the scope that made it.
#[derive(Clone, Copy)]
pub struct Queue {
    scope: NodeHandle,
    /// Ends when the last task does.
    last: Signal<Option<oneshot::Receiver<()>>>,
}

impl Default for Queue {
    fn default() -> Self {
        Self { scope: use_current_scope(), last: transient(None) }
    }
}

impl Queue {
    pub fn push(self, task: impl Future<Output = ()> + 'static) {
        let (running, finished) = oneshot::channel();
        let previous = self.last.replace(Some(finished));
        self.scope.run_in(|| {
            spawn(async move {
                if let Some(previous) = previous {
                    previous.await.unwrap_or_default();
                }
                task.await;
                drop(running);
            });
        });
    }
}

pub fn now_ms() -> f64 {
    window().performance().map_or(0.0, |performance| performance.now())
}

/// Resolves just before the browser draws its next frame.
pub async fn next_frame() {
    let (sender, receiver) = oneshot::channel();
    let _frame = gloo::render::request_animation_frame(move |_| sender.send(()).unwrap_or_default());
    receiver.await.unwrap_or_default();
}

pub async fn sleep(milliseconds: u32) {
    let (sender, receiver) = oneshot::channel();
    let _timer = gloo::timers::callback::Timeout::new(milliseconds, move || sender.send(()).unwrap_or_default());
    receiver.await.unwrap_or_default();
}

/// Waits for a message to ourselves. A timer would wait a whole second in a tab that is hidden.
pub async fn next_task() {
    let channel = web_sys::MessageChannel::new().expect("pages have channels");
    let arrival = js_sys::Promise::new(&mut |resolve, _| channel.port1().set_onmessage(Some(&resolve)));
    channel.port2().post_message(&JsValue::NULL).expect("null can be posted");
    wasm_bindgen_futures::JsFuture::from(arrival).await.ok();
    channel.port1().close();
}

pub fn element(node: NodeRef) -> HtmlElement {
    untrack(|| node.get()).unchecked_into()
}

pub fn root_element() -> Element {
    gloo::utils::document_element()
}

pub fn focus(element: &Element) {
    element.unchecked_ref::<HtmlElement>().focus().unwrap_or_default();
}

/// The element whose handler is running.
pub fn handler_element(event: &Event) -> HtmlElement {
    event.current_target().expect("an event is being handled").unchecked_into()
}

/// The text of the input, select or text area whose handler is running.
pub fn input_value(event: &Event) -> String {
    js_sys::Reflect::get(&handler_element(event), &"value".into())
        .ok()
        .and_then(|value| value.as_string())
        .unwrap_or_default()
}

pub fn is_checked(event: &Event) -> bool {
    handler_element(event).unchecked_into::<HtmlInputElement>().checked()
}

/// The value of an ARIA state.
pub fn aria(state: bool) -> &'static str {
    if state { "true" } else { "false" }
}

/// The message of a JavaScript exception.
pub fn error_message(error: &JsValue) -> String {
    let message = js_sys::Reflect::get(error, &"message".into()).ok().and_then(|message| message.as_string());
    message.or_else(|| error.as_string()).unwrap_or_else(|| "unknown error".to_owned())
}
