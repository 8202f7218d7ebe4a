//! The run, the counting, the filters, the settings and the export.

use tracedrop_base::mesh::{Facet, Filter, MeshSettings};
use tracedrop_base::{Settings, format};
use tracedrop_protocol::mesh::{Basis, Counting, ExportMeshMetrics, MeshInfo};
use tracedrop_protocol::session::ChangeSettings;

use super::state::{Mesh, runs_with_mesh};
use crate::dom::prelude::*;
use crate::dom::{aria, input_value, spawn};
use crate::engine::create_query;
use crate::parts::controls::{checkbox, picker, text_button};
use crate::parts::download::download;
use crate::parts::icons::Icon;
use crate::parts::popover::Popover;

pub fn view(mesh: Mesh) -> View {
    let runs = create_selector(move || runs_with_mesh(&mesh.app.summary.get_clone()));
    let run_picker = move || {
        let runs = Some(runs.get_clone()).filter(|runs| runs.len() > 1)?;
        Some(View::from(picker("Run", runs, move || mesh.run.get(), move |run| mesh.chosen_run.set(run))))
    };
    let is_recorded = move || mesh.counting.get() == Counting::Recorded;
    let counting = checkbox("As recorded", is_recorded, move |on| mesh.show_as_recorded(on))
        .title("The numbers of Akita's tracer and Vis4Mesh, which count each flit about twice and reverse each link");
    let basis = move || mesh.info.get_clone().map(|info| basis_badge(info.basis));
    let left = (run_picker, filters(mesh), settings(mesh), div().class("divider"), counting, basis);
    div().class("toolbar mesh-toolbar").children((left, div().class("spacer"), export(mesh))).into()
}

fn basis_badge(basis: Basis) -> View {
    let (text, meaning) = match basis {
        Basis::LinkTasks => ("Exact, from tasks", "Each hop is counted once, in the direction that it went."),
        Basis::SwitchTasks => (
            "Exact, from switch tasks",
            "There are no link tasks, so hops are rebuilt from the switches that each flit went through.",
        ),
        Basis::Estimate => (
            "Estimate: the folder's counts, halved",
            "The tracer counts each flit about twice and reverses each link. Open the task trace too for exact numbers.",
        ),
        Basis::Tracer => (
            "About twice the truth, links reversed",
            "The tracer adds each flit to the next frame too, and names the receiver as the source.",
        ),
        Basis::Folder => (
            "The folder's counts",
            "This layout's writers are not known to count twice, so its numbers are shown as they are.",
        ),
    };
    let is_doubtful = matches!(basis, Basis::Estimate | Basis::Tracer);
    span().class(if is_doubtful { "badge warning" } else { "badge" }).title(meaning).children(text).into()
}

/// The values of `facet` that some flit has.
fn occurring(info: &MeshInfo, facet: Facet) -> Vec<String> {
    let classes = (0..).zip(&info.occurring).filter(|(_, occurs)| **occurs);
    let places: std::collections::BTreeSet<_> = classes.map(|(class, _)| info.classes.value_of(class, facet)).collect();
    let values = info.classes.values(facet);
    places.into_iter().filter_map(|place| Some(values.get(place)?.to_string())).collect()
}

fn filters(mesh: Mesh) -> View {
    let count = create_selector(move || mesh.filter.with(|filter| filter.0.len()));
    let badge = move || {
        (count.get() > 0).then(|| View::from(span().class("badge").children(format!("{} hidden", count.get()))))
    };
    let trigger = button().class("button quiet").children((Icon::FILTER, "Filter", badge));
    Popover::default().view(trigger, "Filter", move || {
        let Some(info) = mesh.info.get_clone() else { return View::new() };
        let facets = Facet::ALL
            .into_iter()
            .map(|facet| (facet, occurring(&info, facet)))
            .filter(|(_, values)| !values.is_empty());
        let sections: Vec<View> = facets.map(|(facet, values)| facet_section(mesh, facet, values)).collect();
        let reset =
            text_button("Show all", move || mesh.filter.set(Filter::default())).disabled(move || count.get() == 0);
        (div().class("mesh-filters").children(sections), reset).into()
    })
}

