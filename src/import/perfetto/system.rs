//! What a trace says of its machine: figures that were polled from /proc, as counters, and facts, as metadata.

use tracedrop_base::TrackKind;
use tracedrop_model::OsId;
use tracedrop_model::build::TrackKey;

use super::Importer;
use super::packets::field;
use super::unread::Part;
use crate::protobuf::{Wire, or_default};

const KILOBYTE: f64 = 1024.0;

/// By `MeminfoCounters`, from 1.
const MEMINFO: [&str; 38] = [
    "MemTotal",
    "MemFree",
    "MemAvailable",
    "Buffers",
    "Cached",
    "SwapCached",
    "Active",
    "Inactive",
    "Active(anon)",
    "Inactive(anon)",
    "Active(file)",
    "Inactive(file)",
    "Unevictable",
    "Mlocked",
    "SwapTotal",
    "SwapFree",
    "Dirty",
    "Writeback",
    "AnonPages",
    "Mapped",
    "Shmem",
    "Slab",
    "SReclaimable",
    "SUnreclaim",
    "KernelStack",
    "PageTables",
    "CommitLimit",
    "Committed_AS",
    "VmallocTotal",
    "VmallocUsed",
    "VmallocChunk",
    "CmaTotal",
    "CmaFree",
    "Gpu",
    "Zram",
    "Misc",
    "ION_heap",
    "ION_heap_pool",
];
/// By the field number of `SysStats.CpuTimes`, from 2.
const CPU_TIMES: [&str; 8] = ["user", "nice", "system", "idle", "iowait", "irq", "softirq", "steal"];

/// The name and the scale of a field of `ProcessStats.Process`.
fn process_figure(number: u32) -> Option<(&'static str, f64)> {
    let name = match number {
        2 => "mem.virt",
        3 => "mem.rss",
        4 => "mem.rss.anon",
        5 => "mem.rss.file",
        6 => "mem.rss.shmem",
        7 => "mem.swap",
        8 => "mem.locked",
        9 => "mem.rss.watermark",
        13 => "chrome.private_footprint",
        14 => "chrome.peak_resident_set",
        16 => "mem.smaps.rss",
        17 => "mem.smaps.pss",
        18 => "mem.smaps.pss.anon",
        19 => "mem.smaps.pss.file",
        20 => "mem.smaps.pss.shmem",
        23 => "mem.smaps.swap.pss",
        24 => "mem.dmabuf_rss",
        21 => return Some(("runtime.user_ns", 1.0)),
        22 => return Some(("runtime.kernel_ns", 1.0)),
        10 => return Some(("oom_score_adj", 1.0)),
        _ => return None,
    };
    Some((name, KILOBYTE))
}

impl Importer<'_> {
    pub(super) fn count(&mut self, name: &str, pid: Option<i64>, ts: i64, value: f64) {
        let builder = &mut *self.events.builder;
        let (name, process) =
            (builder.run.strings.intern(name), pid.map(|pid| builder.process_at(OsId::Number(pid), ts)));
        let track = builder.track(TrackKey::new(TrackKind::Counter, name, process));
        builder.counter(track, ts, value);
    }

    pub(super) fn read_statistics(&mut self, kind: u32, statistics: Wire, ts: i64) {
        let mut frequencies = 0..;
        for (number, entry) in statistics.fields() {
            let [_, key, value] = entry.by_number().map(|value| or_default(value).signed());
            match (kind, number) {
                (field::PROCESS_STATS, 1) => {
                    for (number, value) in entry.fields() {
                        if let Some((name, scale)) = process_figure(number) {
                            self.count(name, Some(key), ts, value.signed() as f64 * scale);
                        }
                    }
                }
                (field::PROCESS_STATS, _) | (_, 9) => {}
                (_, 1) if (1..=MEMINFO.len() as i64).contains(&key) => {
                    self.count(MEMINFO[key as usize - 1], None, ts, value as f64 * KILOBYTE)
                }
                (_, 3) => {
                    for (name, value) in CPU_TIMES
                        .iter()
                        .zip(&entry.by_number::<10>()[2..])
                        .filter_map(|(name, value)| Some((name, (*value)?)))
                    {
                        self.count(&format!("CPU {key} {name} time (ns)"), None, ts, value.unsigned() as f64);
                    }
                }
                (_, 4) => self.count("Forks", None, ts, entry.unsigned() as f64),
                (_, 5) => self.count("Interrupts", None, ts, entry.unsigned() as f64),
                (_, 7) => self.count("Soft interrupts", None, ts, entry.unsigned() as f64),
                (_, 11) => {
                    for (kilohertz, cpu) in entry.varints().zip(&mut frequencies) {
                        self.count(&format!("CPU {cpu} polled frequency (kHz)"), None, ts, kilohertz as f64);
                    }
                }
                _ => self.unread(Part::Statistic, number),
            }
        }
    }

    pub(super) fn read_system_info(&mut self, info: Wire) {
        let [_, names, build, .., host] = info.by_number::<18>();
        let run = &mut self.events.builder.run;
        run.host = host.map(|host| host.text().into_owned()).or(run.host.take());
        let [_, system, _, release, machine] = or_default(names).by_number();
        for (key, value) in [("OS", system), ("Kernel", release), ("Architecture", machine), ("Android build", build)] {
            value.into_iter().for_each(|value| crate::kernel::note(key, &value.text(), self.events.builder));
        }
    }

    /// A `ChromeEventBundle`, of which today's Chrome writes only the metadata.
    pub(super) fn read_chrome_metadata(&mut self, bundle: Wire) {
        for (number, entry) in bundle.fields() {
            let value = match entry.by_number() {
                _ if number != 2 => return self.unread(Part::Packet, field::CHROME_EVENTS),
                [_, _, _, Some(flag), _, _] => (flag.unsigned() != 0).to_string(),
                [.., Some(number), _] => number.signed().to_string(),
                [_, _, text, _, _, json] => or_default(text.or(json)).text().into_owned(),
            };
            crate::kernel::note(&or_default(entry.by_number::<2>()[1]).text(), &value, self.events.builder);
        }
    }
}
