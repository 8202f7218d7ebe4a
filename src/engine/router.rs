//! From a request's name and bytes to the code that answers it.

use std::rc::Rc;

use futures_lite::future::BoxedLocal;
use rustc_hash::FxHashMap;
use tracedrop_base::Failure;
use tracedrop_model::Pace;
use tracedrop_protocol::{Call, decode, encode};
use tracedrop_trace::Trace;

use crate::Engine;
use crate::call_tree::{MakeTree, TreeRoute};

/// What a request is answered with. Other requests run whenever it pauses, so hold no `RefCell` across an `await`.
pub struct Context {
    pub engine: Rc<Engine>,
    /// What was open when the request arrived. Its `cache` holds the analyses.
    pub trace: Rc<Trace>,
    pub pace: Pace,
}

pub trait Answer: Call {
    fn answer(self, context: &Context) -> impl Future<Output = Result<Self::Reply, Failure>>;
}

type Route = fn(Vec<u8>, Context) -> BoxedLocal<Result<Vec<u8>, Failure>>;

#[derive(Default)]
pub(crate) struct Router {
    calls: FxHashMap<&'static str, Route>,
    trees: FxHashMap<&'static str, TreeRoute>,
}

impl Router {
    pub fn add<Request: Answer>(&mut self) {
        let route: Route = |request, context| {
            Box::pin(async move { Ok(encode(&decode::<Request>(&request)?.answer(&context).await?)) })
        };
        assert!(self.calls.insert(Request::NAME, route).is_none(), "two requests are named {}", Request::NAME);
    }

    pub fn add_tree<Request: MakeTree>(&mut self) {
        let earlier = self.trees.insert(Request::NAME, TreeRoute::of::<Request>());
        assert!(earlier.is_none(), "two trees are named {}", Request::NAME);
    }

    pub fn tree(&self, name: &str) -> Result<&TreeRoute, Failure> {
        self.trees.get(name).ok_or_else(|| unknown(name))
    }

    pub async fn answer(&self, name: &str, request: Vec<u8>, context: Context) -> Result<Vec<u8>, Failure> {
        let route = self.calls.get(name).ok_or_else(|| unknown(name))?;
        route(request, context).await
    }
}

fn unknown(name: &str) -> Failure {
    Failure::new(format!("There is no request named {name}."))
}
