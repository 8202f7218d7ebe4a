//! One slice in full.
