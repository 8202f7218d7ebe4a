//! What the name of a perf event says: `NAME[:MODIFIERS]`, `NAME/TERMS/MODIFIERS` or `PMU/NAME,TERMS/MODIFIERS`.

/// The event of `perf record --off-cpu`, whose periods are nanoseconds spent blocked.
pub const OFF_CPU: &str = "offcpu-time";

/// How the PMUs start that are each one kind of core in a processor with several kinds.
const CORE_PMUS: [&str; 7] = ["cpu_core", "cpu_atom", "cpu_lowpower", "armv7_", "armv8_", "armv9_", "apple_"];

/// What an event's periods count, where that tells about time.
#[derive(Clone, Copy, PartialEq)]
pub enum Counted {
    /// Nanoseconds on a CPU.
    CpuClock,
    /// Every cycle on a CPU, so its samples come at a steady rate of CPU time.
    Cycles,
    Other,
}

pub fn counted_by(name: &str) -> Counted {
    let plain = name.strip_prefix("cpu/").unwrap_or(name).split([':', '/', ',']).next().unwrap_or_default();
    match &*plain.to_ascii_lowercase() {
        "cpu-clock" | "task-clock" => Counted::CpuClock,
        "cycles" | "cpu-cycles" | "cpu_cycles" | "ref-cycles" | "bus-cycles" | "ls_not_halted_cyc" => Counted::Cycles,
        "cpu_clk_unhalted.thread" | "cpu_clk_unhalted.thread_p" | "cpu_clk_unhalted.core" => Counted::Cycles,
        "cpu_clk_unhalted.ref_tsc" => Counted::Cycles,
        _ => Counted::Other,
    }
}

/// On a processor with several kinds of core, perf opens each event once for each kind (tools/perf/Documentation/
/// intel-hybrid.txt). This gives the name that the parts have together: `cycles:P` for `cpu_atom/cycles/P`.
pub fn for_all_cores(name: &str) -> Option<String> {
    let (pmu, rest) = name.split_once('/')?;
    let (inside, modifiers) = rest.rsplit_once('/')?;
    let (event, terms) = inside.split_once(',').unwrap_or((inside, ""));
    // Some versions have the modifiers inside, as in `cpu_core/cycles:P/`.
    let (event, modifiers) = event.split_once(':').unwrap_or((event, modifiers.trim_start_matches(':')));
    // A raw number means another event on each kind of core.
    let is_raw =
        event.contains('=') || event.strip_prefix('r').is_some_and(|code| u64::from_str_radix(code, 16).is_ok());
    (CORE_PMUS.iter().any(|start| pmu.starts_with(start)) && !is_raw).then(|| match (terms, modifiers) {
        ("", "") => event.to_owned(),
        ("", _) => format!("{event}:{modifiers}"),
        _ => format!("{event}/{terms}/{modifiers}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kinds_of_core_share_a_name_in_each_of_perfs_spellings() {
        for (name, shared) in [
            ("cpu_atom/cycles/P", Some("cycles:P")),
            ("cpu_core/cycles:Pu/", Some("cycles:Pu")),
            ("armv8_cortex_a53/instructions/", Some("instructions")),
            ("cpu_core/mem-loads,ldlat=30/P", Some("mem-loads/ldlat=30/P")),
            ("cpu_core/event=0x3c/", None),
            ("cpu_atom/r1a8/", None),
            ("uncore_imc/cycles/", None),
            ("cycles/period=1000/", None),
        ] {
            assert_eq!(for_all_cores(name).as_deref(), shared, "{name}");
        }
    }
}
