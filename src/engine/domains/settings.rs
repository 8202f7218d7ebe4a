//! The settings that the domains take, so that a mistyped one is refused and not ignored.

use tracedrop_base::{Failure, Settings};
use tracedrop_model::{Pace, Task};
use tracedrop_protocol::domain::{CheckSettings, Relevance};
use tracedrop_trace::{OpenRun, Trace};

use super::DOMAINS;
use crate::{Answer, Context};

type CheckFit = for<'a> fn(&'a Trace, &'a OpenRun, &'a Pace) -> Task<'a, Result<(), Failure>>;

pub(crate) struct DomainSettings {
    pub keys: &'static [&'static str],
    /// Whether their values can be read. An empty value stands for the default.
    pub check: fn(&Settings) -> Result<(), Failure>,
    /// Whether they fit a run that the domain applies to, where only its files can show that.
    pub check_fit: Option<CheckFit>,
}

pub(crate) fn check(settings: &Settings) -> Result<(), Failure> {
    let mut known = DOMAINS.iter().filter_map(|domain| domain.settings.as_ref());
    let keys: Vec<_> = known.clone().flat_map(|known| known.keys.iter().copied()).collect();
    if let Some(key) = settings.keys().find(|key| !keys.contains(&key.as_str())) {
        return Err(Failure::new(format!("There is no setting named {key}. The settings are {}.", keys.join(", "))));
    }
    known.try_for_each(|known| (known.check)(settings))
}

impl Answer for CheckSettings {
    async fn answer(self, Context { trace, pace, .. }: &Context) -> Result<(), Failure> {
        for domain in DOMAINS.iter().filter(|_| !trace.settings.is_empty()) {
            let Some(check_fit) = domain.settings.as_ref().and_then(|settings| settings.check_fit) else { continue };
            for run in trace.runs().iter().filter(|run| (domain.relevance)(trace, run) != Relevance::Absent) {
                check_fit(trace, run, pace).await?;
            }
        }
        Ok(())
    }
}
