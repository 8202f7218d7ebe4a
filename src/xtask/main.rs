//! Build, serve and benchmark tasks.

fn main() {}
