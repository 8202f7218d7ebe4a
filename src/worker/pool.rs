//! The engine's side of the pool of workers that decode the files of a folder. [`crate::decoder`] is the other.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use async_lock::Semaphore;
use futures_channel::{mpsc, oneshot};
use futures_lite::{FutureExt, StreamExt, stream};
use js_sys::{Array, Uint8Array};
use tracedrop_base::Role;
use tracedrop_model::parcel;
use tracedrop_model::{Decoding, DecodingSteps, Pace, Run, Source};
use tracedrop_protocol::message::Helper;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use crate::channel::Channel;
use crate::host::BrowserHost;
use crate::memory::release;
use crate::portable;
use crate::server::ask_for_helper;

/// The format of jobs with many ranks. Most others have samples or a schedule, which a parcel does not carry.
pub const FORMAT: &str = "chrome-json";
/// Beyond this, the engine's worker cannot take in the runs as fast as they come.
const MOST_WORKERS: usize = 6;
/// A smaller file is read sooner than a worker starts. A larger one would take too much memory, as its run is in two
/// workers and a parcel for a moment.
const UNPACKED_BYTES: std::ops::Range<u64> = 4 << 20..400 << 20;

/// Its workers end, and their memory returns to the system, when it has no more files.
struct Pool {
    turns: Semaphore,
    idle: RefCell<Vec<Channel>>,
}

thread_local! {
    static CURRENT: RefCell<Weak<Pool>> = RefCell::default();
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(thread_local_v2, js_namespace = navigator, js_name = hardwareConcurrency)]
    static CORES: JsValue;
}

pub fn size() -> usize {
    let cores = CORES.with(|cores| cores.as_f64()).unwrap_or(1.0) as usize;
    if cores > 1 { cores.min(MOST_WORKERS) } else { 0 }
}

pub fn decode(file: Source) -> Option<DecodingSteps> {
    let content = file.content.as_ref().filter(|content| UNPACKED_BYTES.contains(&content.likely_size()));
    let request = portable::describe(content.filter(|_| file.format == Some(FORMAT))?)?;
    request.push(&file.name.as_str().into());
    let pool = CURRENT.with_borrow(Weak::upgrade);
    let pool = pool.unwrap_or_else(|| Rc::new(Pool { turns: Semaphore::new(size()), idle: RefCell::default() }));
    CURRENT.set(Rc::downgrade(&pool));

    let ((steps, received), (keep_going, cancelled)) = (mpsc::unbounded(), oneshot::channel::<()>());
    let alive = (pool.clone(), keep_going);
    let work = async move {
        let (source, runs) =
            pool.decode(file, &request, |share| drop(steps.unbounded_send(Decoding::Read(share)))).await;
        steps.unbounded_send(Decoding::Done(Box::new(source), runs)).ok();
    };
    spawn_local(async { cancelled.await.unwrap_or_default() }.or(work));
    // The steps own the pool and the work, so that dropping them ends both.
    let next = |(mut received, alive): (mpsc::UnboundedReceiver<_>, _)| async move {
        Some((received.next().await?, (received, alive)))
    };
    Some(Box::pin(stream::unfold((received, alive), next)))
}

impl Pool {
    async fn decode(&self, file: Source, request: &Array, report: impl Fn(f32)) -> (Source, Vec<Run>) {
        match self.parcel(request, report).await {
            Ok(Some(parcel)) => parcel::unpack(&file, &parcel),
            Ok(None) => tracedrop_import::decode_alone(file, &Pace::new(Rc::new(BrowserHost::new()), |_| {})).await,
            Err(cause) => {
                let role = Role::Unreadable(format!("the worker that read it stopped: {cause}"));
                (Source { role, ..file }, Vec::new())
            }
        }
    }

    /// `None` if the file's run does not go into a parcel, and an error if the worker died.
    async fn parcel(&self, request: &Array, report: impl Fn(f32)) -> Result<Option<Vec<u8>>, String> {
        let _turn = self.turns.acquire().await;
        let mut worker = self.idle.borrow_mut().pop().unwrap_or_else(|| Channel::new(ask_for_helper(Helper::Decoder)));
        worker.send(request);
        let reply: Array = loop {
            let message = worker.received.next().await.unwrap_or_default();
            match message.as_f64() {
                Some(share) => report(share as f32),
                None => break message.dyn_into().map_err(|cause| cause.as_string().unwrap_or_default())?,
            }
        };
        self.idle.borrow_mut().push(worker);
        let bytes = reply.get(0).dyn_into::<Uint8Array>().ok();
        let parcel = bytes.as_ref().map(Uint8Array::to_vec);
        bytes.iter().for_each(release);
        Ok(parcel)
    }
}
