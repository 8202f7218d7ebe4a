//! The names of things that a trace holds only as numbers. Each list has a number and a name on each line.

pub const PACKETS: Names = Names(include_str!("names/packets.txt"));
pub const TRACEPOINTS: Names = Names(include_str!("names/tracepoints.txt"));
pub const STATISTICS: Names = Names(include_str!("names/statistics.txt"));
pub const EVENT_FIELDS: Names = Names(include_str!("names/event_fields.txt"));
pub const CHROME_PROCESSES: Names = Names(include_str!("names/chrome_processes.txt"));
pub const CHROME_THREADS: Names = Names(include_str!("names/chrome_threads.txt"));

#[derive(Clone, Copy)]
pub struct Names(&'static str);

impl Names {
    /// `machine` is what `uname -m` prints.
    pub fn of_system_calls(machine: &[u8]) -> Self {
        Self(match machine {
            b"x86_64" => include_str!("names/system_calls_x86_64.txt"),
            b"aarch64" => include_str!("names/system_calls_aarch64.txt"),
            _ => "",
        })
    }

    pub fn all(self) -> impl Iterator<Item = (i64, &'static str)> {
        let entries = self.0.lines().filter_map(|line| line.split_once(' '));
        entries.filter_map(|(number, name)| Some((number.parse().ok()?, name)))
    }

    pub fn get(self, wanted: i64) -> Option<&'static str> {
        self.all().find(|&(number, _)| number == wanted).map(|(_, name)| name)
    }
}
