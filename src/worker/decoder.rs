//! A worker of the [pool](crate::pool), which decodes one file at a time.
//!
//! It is sent a [portable](crate::portable) content with the file's name after it. It answers with numbers for the share
//! that it has read, and then an array that holds the parcel, or nothing if the run does not go into one. If it dies, its
//! last message is a string with the cause.

use std::rc::Rc;

use futures_lite::{FutureExt, StreamExt};
use gloo::events::{EventListener, EventListenerOptions};
use js_sys::{Array, Uint8Array};
use tracedrop_base::Role;
use tracedrop_model::parcel;
use tracedrop_model::{Pace, Source};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;
use web_sys::MessagePort;

use crate::channel::Channel;
use crate::host::{BrowserHost, scope};
use crate::{memory, pool, portable};

/// Makes this worker a decoder for the engine at the other end of `port`.
#[wasm_bindgen(js_name = serveDecoding)]
pub fn serve(port: MessagePort) {
    let to_engine = port.clone();
    // The page does not hear of the error, and so keeps the engine and all that is open.
    let die = move |event: &web_sys::Event| {
        event.prevent_default();
        let message = || js_sys::Reflect::get(event, &"message".into()).unwrap_or_default();
        to_engine.post_message(&if memory::has_run_out() { "out of memory".into() } else { message() }).ok();
        scope().close();
    };
    EventListener::new_with_options(&scope(), "error", EventListenerOptions::enable_prevent_default(), die).forget();
    spawn_local(async {
        decode_until_dropped(Channel::new(port)).await;
        scope().close();
    });
}

async fn decode_until_dropped(mut channel: Channel) -> Option<()> {
    loop {
        let request: Array = channel.received.next().await?.dyn_into().ok()?;
        let port = channel.port.clone();
        // The only message that can come meanwhile is the one for the channel's end.
        let reply =
            async { Some(decode(&request, port).await) }.or(async { channel.received.next().await.and(None) }).await?;
        channel.send(&reply);
    }
}

async fn decode(request: &Array, port: MessagePort) -> Array {
    let (content, name) = (portable::content(request), request.get(2).as_string().unwrap_or_default());
    let file = Source { format: Some(pool::FORMAT), content: Some(content), ..Source::new(name, Role::Events) };
    let pace = Pace::new(Rc::new(BrowserHost::new()), move |progress| {
        port.post_message(&progress.fraction.unwrap_or(0.0).into()).ok();
    });
    let (source, runs) = tracedrop_import::decode_alone(file, &pace).await;
    parcel::pack(&source, &runs).iter().map(|parcel| Uint8Array::from(&parcel[..])).collect()
}
