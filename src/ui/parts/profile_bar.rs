//! The controls that choose what a call tree is made of. The Flame graph and Hotspots pages share their state.

use std::rc::Rc;

use tracedrop_base::{ProcessId, Selection, ThreadId};
use tracedrop_protocol::call_tree::TreeSource;
use tracedrop_protocol::profile::{GetProfileChoices, LabelChoices, ProfileChoices, ProfileId, SampleOptions, Samples};
use tracedrop_protocol::session::{Summary, TrackInfo};

use super::controls::{picker, text_toggle};
use crate::app::{App, use_app};
use crate::dom::prelude::*;
use crate::engine::create_query;

/// The highest target of busy CPUs.
pub const MOST_CPUS: u32 = 4096;

const MOST_THREADS: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Material {
    Slices,
    Samples(ProfileId),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProfileChoice {
    /// Until the user picks, each page has its own preference.
    pub material: Option<Material>,
    /// Slices follow only its process and thread.
    pub options: SampleOptions,
}

#[derive(Clone, Copy)]
pub struct ProfileBar {
    app: App,
    material: ReadSignal<Material>,
    choices: ReadSignal<Rc<ProfileChoices>>,
    has_labels: ReadSignal<bool>,
}

impl ProfileBar {
    pub fn new(prefers_samples: bool) -> Self {
        let app = use_app();
        let material = create_selector(move || {
            let summary = app.summary.get_clone();
            let is_open = |material: &Material| match material {
                Material::Slices => summary.has_slices(),
                Material::Samples(profile) => summary.runs.iter().any(|run| run.id == profile.run),
            };
            let usual = summary.first_profile().filter(|_| prefers_samples || !summary.has_slices());
            let chosen = app.profile.with(|choice| choice.material).filter(is_open);
            chosen.unwrap_or(usual.map_or(Material::Slices, Material::Samples))
        });
        let query = create_query(move || {
            let profile = if let Material::Samples(profile) = material.get() { Some(profile) } else { None };
            app.summary.get_clone().first_profile().map(|_| GetProfileChoices(profile))
        });
        let choices = create_selector(move || {
            let sampled = query.reply().unwrap_or_default();
            match material.get() {
                Material::Samples(_) => sampled,
                Material::Slices => Rc::new(slice_choices(&app.summary.get_clone(), sampled.profiles.clone())),
            }
        });
        let has_labels = create_selector(move || choices.with(|choices| !choices.labels.is_empty()));
        Self { app, material, choices, has_labels }
    }

    pub fn material(self) -> ReadSignal<Material> {
        self.material
    }

    pub fn has_samples(self) -> bool {
        self.material.get() != Material::Slices
    }

    pub fn choices(self) -> Rc<ProfileChoices> {
        self.choices.get_clone()
    }

    /// Whether the values of a label take the place of threads.
    pub fn has_labels(self) -> bool {
        self.has_labels.get()
    }

    pub fn options(self) -> SampleOptions {
        self.app.profile.get_clone().options
    }

    pub fn change(self, change: impl FnOnce(&mut SampleOptions)) {
        self.app.profile.update(|choice| change(&mut choice.options));
    }

    /// Turns to a run's default event with no filters, or to the slices.
    pub fn reset(self, material: Material) {
        self.app.profile.set(ProfileChoice { material: Some(material), options: SampleOptions::default() });
    }

    /// With the transforms.
    pub fn source(self) -> TreeSource {
        self.base_source().transformed(self.app.transforms.get_clone())
    }

    pub fn base_source(self) -> TreeSource {
        let (selection, options) = (self.app.selection.get_clone(), self.options());
        match self.material.get() {
            Material::Samples(profile) => TreeSource::Samples(Samples { profile, selection, options }),
            Material::Slices => TreeSource::Slices(narrowed(selection, &self.app.summary.get_clone(), &options)),
        }
    }

    /// The controls, for a toolbar. Those with nothing to choose from are left out.
    pub fn view(self) -> View {
        let process = create_selector(move || self.options().process);
        let controls = move || -> View {
            let (choices, process) = (self.choices(), process.get());
            let threads = choices.threads.iter().filter(|(_, of, _)| process.is_none() || *of == process);
            let threads = threads.map(|(thread, _, title)| (*thread, title.clone())).collect();
            let modules = choices.modules.iter().map(|name| (name.clone(), name.clone())).collect();
            let toggle = move |name, meaning, field: fn(&mut SampleOptions) -> &mut bool| -> View {
                let is_on = move || *field(&mut self.options());
                text_toggle(name, meaning, is_on, move || self.change(|options| *field(options) ^= true)).into()
            };
            let charge =
                "Charge what libraries, the runtime and the kernel spend to the user function that called them";
            let estimate = "This profile knows each function's callers, but not theirs. A function's own figures, callers and \
                            callees are exact, and the flame graph and the trees divide them in proportion.";
            let inline = "Show inlined functions apart from the function that holds their code";
            (
                self.material_picker(&choices),
                self.filter("Process", "All processes", choices.processes.clone(), |options| {
                    options.thread = None;
                    &mut options.process
                }),
                self.filter("Thread", "All threads", threads, |options| &mut options.thread),
                self.label_pickers(),
                self.filter("Module", "All modules", modules, |options| &mut options.module),
                self.weighting_picker(&choices),
                choices.has_system_code.then(|| toggle("User code", charge, |options| &mut options.charges_callers)),
                choices.has_inlined_code.then(|| toggle("Inlined", inline, |options| &mut options.splits_inlined)),
                choices
                    .has_estimated_stacks
                    .then(|| View::from(span().class("muted").title(estimate).children("Stacks are an estimate"))),
            )
                .into()
        };
        let ignores_range =
            create_selector(move || self.choices().lacks_times && self.app.selection.with(|it| it.range.is_some()));
        let whole = move || {
            let text = "Whole recording: these samples have no times, so the selection does not apply";
            ignores_range.get().then(|| View::from(span().class("muted").role("note").children(text)))
        };
        div().class("profile-bar").role("group").attr("aria-label", "Profile").children((controls, whole)).into()
    }

    fn material_picker(self, choices: &ProfileChoices) -> Option<View> {
        let slices = self.app.summary.get_clone().has_slices().then(|| (Material::Slices, "Slices".to_owned()));
        let profiles = choices.profiles.iter().map(|(profile, title)| (Material::Samples(*profile), title.clone()));
        let all: Vec<_> = slices.into_iter().chain(profiles).collect();
        let run_of = |material| if let Material::Samples(profile) = material { Some(profile.run) } else { None };
        let choose = move |material| {
            let is_same_run = run_of(material) == run_of(self.material.get());
            let options = if is_same_run { self.options() } else { SampleOptions::default() };
            let options = SampleOptions { weighting: None, ..options };
            self.app.profile.set(ProfileChoice { material: Some(material), options });
        };
        (all.len() > 1).then(|| picker("Event", all, move || self.material.get(), choose).title("Event").into())
    }

    fn filter<T: Clone + PartialEq + 'static>(
        self,
        name: &'static str,
        everything: &str,
        choices: Vec<(T, String)>,
        field: fn(&mut SampleOptions) -> &mut Option<T>,
    ) -> Option<View> {
        let chosen = move || field(&mut self.options()).take();
        (choices.len() > 1 || untrack(chosen).is_some()).then(|| {
            let choices = choices.into_iter().map(|(value, title)| (Some(value), title));
            let choose = move |value| self.change_filter(|options| *field(options) = value);
            picker(name, [(None, everything.to_owned())].into_iter().chain(choices).collect(), chosen, choose)
                .bool_attr("data-filtering", move || chosen().is_some())
                .into()
        })
    }

    /// A filter means nothing in the other page's material, so both pages turn to this one.
    fn change_filter(self, change: impl FnOnce(&mut SampleOptions)) {
        let mut choice = ProfileChoice { material: Some(self.material.get()), options: self.options() };
        change(&mut choice.options);
        self.app.profile.set(choice);
    }

    /// The key to group by, its values, and those of every other key that filters.
    fn label_pickers(self) -> Option<View> {
        let labels = self.choices().labels.clone();
        let keys = Vec::from_iter(labels.iter().map(|it| (it.key.clone(), format!("Label: {}", it.key))));
        let (known, first) = (keys.clone(), keys.first()?.0.clone());
        let chosen = create_selector(move || {
            self.options().label_key.filter(|key| known.iter().any(|it| it.0 == *key)).unwrap_or(first.clone())
        });
        let choose = move |key| self.change_filter(|options| options.label_key = Some(key));
        let keys = (keys.len() > 1).then(|| {
            View::from(
                picker("Label", keys, move || chosen.get_clone(), choose).title("The label to group and filter by"),
            )
        });
        let shown = create_selector(move || {
            let (chosen, filters) = (chosen.get_clone(), self.options().labels);
            let filtering =
                labels.iter().filter(|it| it.key != chosen && filters.iter().any(|(key, _)| *key == it.key));
            Vec::from_iter(labels.iter().find(|it| it.key == chosen).into_iter().chain(filtering).cloned())
        });
        let values =
            move || -> Vec<View> { shown.get_clone().into_iter().map(|label| self.label_filter(label)).collect() };
        Some((keys, values).into())
    }

    fn label_filter(self, LabelChoices { key, mut values }: LabelChoices) -> View {
        let (everything, name, own_key) = ((None, format!("Any {key}")), format!("Value of {key}"), key.clone());
        let chosen =
            create_selector(move || self.options().labels.into_iter().find(|it| it.0 == own_key).map(|it| it.1));
        // A value that was chosen in another event may have no samples in this one.
        let missing = chosen.get_clone_untracked().filter(|chosen| values.iter().all(|(value, _)| value != chosen));
        values.extend(missing.map(|value| (value.clone(), format!("{key}={value}"))));
        let choose = move |value: Option<String>| {
            self.change_filter(|options| {
                options.labels.retain(|(known, _)| *known != key);
                options.labels.extend(value.map(|value| (key.clone(), value)));
            });
        };
        let values = [everything].into_iter().chain(values.into_iter().map(|(value, title)| (Some(value), title)));
        picker(&name, values.collect(), move || chosen.get_clone(), choose)
            .title("Keep only the samples with one value. The figures are of the whole profile.")
            .bool_attr("data-filtering", move || chosen.with(Option::is_some))
            .into()
    }

    fn weighting_picker(self, choices: &ProfileChoices) -> Option<View> {
        let titles = choices.weightings.iter().enumerate().map(|(place, (weighting, column))| {
            let title = if weighting.is_band() { format!("CPU time: {}", column.name) } else { column.name.clone() };
            (Some(*weighting).filter(|_| place > 0), title)
        });
        let choose = move |weighting| self.change(|options| options.weighting = weighting);
        (choices.weightings.len() > 1).then(|| {
            picker("Column of interest", titles.collect(), move || self.options().weighting, choose)
                .title("The column of interest: it drives order, shares, widths and hot spots")
                .into()
        })
    }
}

