//! Gives the command the page's SQL when it is built by `cargo install --git`.
//!
//! SQLite's options are set in `.cargo/config.toml`, which that command does not read, and `libsqlite3-sys` has no
//! features for them. So its copy of SQLite is then compiled here with those options. This one comes first on the
//! linker's command line, and the other is left out.

use std::env;
use std::path::Path;

const OPTIONS_VARIABLE: &str = "LIBSQLITE3_FLAGS";
const CONFIG: &str = include_str!("../../.cargo/config.toml");

/// Those of `libsqlite3-sys`'s own options that `rusqlite` needs, or that a query or a user's database can notice.
const USUAL_OPTIONS: &str = "SQLITE_ENABLE_API_ARMOR SQLITE_ENABLE_COLUMN_METADATA SQLITE_ENABLE_DBSTAT_VTAB \
    SQLITE_ENABLE_FTS3 SQLITE_ENABLE_FTS3_PARENTHESIS SQLITE_ENABLE_FTS5 SQLITE_ENABLE_RTREE SQLITE_ENABLE_STAT4 \
    SQLITE_SOUNDEX SQLITE_USE_URI";

fn main() {
    println!("cargo::rerun-if-env-changed={OPTIONS_VARIABLE}");
    if env::var_os(OPTIONS_VARIABLE).is_some() {
        return;
    }
    let line = CONFIG.lines().find(|line| line.starts_with(OPTIONS_VARIABLE));
    let own_options = line.and_then(|line| line.split('"').nth(1)).expect("config.toml sets SQLite's options");
    let sources = env::var_os("DEP_SQLITE3_INCLUDE").expect("libsqlite3-sys tells where its SQLite lies");
    let options = USUAL_OPTIONS.split_whitespace().chain(own_options.split_whitespace());
    cc::Build::new()
        .file(Path::new(&sources).join("sqlite3.c"))
        .flags(options.map(|option| if option.starts_with('-') { option.into() } else { format!("-D{option}") }))
        .warnings(false)
        .link_lib_modifier("+whole-archive")
        .compile("sqlite3_with_options");
}
