//! One end of a conversation between two workers.

use futures_channel::mpsc::{self, UnboundedReceiver};
use futures_lite::StreamExt;
use gloo::events::EventListener;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, MessagePort};

/// Dropping it sends `undefined`, since a port is not told that its other end has closed.
pub struct Channel {
    pub port: MessagePort,
    pub received: UnboundedReceiver<JsValue>,
    _listener: EventListener,
}

impl Channel {
    pub fn new(port: MessagePort) -> Self {
        let (sender, received) = mpsc::unbounded();
        let keep =
            move |event: &web_sys::Event| drop(sender.unbounded_send(event.unchecked_ref::<MessageEvent>().data()));
        let _listener = EventListener::new(&port, "message", keep);
        port.start();
        Self { port, received, _listener }
    }

    /// Waits until the engine asks for a piece, and gives the used one if it hands one back. `None` once it has dropped its end.
    pub async fn next_request(&mut self) -> Option<Option<Uint8Array>> {
        let used: Array = self.received.next().await?.dyn_into().ok()?;
        Some(used.get(0).dyn_into().ok())
    }

    /// The byte arrays in an array are moved to the other worker, and anything else is copied.
    pub fn send(&self, message: &JsValue) {
        let items = message.dyn_ref::<Array>().into_iter().flat_map(Array::iter);
        let moved: Array = items.filter_map(|item| Some(item.dyn_ref::<Uint8Array>()?.buffer())).collect();
        self.port.post_message_with_transferable(message, &moved).expect_throw("bytes, files and errors can be posted");
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.send(&JsValue::UNDEFINED);
        self.port.close();
    }
}
