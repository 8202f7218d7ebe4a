//! Tables of link loads: every link by rank, and the links that cross the middle of the mesh.

use tracedrop_base::mesh::{Link, MeshSize};
use tracedrop_base::table::{Cell, ColumnInfo, Rows, Table, Unit};
use tracedrop_protocol::mesh::LinkLoads;

pub struct RankedLinks {
    columns: [ColumnInfo; 5],
    loads: LinkLoads,
    size: MeshSize,
}

/// The busiest first; ties go to the lower source, then target.
pub fn ranked(mut loads: LinkLoads, size: MeshSize) -> RankedLinks {
    loads.links.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let columns = [
        ColumnInfo::new("Link", Unit::Plain, "From switch to switch, each as [row][column]"),
        ColumnInfo::new("Flits", Unit::Count, "Flits that crossed it in the selected frames").with_sum(),
        ColumnInfo::new("Utilisation", Unit::Share, "Flits over the most that it could have carried").with_bar(),
        ColumnInfo::hidden("source"),
        ColumnInfo::hidden("target"),
    ];
    RankedLinks { columns, loads, size }
}

/// The half flit that an estimate may end in says nothing to a reader.
fn flits_cell(flits: f64) -> Cell<'static> {
    (flits.round() as u64).into()
}

impl Rows for RankedLinks {
    fn columns(&self) -> &[ColumnInfo] {
        &self.columns
    }

    fn row_count(&self) -> usize {
        self.loads.links.len()
    }

    fn cell(&self, row: usize, column: usize) -> Cell<'_> {
        let (link, flits) = self.loads.links[row];
        match column {
            0 => link.to_string().into(),
            1 => flits_cell(flits),
            2 => (flits / self.loads.capacity).into(),
            3 => self.size.id(link.source).into(),
            _ => self.size.id(link.target).into(),
        }
    }
}

pub fn bisections(loads: &LinkLoads, size: MeshSize) -> Table {
    let (columns, rows) =
        (|link: Link| (link.source.column, link.target.column), |link: Link| (link.source.row, link.target.row));
    type Ends = fn(Link) -> (u16, u16);
    let cuts: [(_, Ends, _, _); 2] = [
        (["Left → right", "Right → left"], columns, size.width / 2, size.height),
        (["Top → bottom", "Bottom → top"], rows, size.height / 2, size.width),
    ];
    let rows =
        cuts.into_iter().filter(|&(_, _, middle, _)| middle > 0).flat_map(|(names, ends, middle, link_count)| {
            names.into_iter().zip([(middle - 1, middle), (middle, middle - 1)]).map(move |(name, crossing)| {
                let flits: f64 = loads
                    .links
                    .iter()
                    .filter(|&&(link, _)| ends(link) == crossing)
                    .fold(0.0, |sum, (_, flits)| sum + flits);
                vec![name.into(), flits_cell(flits), (flits / (loads.capacity * f64::from(link_count))).into()]
            })
        });
    let columns = vec![
        ColumnInfo::new(
            "Across the middle",
            Unit::Plain,
            "The links that join two halves of the mesh; with an odd side, the first half is the smaller",
        ),
        ColumnInfo::new("Flits", Unit::Count, "Flits that crossed in this direction in the selected frames"),
        ColumnInfo::new("Utilisation", Unit::Share, "Flits over the bisection's bandwidth").with_bar(),
    ];
    Table { columns, rows: rows.collect() }
}
