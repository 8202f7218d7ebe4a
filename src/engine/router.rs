//! From a request's name and bytes to the code that answers it.

use std::rc::Rc;

use futures_lite::future::BoxedLocal;
use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_model::{Pace, Trace};
use tracedrop_protocol::{Call, decode, encode};

use crate::Engine;

/// What a request is answered with. Other requests run whenever it pauses, so hold no `RefCell` across an `await`.
pub struct Context {
    pub engine: Rc<Engine>,
    /// What was open when the request arrived. Its `memo` caches analyses for as long as it is current.
    pub trace: Rc<Trace>,
    pub pace: Pace,
}

pub trait Answer: Call {
    fn answer(self, context: &Context) -> impl Future<Output = Result<Self::Reply, Failure>>;
}

type Route = fn(Vec<u8>, Context) -> BoxedLocal<Result<Vec<u8>, Failure>>;

#[derive(Default)]
pub(crate) struct Router(FxHashMap<&'static str, Route>);

impl Router {
    pub fn add<Request: Answer>(&mut self) {
        let route: Route = |request, context| {
            Box::pin(async move { Ok(encode(&decode::<Request>(&request)?.answer(&context).await?)) })
        };
        assert!(self.0.insert(Request::NAME, route).is_none(), "two requests are named {}", Request::NAME);
    }

    pub async fn answer(&self, name: &str, request: Vec<u8>, context: Context) -> Result<Vec<u8>, Failure> {
        let route = self.0.get(name).ok_or_else(|| Failure::new(format!("There is no request named {name}.")))?;
        route(request, context).await
    }
}