fn facet_section(mesh: Mesh, facet: Facet, values: Vec<String>) -> View {
    let values = transient(values);
    let row = move |place: usize| -> View {
        let value = move || values.with(|values| values[place].clone());
        let tick = checkbox(
            value(),
            move || !mesh.filter.get_clone().hides(facet, &value()),
            move |shown| {
                let value = value();
                mesh.filter.update(|filter| filter.show(facet, &value, shown));
            },
        );
        let only = text_button("Only", move || {
            let values = values.get_clone();
            mesh.filter.update(|filter| {
                values.iter().enumerate().for_each(|(other, value)| filter.show(facet, value, other == place))
            });
        });
        div()
            .class("row")
            .children((tick, only.class("button quiet").attr("aria-label", format!("Only {}", value()))))
            .into()
    };
    section().children((h3().children(facet.name()), (0..values.with(Vec::len)).map(row).collect::<Vec<View>>())).into()
}

fn settings(mesh: Mesh) -> View {
    let summary = move || {
        mesh.info.get_clone().map_or("Settings".to_owned(), |info| {
            let window = mesh
                .app
                .summary
                .get_clone()
                .settings
                .get("window")
                .filter(|_| info.has_tasks)
                .map(|window| format!(" · {window}"));
            let layers = Some(info.classes.channels.len()).filter(|&layers| info.has_tasks && layers > 1);
            format!(
                "{} × {} tiles{} · {} frames{}",
                info.size.width,
                info.size.height,
                layers.map(|layers| format!(" · {layers} layers")).unwrap_or_default(),
                format::time(info.frame_ns),
                window.unwrap_or_default()
            )
        })
    };
    let trigger =
        button().class("button quiet").title("Size, frame, window and link rate").children((Icon::MESH, summary));
    Popover::default().view(trigger, "Mesh settings", move || {
        let (info, error) = (mesh.info.get_clone(), transient(String::new()));
        let is_folder = info.as_ref().is_some_and(|info| !info.has_tasks);
        let field = move |key: &'static str, name: &'static str, usual: String, is_fixed: bool| {
            let is_invalid = transient(false);
            let change = move |event: web_sys::Event| {
                let setting = Settings::from([(key.to_owned(), input_value(&event).trim().to_owned())]);
                let refusal = MeshSettings::parse(&setting).err();
                is_invalid.set(refusal.is_some());
                error.set(refusal.map(|failure| failure.message).unwrap_or_default());
                if !is_invalid.get() {
                    // It has to finish even if the panel closes, which is often what ends the typing.
                    wasm_bindgen_futures::spawn_local(mesh.app.change(ChangeSettings(setting)));
                }
            };
            let given =
                mesh.app.summary.get_clone().settings.get(key).filter(|_| !is_fixed).cloned().unwrap_or_default();
            let field = input()
                .value(given)
                .placeholder(usual)
                .disabled(is_fixed)
                .attr("aria-invalid", move || aria(is_invalid.get()));
            label().children((span().children(name), field.on(events::change, change)))
        };
        let fields = (
            field(
                "mesh",
                "Width x height",
                info.as_ref().map_or("8x8".into(), |info| info.size.to_string()),
                is_folder,
            ),
            field("frame", "Frame", format::time(info.as_ref().map_or(1000, |info| info.frame_ns)), is_folder),
            field("window", "Window", "such as 3us..6us".into(), is_folder),
            field("link_rate", "Flits a link carries per ns", "1".into(), false),
        );
        let note = p()
            .class("muted")
            .hidden(!is_folder)
            .children("A folder has its size and frames built in. Open the task trace to change them.");
        div().class("mesh-settings").children((fields, note, p().role("alert").children(error))).into()
    })
}

fn export(mesh: Mesh) -> View {
    let wanted = transient(false);
    let archive = create_query(move || mesh.run.get().filter(|_| wanted.get()).map(ExportMeshMetrics));
    create_effect(move || {
        match (archive.reply(), archive.failure()) {
            (Some(bytes), _) => download("meshmetrics.zip", "application/zip", &bytes),
            (_, Some(failure)) => mesh.app.notices.note(failure.message),
            _ => return,
        }
        spawn(async move { wanted.set(false) });
    });
    let button = text_button((Icon::DROP, "Export meshmetrics"), move || wanted.set(true))
        .class("button quiet")
        .title("A zip of the folder that Akita's tracer would have written, for Vis4Mesh")
        .hidden(move || !mesh.has_tasks());
    (button, archive.status()).into()
}
