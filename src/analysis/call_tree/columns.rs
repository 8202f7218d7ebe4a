//! The columns of the tables that are made of a call tree.

use tracedrop_base::table::{ColumnInfo, Unit};
use tracedrop_protocol::call_tree::TreeShape;
use tracedrop_protocol::hotspots::Grouping;
use tracedrop_protocol::profile::Weighting;

use super::{Calls, Place};

#[derive(Clone, Copy)]
pub(super) enum Field {
    Title,
    Own,
    OwnShare,
    Total,
    TotalShare,
    Count,
    /// How often a function was called, where the profiler counted that.
    Calls,
    /// The self weight, in one way of weighing samples.
    Cost(Weighting),
    Module,
    File,
    Subject,
}

type Column = (Field, ColumnInfo);

pub(super) fn bottom_up(calls: &Calls, grouping: Grouping) -> Vec<Column> {
    let has_labels = calls.breakdown.as_ref().is_some_and(|breakdown| breakdown.has_labels);
    let mut columns =
        vec![title(grouping.title(has_labels), "Under a function are its callers, each with the part that it caused")];
    columns.push(share(Field::OwnShare, "Share", "Its self weight in the column of interest, as a share of the whole"));
    match &calls.breakdown {
        Some(breakdown) => columns.extend(breakdown.columns.iter().map(|(weighting, info)| {
            let description = format!("{}, in the function itself", info.description);
            (Field::Cost(*weighting), ColumnInfo { description, ..info.clone() }.with_sum())
        })),
        None => columns.extend([own(calls), count(calls)].map(|(field, info)| (field, info.with_sum()))),
    }
    columns.push(total(calls));
    columns.extend(call_count(calls));
    columns.extend(places(calls));
    columns
}

pub(super) fn functions(calls: &Calls) -> Vec<Column> {
    let columns =
        [title("Function", "Select one to see its callers and callees"), total_share(), total(calls), own(calls)];
    columns.into_iter().chain(call_count(calls)).collect()
}

pub(super) fn top_functions(calls: &Calls) -> Vec<Column> {
    let title = title(if calls.is_of_stacks { "Function" } else { "Name" }, "Wherever it was called from");
    let own_share = share(Field::OwnShare, "Self share", "Self, as a share of the whole");
    let count = if calls.is_of_stacks { call_count(calls) } else { Some(count(calls)) };
    [title, own_share, own(calls), total_share(), total(calls)].into_iter().chain(count).chain(places(calls)).collect()
}

pub(super) fn tree(calls: &Calls, shape: &TreeShape) -> Vec<Column> {
    let pair_count = call_count(calls).map(|(_, info)| (Field::Count, info));
    match (shape.focus.is_some(), shape.inverted) {
        (true, true) => {
            let figures = [title("Callers", "Each with the part that it caused"), total_share(), total(calls)];
            figures.into_iter().chain(pair_count).collect()
        }
        (true, false) => {
            let figures = [title("Callees", "What the function calls"), total_share(), total(calls), own(calls)];
            figures.into_iter().chain(pair_count).collect()
        }
        _ => {
            let title = title("Function stack", "Under a function are those that it calls");
            let own_share =
                (Field::OwnShare, ColumnInfo::new("Self share", Unit::Share, "Self, as a share of the whole"));
            let figures = [title, total_share(), total(calls), own_share, own(calls), count(calls)];
            figures.into_iter().chain(places(calls)).collect()
        }
    }
}

fn title(name: &str, meaning: &str) -> Column {
    (Field::Title, ColumnInfo::new(name, Unit::Plain, meaning))
}

fn share(field: Field, name: &str, meaning: &str) -> Column {
    (field, ColumnInfo::new(name, Unit::Share, meaning).with_bar())
}

fn total_share() -> Column {
    share(Field::TotalShare, "Total share", "Total, as a share of the whole")
}

fn own(calls: &Calls) -> Column {
    (Field::Own, ColumnInfo::new("Self", calls.measure.unit, "In the function itself"))
}

fn total(calls: &Calls) -> Column {
    let meaning = "In the function and all that it calls; recursion counts once";
    (Field::Total, ColumnInfo::new("Total", calls.measure.unit, meaning))
}

fn count(calls: &Calls) -> Column {
    (Field::Count, ColumnInfo::new(&calls.measure.counted, Unit::Count, "How many make up the row"))
}

fn call_count(calls: &Calls) -> Option<Column> {
    let column =
        (Field::Calls, ColumnInfo::new("Calls", Unit::Count, "How often it was called, recursive calls included"));
    calls.counted().map(|_| column)
}

/// Those that any function has.
fn places(calls: &Calls) -> impl Iterator<Item = Column> {
    let any = |has: fn(Place) -> bool| (0..calls.frames.count() as u32).any(|frame| has(calls.place(frame)));
    let module = (Field::Module, ColumnInfo::new("Module", Unit::Plain, "The binary or script that holds it"));
    let file = (Field::File, ColumnInfo::new("Source file", Unit::Plain, "The file that defines it"));
    let module = any(|place| place.module.is_some()).then_some(module);
    module.into_iter().chain(any(|place| place.file.is_some()).then_some(file))
}
