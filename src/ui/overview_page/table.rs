//! The main table: a domain's own, or the top functions or slices.

use tracedrop_base::Selection;
use tracedrop_protocol::area::{Area, GetLongest, Occurrences};
use tracedrop_protocol::call_tree::TreeSource;
use tracedrop_protocol::domain::MainRows;
use tracedrop_protocol::grid::Row;
use tracedrop_protocol::hotspots::{self, TopFunctions};

use super::{Subject, heading};
use crate::app::{Reveal, use_app};
use crate::dom::prelude::*;
use crate::pages::PAGES;
use crate::parts::controls::text_button;
use crate::parts::grid::Grid;
use crate::parts::profile_bar::{Material, ProfileChoice};

pub(super) fn view(Subject { run, domain, stacks }: Subject) -> View {
    let (app, hint) = (use_app(), |text: &'static str| View::from(span().class("muted").children(text)));
    let (title, note, grid) = match (stacks, domain) {
        (Some(source @ TreeSource::Samples(_)), _) => {
            ("Top functions".into(), hint("double-click one to see its source"), functions(source))
        }
        (Some(TreeSource::Slices(selection)), _) => {
            ("Where the time went".into(), hint("double-click a name to see its longest slice"), slices(selection))
        }
        (_, Some(domain)) => {
            let page = PAGES.iter().find(|page| page.name == domain.name).map(|page| -> View {
                text_button(format!("More in {}", page.name), move || app.tab.set(page.name)).class("link").into()
            });
            let grid = Grid::new("Main table").view(move || Some(MainRows { domain: domain.name.clone(), run }));
            (domain.main_table_title, (div().class("spacer"), page).into(), grid)
        }
        (_, None) => return View::new(),
    };
    section().class("overview-table").children((heading(title, note), div().class("fill").children(grid))).into()
}

/// Has the Flame graph and Hotspots pages show what Overview shows.
pub(super) fn share_with_other_pages(source: &TreeSource) {
    let (app, material) = (use_app(), source.samples().map_or(Material::Slices, |it| Material::Samples(it.profile)));
    batch(|| {
        app.select_range(None);
        app.profile.set(ProfileChoice { material: Some(material), ..ProfileChoice::default() });
    });
}

fn functions(source: TreeSource) -> View {
    let shown = source.clone();
    let show_code = move |row: &Row| {
        share_with_other_pages(&shown);
        use_app().opening_code.set(hotspots::Subject::function_of_row(&row.cells));
        use_app().tab.set(hotspots::PAGE);
    };
    Grid::new("Top functions").on_activate(show_code).view(move || Some(TopFunctions(source.clone())))
}

fn slices(selection: Selection) -> View {
    let (app, area) = (use_app(), Area { selection, argument: None });
    let shown = area.clone();
    let find = move |row: &Row| {
        let slices = Occurrences { area: area.clone(), group: Some(row.number) };
        app.ask(&GetLongest(slices), move |slice| slice.into_iter().for_each(|slice| app.reveal(Reveal::Slice(slice))));
    };
    Grid::new("Slices by name").sorted_by("Self").on_activate(find).view(move || Some(shown.clone()))
}
