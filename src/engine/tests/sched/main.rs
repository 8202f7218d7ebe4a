//! Scheduler recordings, from files to SQL and the page's requests.

mod binary;
mod oracles;
mod ranges;
mod support;
mod text;
mod waits;
