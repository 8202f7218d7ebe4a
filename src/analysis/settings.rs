//! The settings that there are, so that a mistyped one is refused and not ignored.

use tracedrop_base::mesh::MeshSettings;
use tracedrop_base::{Failure, Settings};

type Check = fn(&Settings) -> Result<(), Failure>;

/// For each analysis, its keys and the check of their values.
const KNOWN: &[(&[&str], Check)] = &[
    (&[tracedrop_base::sched::NUMA_SETTING], crate::sched::check_settings),
    (&MeshSettings::KEYS, |settings| MeshSettings::parse(settings).map(drop)),
];

/// An empty value stands for the default.
pub fn check(settings: &Settings) -> Result<(), Failure> {
    let keys: Vec<_> = KNOWN.iter().flat_map(|(keys, _)| keys.iter().copied()).collect();
    if let Some(key) = settings.keys().find(|key| !keys.contains(&key.as_str())) {
        return Err(Failure::new(format!("There is no setting named {key}. The settings are {}.", keys.join(", "))));
    }
    KNOWN.iter().try_for_each(|(_, check)| check(settings))
}
