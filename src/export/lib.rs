//! Writes what is open as files for other tools, and as the data of a saved page.

pub mod chrome_json;
pub mod saved_page;
pub mod sqlite;
pub mod tables;
