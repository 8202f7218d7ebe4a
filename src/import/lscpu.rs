//! The output of `lscpu` or `numactl --hardware`, for the NUMA map that most scheduler recordings lack.

use memchr::memmem;
use tracedrop_base::Role;
use tracedrop_base::sched::NUMA_SETTING;
use tracedrop_model::{Attachment, NumaMap, Source};

use crate::decoder::Decoder;
use crate::format::{Format, Reader};
use crate::input::Input;

pub const FORMAT: Format = Format {
    name: "lscpu",
    may_hide_commands: false,
    recognises,
    reader: Reader::EachFileWith(|input, decoder| Box::pin(read(input, decoder))),
};

fn recognises(head: &[u8]) -> bool {
    // Every file that is opened comes by here, and most can be turned away without being split into lines.
    ["NUMA", "CPU", " cpus"].iter().any(|word| memmem::find(head, word.as_bytes()).is_some())
        && !node_lists(&String::from_utf8_lossy(head)).is_empty()
}

async fn read(input: Input, decoder: &mut Decoder<'_>) {
    let head = input.head().await.unwrap_or_default();
    decoder.list(match NumaMap::from_nodes(node_lists(&String::from_utf8_lossy(&head))) {
        Some(map) => {
            let attachment = Some(Attachment::Setting { key: NUMA_SETTING, value: map.to_string() });
            Source { attachment, ..input.source(Role::Companion) }
        }
        None => input.source(Role::Unreadable("its NUMA nodes do not each have a list of CPUs of their own".into())),
    });
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).filter(|line| !line.trim().is_empty())
}

/// Nodes and CPUs, from either layout.
fn node_lists(text: &str) -> Vec<(u32, &str)> {
    let text = text.trim_start_matches('\u{feff}');
    let listed: Vec<_> = lines(text).filter_map(node_line).collect();
    // A manual that quotes the output must not decide the nodes.
    let labelled = lines(text).filter(|line| line.contains([':', '：'])).count();
    let is_listing = 2 * labelled >= lines(text).count();
    if listed.is_empty() || !is_listing { node_column(text).unwrap_or_default() } else { listed }
}

/// `NUMA node0 CPU(s): 0-3` in any language, or `node 0 cpus: 0 1 2 3`.
fn node_line(line: &str) -> Option<(u32, &str)> {
    let (label, cpus) = line.split_once([':', '：'])?;
    let is_about_node =
        label.contains("NUMA") && !label.contains('"') || label.starts_with("node ") && label.ends_with(" cpus");
    let is_list = cpus.chars().all(|letter| letter.is_ascii_digit() || letter.is_whitespace() || ",-".contains(letter));
    let node = label.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse().ok());
    Some((node.filter(|_| is_about_node && is_list)?, cpus))
}

/// `lscpu -e` and `lscpu -p` have a row for each CPU.
fn node_column(text: &str) -> Option<Vec<(u32, &str)>> {
    fn cells(line: &str) -> Vec<&str> {
        let line = line.trim_start_matches(['#', ' ']);
        if line.starts_with("CPU,") || !line.contains(' ') {
            line.split(',').collect()
        } else {
            line.split_whitespace().collect()
        }
    }
    let mut rows = lines(text).map(cells);
    let header = rows.by_ref().take(10).find(|cells| cells.first() == Some(&"CPU"))?;
    let column = header.iter().position(|name| name.eq_ignore_ascii_case("node"))?;
    Some(rows.filter_map(|cells| Some((cells.get(column)?.parse().ok()?, cells[0]))).collect())
}
