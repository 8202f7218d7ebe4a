//! Sampled profiles, from files to SQL.

mod compare;
mod counts;
mod damage;
mod memory;
mod namesakes;
mod oracles;
mod perf_data;
mod public;
mod support;
mod symbols;
mod text;
mod transforms;
mod v8;
