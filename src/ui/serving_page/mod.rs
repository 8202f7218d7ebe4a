//! The Serving page: how fast an LLM server answered, and why a request was slow.
