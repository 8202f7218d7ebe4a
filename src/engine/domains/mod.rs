//! The domains: the kinds of recording that have an analysis and a page of their own.
//!
//! Each declares all that it offers in one [`Domain`]. SQL, Compare, findings, curves, settings and the router find it
//! through [`DOMAINS`], and know no domain by name. CONTRIBUTING.md shows how to add one.

mod glance;
mod gpu;
mod hotspots;
mod main_table;
mod mesh;
mod sched;
mod serving;
pub(crate) mod settings;
mod spans;
#[cfg(test)]
mod tests;

use tracedrop_analysis::compare::Topic;
use tracedrop_analysis::curve::CurveStyle;
use tracedrop_analysis::tables::Definition;
use tracedrop_base::table::Table;
use tracedrop_base::{Failure, RunId};
use tracedrop_model::{Pace, Source, Task};
use tracedrop_protocol::domain::{CheckSettings, GetGlance, GetMainTables, Glance, MainRows, Relevance, RunDomain};
use tracedrop_protocol::finding::Finding;
use tracedrop_protocol::grid::Fill;
use tracedrop_trace::{OpenRun, Trace};

use self::main_table::MainTable;
use self::settings::DomainSettings;
use crate::Context;
use crate::router::Router;

/// In the order of their tables, and of their topics in Compare.
pub(crate) static DOMAINS: &[Domain] =
    &[hotspots::DOMAIN, serving::DOMAIN, spans::DOMAIN, gpu::DOMAIN, sched::DOMAIN, mesh::DOMAIN];

/// No field has a default, so that a domain which forgets one does not compile.
pub(crate) struct Domain {
    /// The name of its page.
    pub name: &'static str,
    /// Asked of every run whenever the trace changes, so it has to be quick.
    pub relevance: fn(&Trace, &OpenRun) -> Relevance,
    pub tables: fn() -> Vec<Definition>,
    pub main_table: MainTable,
    /// Further tables, for the figures that its page draws and that `report` would otherwise lack.
    pub report_tables: &'static [MainTable],
    /// The figures and the chart that Overview leads with.
    pub glance: for<'a> fn(RunId, &'a Context) -> Task<'a, Result<Glance, Failure>>,
    /// Looks at all runs at once, as one that compares ranks must. Others use [`in_each_run`].
    pub findings: for<'a> fn(&'a Trace, &'a Pace) -> Task<'a, Vec<Finding>>,
    pub topics: &'static [&'static Topic],
    pub curves: Option<Curves>,
    pub settings: Option<DomainSettings>,
    /// What it knows of the table with this name, if the source is a database of one of its producers.
    pub explain_table: Option<fn(&Source, &str) -> Option<TableExplanation>>,
    /// Lists the requests of its page.
    pub routes: fn(&mut Router),
}

type CurveRows = Result<(Table, CurveStyle), Failure>;

/// The curves that a domain offers for each run that it applies to.
pub(crate) struct Curves {
    /// Saved views find a curve by its name alone, so no two domains share one.
    pub names: fn() -> Vec<&'static str>,
    /// Makes the curve that has this place among the names.
    pub rows: for<'a> fn(&'a Trace, &'a OpenRun, usize, &'a Pace) -> Task<'a, CurveRows>,
}

/// How the page shows a table or view of a producer's own database. SQL still gives it as it is.
pub(crate) struct TableExplanation {
    pub description: String,
    /// The query to read in its place, if the producer gets it wrong.
    pub repair: Option<String>,
    /// Whether a value holds until the next.
    pub is_stepped: bool,
}

pub(crate) fn routes(router: &mut Router) {
    router.add::<GetMainTables>();
    router.add::<Fill<MainRows>>();
    router.add::<GetGlance>();
    router.add::<CheckSettings>();
    DOMAINS.iter().for_each(|domain| (domain.routes)(router));
}

fn named(name: &str) -> Result<&'static Domain, Failure> {
    DOMAINS.iter().find(|domain| domain.name == name).ok_or_else(|| Failure::new(format!("There is no domain {name}.")))
}

/// The findings of an analysis that looks at one run at a time, and returns at once from one that is not of its kind.
async fn in_each_run(
    trace: &Trace,
    pace: &Pace,
    find: impl AsyncFn(&Trace, &OpenRun, &Pace) -> Vec<Finding>,
) -> Vec<Finding> {
    let mut found = Vec::new();
    for run in trace.runs() {
        found.extend(find(trace, run, pace).await);
    }
    found
}

/// The domains that apply to `run`.
pub(crate) fn of_run(trace: &Trace, run: &OpenRun) -> Vec<RunDomain> {
    let applying = DOMAINS.iter().filter_map(|domain| {
        let relevance = Some((domain.relevance)(trace, run)).filter(|&relevance| relevance != Relevance::Absent)?;
        let curves = domain.curves.iter().flat_map(|curves| (curves.names)()).map(str::to_owned).collect();
        Some(RunDomain {
            name: domain.name.into(),
            relevance,
            main_table_title: domain.main_table.title.into(),
            curves,
        })
    });
    applying.collect()
}

pub(crate) async fn curve(trace: &Trace, run: &OpenRun, name: &str, pace: &Pace) -> CurveRows {
    let mut offered = DOMAINS.iter().filter_map(|domain| domain.curves.as_ref());
    let found = offered.find_map(|curves| Some((curves, (curves.names)().iter().position(|&own| own == name)?)));
    let (curves, place) = found.ok_or_else(|| Failure::new(format!("There is no curve named {name}.")))?;
    (curves.rows)(trace, run, place, pace).await
}

pub(crate) fn explain_table(source: &Source, table: &str) -> Option<TableExplanation> {
    DOMAINS.iter().find_map(|domain| domain.explain_table?(source, table))
}
