//! An open session: takes files, answers requests, caches.
//!
//! The page's worker and the native command both drive an [`Engine`]. Each feature is a module that implements
//! [`Answer`] for its requests and lists them in its `routes`. The features of one kind of recording form a domain.

mod area;
mod call_tree;
mod compare;
mod curve;
mod domains;
mod findings;
pub mod grid;
#[cfg(not(target_arch = "wasm32"))]
pub mod native;
mod profile;
mod router;
mod session;
mod share;
mod slice;
mod sql;
mod summary;
mod timeline;

pub use router::{Answer, Context};
pub use session::Engine;
pub use sql::own_schema;

/// Every request that can arrive as bytes.
fn routes(router: &mut router::Router) {
    area::routes(router);
    call_tree::routes(router);
    compare::routes(router);
    curve::routes(router);
    domains::routes(router);
    findings::routes(router);
    grid::routes(router);
    share::routes(router);
    slice::routes(router);
    sql::routes(router);
    profile::routes(router);
    summary::routes(router);
    timeline::routes(router);
}
