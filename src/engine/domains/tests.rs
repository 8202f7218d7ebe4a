//! What has to hold for every domain's declaration.

use std::collections::BTreeSet;

use futures_lite::future::block_on;
use tracedrop_model::MemoryHost;

use super::DOMAINS;
use crate::Engine;

#[test]
fn no_two_domains_use_one_name() {
    let mut seen = BTreeSet::new();
    for domain in DOMAINS {
        let tables = (domain.tables)().into_iter().map(|table| ("table", table.name));
        let topics = domain.topics.iter().map(|topic| ("topic", topic.name));
        let curves = domain.curves.iter().flat_map(|curves| (curves.names)()).map(|name| ("curve", name));
        let keys = domain.settings.iter().flat_map(|settings| settings.keys).map(|&key| ("setting", key));
        for name in tables.chain(topics).chain(curves).chain(keys).chain([("domain", domain.name)]) {
            assert!(seen.insert(name), "{name:?}");
        }
    }
}

#[test]
fn each_main_table_names_a_table_and_columns_of_its_domain() {
    let engine = Engine::new(MemoryHost);
    for domain in DOMAINS {
        for main in domain.report_tables.iter().chain([&domain.main_table]) {
            assert!((domain.tables)().iter().any(|table| table.name == main.table), "{}", domain.name);
            assert_eq!(block_on(engine.query(&main.sql(None, 1), f64::INFINITY)).err(), None);
        }
    }
}

#[test]
fn the_manual_has_every_table_and_column() {
    let manual = include_str!("../../../docs/sql.md");
    let described = crate::own_schema().into_iter().map(|table| {
        let columns = table.columns.iter().filter(|column| column.name != "run_id");
        let rows: String = columns
            .map(|column| format!("| `{}` | {} | {} |\n", column.name, column.kind, column.description))
            .collect();
        format!(
            "### `{}`\n\n{}.\n\n| Column | Type | Meaning |\n|---|---|---|\n{rows}\n",
            table.name, table.description
        )
    });
    let described: Vec<_> = described.collect();
    let missing: String = described.iter().filter(|table| !manual.contains(table.trim_end())).cloned().collect();
    assert!(missing.is_empty(), "docs/sql.md should have:\n\n{missing}");
    assert_eq!(manual.matches("\n### `").count(), described.len());
}
