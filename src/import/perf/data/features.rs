//! The sections that describe a recording: at the end of a file, and as records at the start of a pipe.

use super::fields::{Fields, Record};
use super::memory::KERNEL;
use super::records::Records;
use crate::kernel::TracingData;

pub const TRACING_DATA: u64 = 1;
const BUILD_ID: u64 = 2;
const NRCPUS: u64 = 7;
const TOTAL_MEM: u64 = 10;
const CMDLINE: u64 = 11;
const EVENT_DESC: u64 = 12;
const NUMA_TOPOLOGY: u64 = 14;
pub const DIR_FORMAT: u64 = 24;

const STRINGS: [(u64, &str); 6] =
    [(3, "hostname"), (4, "os release"), (5, "perf version"), (6, "arch"), (8, "cpudesc"), (9, "cpuid")];

pub fn is_wanted(feature: u64) -> bool {
    feature <= NUMA_TOPOLOGY
}

pub fn read(feature: u64, section: &[u8], records: &mut Records) -> Option<()> {
    let (mut fields, recording) = (Fields(section), &mut records.recording);
    match feature {
        TRACING_DATA => recording.scheduler.tracing = Some(TracingData::parse(section)?),
        BUILD_ID => {
            while let Ok(record) = Record::starting(fields.0) {
                fields.bytes(record.size() as u64)?;
                build_id(record, records)?;
            }
        }
        NRCPUS => recording.fact("nrcpus online", &fields.u32().and(fields.u32())?.to_string()),
        TOTAL_MEM => recording.fact("total memory", &format!("{} kB", fields.u64()?)),
        CMDLINE => {
            let words = (0..fields.u32()?).map(|_| fields.string()).collect::<Option<Vec<_>>>()?;
            recording.fact("cmdline", &words.join(" "));
        }
        EVENT_DESC => {
            let (count, attribute_bytes) = (fields.u32()?, fields.u32()?);
            for index in 0..count as usize {
                fields.bytes(attribute_bytes.into())?;
                let (id_count, name) = (fields.u32()?, fields.string()?);
                let event = match fields.words(id_count.into())?.get(0) {
                    Some(id) => records.event_with_id(id),
                    None => records.events.get_mut(index),
                };
                event.into_iter().for_each(|event| event.name = Some(name.clone()));
            }
        }
        NUMA_TOPOLOGY => {
            for _ in 0..fields.u32()? {
                let (node, _memory, cpus) = (fields.u32()?, fields.words(2)?, fields.string()?);
                recording.fact(&format!("node{node} cpu list"), &cpus);
            }
        }
        _ => {
            if let Some((_, key)) = STRINGS.iter().find(|(known, _)| *known == feature) {
                recording.fact(key, &fields.string()?);
            }
        }
    }
    Some(())
}

pub fn build_id(record: Record, records: &mut Records) -> Option<()> {
    const MISC_HAS_SIZE: u16 = 1 << 15;
    let mut fields = Fields(record.body);
    let (_pid, id) = (fields.i32()?, fields.bytes(24)?);
    let id = id.get(..if record.misc & MISC_HAS_SIZE != 0 { id[20].into() } else { 20 })?;
    let path = String::from_utf8_lossy(fields.name());
    // perf names the kernel after its image, if it found one.
    let path = if record.is_in_kernel() && path.contains("vmlinux") { KERNEL } else { &path };
    records.memory.build_ids.insert(path.into(), id.into());
    Some(())
}
