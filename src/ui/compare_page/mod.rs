//! Compares two recordings, or two parts of one.
