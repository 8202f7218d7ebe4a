//! The in-memory form of a recording, and the builders that make it.
