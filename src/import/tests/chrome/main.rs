//! Chrome JSON and the containers around it: a few events in, a short text out.

mod containers;
mod corpus;
mod damage;
mod phases;
mod properties;
mod support;
