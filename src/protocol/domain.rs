//! What every domain offers in the same way. A domain is a kind of recording with an analysis and a page of its own,
//! and it is known by that page's name.

use serde::{Deserialize, Serialize};
use tracedrop_base::RunId;
use tracedrop_base::table::Table;

use crate::curve::{Mark, Plot};
use crate::{call, table_request};

/// How much a run has for a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Relevance {
    Absent,
    Present,
    /// That is what the run was recorded for.
    Main,
}

impl Relevance {
    pub fn when(is_present: bool) -> Self {
        if is_present { Self::Present } else { Self::Absent }
    }
}

/// A domain that applies to a run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunDomain {
    pub name: String,
    pub relevance: Relevance,
    pub main_table_title: String,
    /// The names of its curves, for [`crate::curve::CurveSource::Domain`].
    pub curves: Vec<String>,
}

/// The top of the main table of each domain that has rows for what is open.
#[derive(Serialize, Deserialize)]
pub struct GetMainTables {
    pub most_rows: u32,
}
call!(GetMainTables => Vec<RankedTable>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankedTable {
    pub domain: String,
    pub title: String,
    /// Its last column is the hidden `run_id`.
    pub table: Table,
    /// Of the whole table.
    pub row_count: u64,
}

/// What Overview leads with for one run of a domain.
#[derive(Serialize, Deserialize)]
pub struct GetGlance {
    pub domain: String,
    pub run: RunId,
}
call!(GetGlance => Glance);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Glance {
    pub figures: Vec<Figure>,
    /// With its title. Without one, Overview draws the run's flame graph.
    pub chart: Option<(String, Plot, Mark)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figure {
    pub name: String,
    pub meaning: String,
    pub text: String,
}

/// One run's rows of a domain's main table.
#[derive(Clone, Serialize, Deserialize)]
pub struct MainRows {
    pub domain: String,
    pub run: RunId,
}
table_request!(MainRows);

/// Fails if a setting does not fit what is open, as when a mesh is set to be smaller than its traffic.
#[derive(Serialize, Deserialize)]
pub struct CheckSettings;
call!(CheckSettings => ());
