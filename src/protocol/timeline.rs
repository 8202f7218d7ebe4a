//! What the timeline draws.
