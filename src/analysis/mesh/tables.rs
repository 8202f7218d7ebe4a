//! Traffic on a mesh network-on-chip.

use std::rc::Rc;

use tracedrop_base::mesh::{Facet, Filter};
use tracedrop_base::table::Cell;
use tracedrop_model::mesh::{Count, Flit, picoseconds};
use tracedrop_protocol::mesh::{Basis, Counting, LinkLoads};
use tracedrop_trace::Inputs;

use super::{Counted, counted, has_network, link_loads};
use crate::tables::Kind::{Any, Duration, Integer, Real, Text};
use crate::tables::{Builder, Definition, Part, analysed};

pub fn tables() -> Vec<Definition> {
    let tables = [
        mesh(),
        links(),
        counts(
            "mesh_traffic",
            "Flits on each link in each frame: each hop once, in its true direction",
            Counting::Physical,
        ),
        counts(
            "mesh_recorded",
            "Flits as Akita's tracer counts them: about twice, and with links reversed",
            Counting::Recorded,
        ),
        flits(),
    ];
    tables.map(|table| table.made_from(Inputs::SETTINGS)).into()
}

fn of_each_mesh(
    name: &'static str,
    description: &'static str,
    counting: Counting,
    rows: fn(&Counted) -> usize,
) -> Builder<Rc<Counted>> {
    analysed(name, description, async move |trace, pace| {
        let mut parts = Vec::new();
        for run in trace.runs().iter().filter(|run| has_network(trace, run)) {
            let data = counted(trace, run.id, counting, pace).await?;
            parts.push(Part { run: Some(run.id), rows: rows(&data), data });
        }
        Ok(parts)
    })
}

fn mesh() -> Definition {
    of_each_mesh("mesh", "The mesh of each simulation", Counting::Physical, |_| 1)
        .column("width", Integer, "Columns; a node's id is row * width + column", |mesh, _| {
            u32::from(mesh.info.size.width).into()
        })
        .column("height", Integer, "Rows", |mesh, _| u32::from(mesh.info.size.height).into())
        .column("frame_ns", Duration, "The length of a frame", |mesh, _| mesh.info.frame_ns.into())
        .column("capacity", Real, "The flits that one channel of a link can carry in a frame", |mesh, _| {
            mesh.info.channel_capacity.into()
        })
        .finish()
}

fn links() -> Definition {
    let description = "The load of each link that carried flits, over the whole simulation";
    analysed::<(Rc<Counted>, LinkLoads)>("mesh_link", description, async |trace, pace| {
        let mut parts = Vec::new();
        for run in trace.runs().iter().filter(|run| has_network(trace, run)) {
            let mesh = counted(trace, run.id, Counting::Physical, pace).await?;
            let loads = link_loads(&mesh, &Filter::default(), &mesh.info.frames, pace).await;
            parts.push(Part { run: Some(run.id), rows: loads.links.len(), data: (mesh, loads) });
        }
        Ok(parts)
    })
    .column("name", Text, "From switch to switch, each as [row][column]", |(_, loads), row| {
        loads.links[row].0.to_string().into()
    })
    .column("source", Integer, "The node that the link leaves", |(mesh, loads), row| {
        mesh.info.size.id(loads.links[row].0.source).into()
    })
    .column("target", Integer, "The node that it enters", |(mesh, loads), row| {
        mesh.info.size.id(loads.links[row].0.target).into()
    })
    .column("flits", Any, "How many crossed it; an estimate may end in .5", |(_, loads), row| {
        flits_cell(loads.links[row].1)
    })
    .column("utilisation", Real, "Flits over the most that it could have carried, from 0 to 1", |(_, loads), row| {
        (loads.links[row].1 / loads.capacity).into()
    })
    .finish()
}

fn count(mesh: &Counted, row: usize) -> &Count {
    &mesh.counts()[row]
}

/// An integer, unless it is half of an odd count.
fn flits_cell(flits: f64) -> Cell<'static> {
    if flits.fract() == 0.0 { (flits as u64).into() } else { flits.into() }
}

fn facet(mesh: &Counted, row: usize, facet: Facet) -> Cell<'_> {
    let classes = &mesh.info.classes;
    classes.values(facet).get(classes.value_of(count(mesh, row).class, facet)).copied().into()
}

