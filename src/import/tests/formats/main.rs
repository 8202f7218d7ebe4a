//! Each format and the containers around it: a few events in, a short text out.

mod chrome;
mod containers;
mod csv;
mod firefox;
mod languages;
mod pages;
mod perfetto;
mod pprof;
mod recognition;
mod speedscope;
mod support;
