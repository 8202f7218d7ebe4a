//! An open session: takes files, answers requests, caches.
//!
//! The page's worker and the native command both drive an [`Engine`]. Each feature is a module that implements
//! [`Answer`] for its requests and lists them in its `routes`.

mod area;
mod call_tree;
mod compare;
mod curve;
mod findings;
pub mod grid;
mod hotspots;
mod mesh;
#[cfg(not(target_arch = "wasm32"))]
pub mod native;
mod profile;
mod recent;
mod router;
mod sched;
mod serving;
mod session;
mod share;
mod slice;
mod sql;
mod summary;
mod timeline;

pub use router::{Answer, Context};
pub use session::Engine;

/// Every request that can arrive as bytes.
fn routes(router: &mut router::Router) {
    area::routes(router);
    call_tree::routes(router);
    compare::routes(router);
    curve::routes(router);
    findings::routes(router);
    grid::routes(router);
    sched::routes(router);
    serving::routes(router);
    share::routes(router);
    slice::routes(router);
    sql::routes(router);
    hotspots::routes(router);
    profile::routes(router);
    mesh::routes(router);
    summary::routes(router);
    timeline::routes(router);
}
