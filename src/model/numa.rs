//! Which NUMA node each CPU belongs to.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NumaMap(BTreeMap<u16, u16>);

impl NumaMap {
    /// From each node's number and its CPUs as the kernel lists them, such as `0-3,8`. `None` if they make no map.
    pub fn from_nodes<List: AsRef<str>>(nodes: impl IntoIterator<Item = (u32, List)>) -> Option<Self> {
        let text: Vec<_> = nodes.into_iter().map(|(node, cpus)| format!("{node}:{}", cpus.as_ref())).collect();
        text.join(";").parse().ok()
    }

    pub fn node_of(&self, cpu: u16) -> Option<u16> {
        self.0.get(&cpu).copied()
    }

    /// Each node with its CPUs as the kernel lists them.
    pub fn nodes(&self) -> BTreeMap<u16, String> {
        let mut lists = BTreeMap::<u16, String>::new();
        let cpus: Vec<_> = self.0.iter().map(|(&cpu, &node)| (cpu, node)).collect();
        for run in cpus.chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1) {
            let ((first, node), (last, _)) = (run[0], run[run.len() - 1]);
            let list = lists.entry(node).or_default();
            let comma = if list.is_empty() { "" } else { "," };
            *list += &if first == last { format!("{comma}{first}") } else { format!("{comma}{first}-{last}") };
        }
        lists
    }

    fn add(&mut self, node: u16, cpus: &str) -> Result<(), String> {
        let (first, last) = cpus.split_once('-').unwrap_or((cpus, cpus));
        let (first, last) = match (first.parse::<u16>(), last.parse()) {
            (Ok(first), Ok(last)) if first <= last => (first, last),
            _ => return Err(format!("“{cpus}” is no CPU or range of CPUs")),
        };
        match (first..=last).find(|&cpu| self.0.insert(cpu, node).is_some()) {
            Some(cpu) => Err(format!("CPU {cpu} is listed twice")),
            None => Ok(()),
        }
    }

    fn read(text: &str) -> Result<Self, String> {
        let mut text = text.to_lowercase();
        for noise in ["numa", "node", "cpu(s)", "cpus", "cpu", "list", "\"", "'", "{", "}"] {
            text = text.replace(noise, " ");
        }
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ").replace('=', ":").replace('–', "-");
        let text = text.replace(" :", ":").replace(" -", "-").replace("- ", "-").replace(", ", ",").replace("],", "];");
        let mut map = Self::default();
        if text.contains(':') {
            let mut node = None;
            for item in text.split([',', ';', ' ', '|', '/', '[', ']']).filter(|item| !item.is_empty()) {
                let (name, cpus) = item.split_once(':').map_or((None, item), |(name, cpus)| (Some(name), cpus));
                if let Some(name) = name {
                    node = Some(name.parse().map_err(|_| format!("“{name}” is no node number"))?);
                }
                if !cpus.is_empty() {
                    map.add(node.ok_or_else(|| format!("“{cpus}” belongs to no node"))?, cpus)?;
                }
            }
        } else if text.contains([';', '|', '/']) || !text.contains([',', ' ']) {
            for (node, list) in (0..=u16::MAX).zip(text.split([';', '|', '/'])) {
                let mut items = list.split([',', ' ', '[', ']']).filter(|item| !item.is_empty());
                items.try_for_each(|cpus| map.add(node, cpus))?;
            }
        } else {
            return Err("it does not say where one node ends and the next begins".into());
        }
        if map.0.is_empty() { Err("it names no CPU".into()) } else { Ok(map) }
    }
}

impl FromStr for NumaMap {
    type Err = String;

    /// Nodes are numbered, as in `0:0-1,1:2-3` and `node0=0-1 node1=2-3`, or follow each other, as in `0-1;2-3`.
    fn from_str(text: &str) -> Result<Self, String> {
        Self::read(text).map_err(|cause| {
            format!("The NUMA map cannot be read: {cause}. Give each node with its CPUs, as in 0:0-3,8 1:4-7,9.")
        })
    }
}

impl fmt::Display for NumaMap {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let nodes: Vec<_> = self.nodes().into_iter().map(|(node, cpus)| format!("{node}:{cpus}")).collect();
        formatter.write_str(&nodes.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn natural_spellings_give_one_map() {
        for text in [
            "0:0-1,4,1:2-3",
            "0-1,4;2-3",
            "node0=0-1,4 node1=2-3",
            "0: 0, 1, 4; 1: 2, 3",
            "NUMA node0 CPU(s):   0-1,4\nNUMA node1 CPU(s):   2,3",
            "node 0 cpus: 0 1 4\nnode 1 cpus: 2 3\nnode 2 cpus:",
            r#"{"0": [0, 1, 4], "1": [2, 3]}"#,
            "[[0,1,4],[2,3]]",
        ] {
            assert_eq!(text.parse::<NumaMap>().map(|map| map.to_string()).as_deref(), Ok("0:0-1,4 1:2-3"), "{text}");
        }
    }

    #[test]
    fn a_wrong_map_names_its_fault() {
        for (text, fault) in [
            ("0:0-2 1:2-3", "CPU 2 is listed twice"),
            ("0-1,2-3", "where one node ends"),
            ("0:3-1", "“3-1” is no CPU"),
            ("left:0-1", "“left” is no node"),
            ("0:", "names no CPU"),
        ] {
            assert!(text.parse::<NumaMap>().unwrap_err().contains(fault), "{text}");
        }
    }
}