/// For a facet that only some layouts have.
fn facet_number(mesh: &Counted, row: usize, facet: Facet) -> Cell<'_> {
    let classes = &mesh.info.classes;
    (!classes.values(facet).is_empty()).then(|| classes.value_of(count(mesh, row).class, facet)).into()
}

fn counts(name: &'static str, description: &'static str, counting: Counting) -> Definition {
    of_each_mesh(name, description, counting, |mesh| mesh.counts().len())
        .column("frame", Integer, "Counted from simulated time 0", |mesh, row| count(mesh, row).frame.into())
        .column("source", Integer, "The node that the link leaves", |mesh, row| {
            mesh.info.size.id(count(mesh, row).link.source).into()
        })
        .column("target", Integer, "The node that it enters", |mesh, row| {
            mesh.info.size.id(count(mesh, row).link.target).into()
        })
        .column("type", Text, "The type of the message, if the trace names it", |mesh, row| {
            let classes = &mesh.info.classes;
            classes.types[classes.value_of(count(mesh, row).class, Facet::Type)].as_deref().into()
        })
        .column("flits", Any, "How many; an estimate may end in .5", |mesh, row| flits_cell(count(mesh, row).flits))
        .column("type_group", Text, "Read, Write, Translation or Others", |mesh, row| facet(mesh, row, Facet::Group))
        .column("payload", Text, "Data or Command", |mesh, row| facet(mesh, row, Facet::Payload))
        .column("transfer", Text, "TX, Relay, RX or Outside NoC, in layouts B and C", |mesh, row| {
            facet(mesh, row, Facet::Transfer)
        })
        .column("hop_bucket", Integer, "The bucket of the path's length, in layouts B and C", |mesh, row| {
            facet_number(mesh, row, Facet::Hops)
        })
        .column(
            "channel",
            Integer,
            "The layer or network of tasks, in the order of their names, or the physical network in layout C",
            |mesh, row| facet_number(mesh, row, Facet::Channel),
        )
        .column("estimated", Integer, "1 if it is the tracer's count, halved for lack of tasks", |mesh, _| {
            u32::from(mesh.info.basis == Basis::Estimate).into()
        })
        .finish()
}

fn flit(mesh: &Counted, row: usize) -> &Flit {
    &mesh.all_flits()[row]
}

fn time(picoseconds: f64) -> Cell<'static> {
    (!picoseconds.is_nan()).then_some(picoseconds as i64).into()
}

fn flits() -> Definition {
    let description = "Each flit's way through the mesh, from a task trace, whatever the window";
    of_each_mesh("mesh_flit", description, Counting::Physical, |mesh| mesh.all_flits().len())
        .column("ts", Integer, "When it was sent, in ns", |mesh, row| {
            time((picoseconds(flit(mesh, row).start) / 1e3).round())
        })
        .column("source", Integer, "The node that sent it", |mesh, row| {
            mesh.info.size.id(flit(mesh, row).route.source).into()
        })
        .column("target", Integer, "The node that it was for", |mesh, row| {
            mesh.info.size.id(flit(mesh, row).route.destination).into()
        })
        .column("type", Text, "The type of its message, if the trace names it", |mesh, row| {
            let classes = &mesh.info.classes;
            classes.types[classes.value_of(flit(mesh, row).class, Facet::Type)].as_deref().into()
        })
        .column("hops", Integer, "The links that it crossed", |mesh, row| flit(mesh, row).hops.into())
        .column("e2e_ps", Integer, "From endpoint to endpoint, in picoseconds", |mesh, row| {
            time(flit(mesh, row).latency.total)
        })
        .column("injection_ps", Integer, "Until it was in the first switch", |mesh, row| {
            time(flit(mesh, row).latency.injection)
        })
        .column("switch_ps", Integer, "In switches", |mesh, row| time(flit(mesh, row).latency.switches))
        .column("link_ps", Integer, "Between switches", |mesh, row| time(flit(mesh, row).latency.links))
        .column("ejection_ps", Integer, "After the last switch", |mesh, row| time(flit(mesh, row).latency.ejection))
        .finish()
}
