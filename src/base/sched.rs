//! The words of scheduling that the model and the page share.

use serde::{Deserialize, Serialize};

/// The key of the setting that supplies a NUMA map.
pub const NUMA_SETTING: &str = "numa";

/// The state that a thread leaves a CPU in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum State {
    Runnable,
    /// Runnable, and taken off the CPU inside the kernel.
    Preempted,
    /// It has not run yet.
    New,
    Sleeping,
    Uninterruptible,
    /// A kernel thread with nothing to do.
    Idle,
    Stopped,
    Traced,
    Parked,
    Dead,
    Zombie,
    /// The recording does not say whether it blocked or was preempted.
    Unknown,
}

impl State {
    pub const ALL: [Self; 12] = [
        Self::Runnable,
        Self::Preempted,
        Self::New,
        Self::Sleeping,
        Self::Uninterruptible,
        Self::Idle,
        Self::Stopped,
        Self::Traced,
        Self::Parked,
        Self::Dead,
        Self::Zombie,
        Self::Unknown,
    ];

    /// As the kernel prints it.
    pub fn letter(self) -> Option<&'static str> {
        ["R", "R+", "R", "S", "D", "I", "T", "t", "P", "X", "Z"].get(self as usize).copied()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Runnable | Self::Preempted => "Preempted",
            Self::New => "New",
            Self::Sleeping => "Sleeping",
            Self::Uninterruptible => "Uninterruptible",
            Self::Idle => "Idle",
            Self::Stopped | Self::Traced => "Stopped",
            Self::Parked => "Parked",
            Self::Dead | Self::Zombie => "Exited",
            Self::Unknown => "Off CPU",
        }
    }

    pub fn is_runnable(self) -> bool {
        matches!(self, Self::Runnable | Self::Preempted | Self::New)
    }

    pub fn is_dead(self) -> bool {
        matches!(self, Self::Dead | Self::Zombie)
    }
}