fn slice_tracks(summary: &Summary) -> impl Iterator<Item = (Option<ProcessId>, &TrackInfo)> {
    let processes = summary.runs.iter().filter(|run| run.totals.slices > 0).flat_map(|run| &run.processes);
    let tracks = processes.flat_map(|process| process.tracks.iter().map(|track| (process.id, track)));
    tracks.filter(|(_, track)| track.is_in_statistics)
}

fn slice_choices(summary: &Summary, profiles: Vec<(ProfileId, String)>) -> ProfileChoices {
    let runs = summary.runs.iter().filter(|run| run.totals.slices > 0);
    let processes = runs.flat_map(|run| &run.processes).filter_map(|info| Some((info.id?, info.title.clone())));
    let threads =
        slice_tracks(summary).filter_map(|(process, track)| Some((track.thread?, process, track.title.clone())));
    let mut threads: Vec<(ThreadId, _, _)> = threads.take(MOST_THREADS).collect();
    threads.dedup_by_key(|(thread, ..)| *thread);
    ProfileChoices { profiles, processes: processes.take(MOST_THREADS).collect(), threads, ..ProfileChoices::default() }
}

/// The selection without the tracks of other processes and threads.
fn narrowed(selection: Selection, summary: &Summary, options: &SampleOptions) -> Selection {
    if options.process.is_none() && options.thread.is_none() {
        return selection;
    }
    let tracks = slice_tracks(summary).filter(|(process, track)| {
        (options.process.is_none() || options.process == *process)
            && (options.thread.is_none() || options.thread == track.thread)
            && selection.tracks.as_ref().is_none_or(|selected| selected.contains(&track.id))
    });
    Selection { tracks: Some(tracks.map(|(_, track)| track.id).collect()), ..selection }
}
