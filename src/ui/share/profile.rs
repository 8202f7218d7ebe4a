//! The choice of samples that the Flame graph and Hotspots pages share, as controls of a saved view.

use tracedrop_protocol::profile::{ProfileId, Weighting};
use tracedrop_protocol::timeline::Node;

use crate::dom::prelude::*;
use crate::parts::profile_bar::{MOST_CPUS, Material, ProfileChoice};
use crate::state::{Names, remember, remember_flags, set_if_changed, value_in, words_of};

pub const THREAD_KEY: &str = "profile.thread";

pub fn follow(choice: Signal<ProfileChoice>) {
    const WEIGHTINGS: [(Weighting, &str); Weighting::COUNT] = [
        (Weighting::Recorded, "recorded"),
        (Weighting::CpuTime, "cpu_time"),
        (Weighting::Poor, "poor"),
        (Weighting::Ok, "ok"),
        (Weighting::Ideal, "ideal"),
        (Weighting::WallTime, "wall_time"),
        (Weighting::Samples, "samples"),
    ];
    type Capture = fn(&Names, ProfileChoice) -> Vec<String>;
    let field = |key, capture: Capture, restore: fn(&Names, &[String], &mut ProfileChoice)| {
        remember(
            key,
            move |names| capture(names, choice.get_clone()),
            move |names, words| {
                let mut restored = choice.get_clone();
                restore(names, words, &mut restored);
                set_if_changed(choice, restored);
            },
        );
    };
    field(
        "profile.event",
        |names, choice| match choice.material {
            Some(Material::Samples(ProfileId { run, event })) => words_of(names, &(run, event)),
            Some(Material::Slices) => vec!["slices".into()],
            None => Vec::new(),
        },
        |names, words, choice| {
            let profile = value_in(names, words).map(|(run, event)| Material::Samples(ProfileId { run, event }));
            choice.material = profile.or((words == ["slices"]).then_some(Material::Slices));
        },
    );
    field(
        "profile.process",
        |names, choice| {
            let Some(id) = choice.options.process else { return Vec::new() };
            let run = names.summary.runs.iter().find(|run| run.processes.iter().any(|it| it.id == Some(id)));
            run.map_or(Vec::new(), |run| names.node_words(Node::Process(run.id, Some(id))))
        },
        |names, words, choice| {
            choice.options.process = if let Some(Node::Process(_, id)) = names.node_in(words) { id } else { None };
        },
    );
    field(
        THREAD_KEY,
        |names, choice| names.thread_words(choice.options.thread),
        |names, words, choice| choice.options.thread = names.thread_in(words),
    );
    field(
        "profile.label",
        |names, choice| words_of(names, &choice.options.label_key),
        |_, words, choice| choice.options.label_key = words.first().cloned(),
    );
    field(
        "profile.label_values",
        |names, choice| words_of(names, &choice.options.labels),
        |names, words, choice| choice.options.labels = value_in(names, words).unwrap_or_default(),
    );
    field(
        "profile.module",
        |names, choice| words_of(names, &choice.options.module),
        |_, words, choice| choice.options.module = words.first().cloned(),
    );
    field(
        "profile.column",
        |_, choice| {
            WEIGHTINGS.iter().filter(|it| Some(it.0) == choice.options.weighting).map(|it| it.1.into()).collect()
        },
        |_, words, choice| choice.options.weighting = WEIGHTINGS.iter().find(|it| words == [it.1]).map(|it| it.0),
    );
    field(
        "profile.target",
        |names, choice| words_of(names, &choice.options.target),
        |names, words, choice| {
            choice.options.target = value_in(names, words).filter(|cpus| (1..=MOST_CPUS).contains(cpus))
        },
    );
    remember_flags(
        "profile.options",
        choice,
        Default::default,
        &[
            ("user_code", |choice| &mut choice.options.charges_callers),
            ("inlined", |choice| &mut choice.options.splits_inlined),
        ],
    );
}
