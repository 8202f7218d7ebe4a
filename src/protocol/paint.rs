//! How slices get their colours. The engine picks a slice's paint, and the page's theme turns it into a colour.

use serde::{Deserialize, Serialize};

/// What a slice's colour tells.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Coloring {
    /// A colour that the producer asked for comes first.
    #[default]
    Name,
    Category,
    /// The value at a path such as `a.b`.
    Argument(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paint(pub u8);

const HASHES: u8 = 120;

/// The colour names (`cname`) of Chrome's trace viewer, by the colour that they stand for.
const RESERVED: [(u32, &[&str]); 16] = [
    (0x7ec894, &["thread_state_running"]),
    (0x85a0d2, &["thread_state_runnable"]),
    (0xff8c00, &["thread_state_iowait"]),
    (0xb67d8f, &["thread_state_uninterruptible"]),
    (0xf0f0f0, &["thread_state_sleeping"]),
    (0xc79b7d, &["thread_state_unknown"]),
    (0x2f9e44, &["good", "cq_build_passed", "cq_build_attempt_passed", "rail_load"]),
    (0xc98a00, &["bad", "rail_idle"]),
    (0xd03535, &["terrible", "cq_build_failed", "cq_build_attempt_failed", "rail_animation"]),
    (0x4387fd, &["rail_response", "used_memory_column", "older_used_memory_column", "detailed_memory_dump"]),
    (0xe6e600, &["yellow", "startup", "cq_build_running", "cq_build_attempt_runnig", "cq_build_attempt_running"]),
    (0x7c8a1f, &["olive"]),
    (0x000000, &["black"]),
    (0xffffff, &["white"]),
    (0xdddddd, &["grey", "heap_dump_stack_frame", "heap_dump_child_node_arrow", "tracing_memory_column"]),
    (0x7d7d7d, &["generic_work", "cq_build_abandoned", "background_memory_dump", "light_memory_dump"]),
];

impl Paint {
    /// For a slice that lacks the category or argument.
    pub const NEUTRAL: Self = Self(u8::MAX);

    /// The same in every session and on every platform.
    pub fn of_text(text: &str) -> Self {
        let hash = text.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        Self(((hash ^ hash >> 16) % u32::from(HASHES)) as u8)
    }

    pub fn reserved(name: &str) -> Option<Self> {
        RESERVED.iter().position(|(_, names)| names.contains(&name)).map(|index| Self(HASHES + index as u8))
    }

    /// `0xRRGGBB`, for a reserved paint.
    pub fn rgb(self) -> Option<u32> {
        RESERVED.get(usize::from(self.0.checked_sub(HASHES)?)).map(|&(rgb, _)| rgb)
    }
}
