//! Settings, and the answers that the page draws.

use futures_lite::future::block_on;
use tracedrop_base::RunId;
use tracedrop_base::mesh::{Facet, Filter, Link, Part, Tile};
use tracedrop_protocol::grid::{Fill, GetRows, Slot};
use tracedrop_protocol::mesh::*;
use tracedrop_protocol::session::ChangeSettings;
use tracedrop_protocol::sql::Query;

use crate::{Session, file};

const FIRST_LINK: Link = Link { source: Tile::new(0, 0), target: Tile::new(0, 1) };

const HEADER: &str = "ID, ParentID, Kind, What, Where, Start, End\n";

/// The first link of `layer` carries a flit every `gap` ns for 10 µs. Each takes 2 ns.
fn steady(layer: u32, gap: usize) -> String {
    let place = format!("G.SW[0][1][{layer}].Top.G.SW[0][0][{layer}].Bottom");
    let row = |start| {
        let id = format!("f{layer}_{start}");
        format!("{id}, msg_{id}_e2e, flit.*mem.ReadReq, flit_through_channel, {place}, {start}e-9, {}e-9\n", start + 2)
    };
    (0..10_000).step_by(gap).map(row).collect()
}

/// In a row of three tiles, 600 reads go from the first to the last in frame 0, and 200 writes to the middle in frame 2.
fn row_of_three() -> Session {
    let mut csv = HEADER.to_owned();
    for (kind, flits, hops) in [("ReadReq", 0..600, 2), ("WriteReq", 2000..2200, 1)] {
        for (flit, from) in flits.flat_map(|flit| (0..hops).map(move |from| (flit, from))) {
            let (place, start) = (format!("G.SW[0][{}][0].Top.G.SW[0][{from}][0].Bottom", from + 1), flit + 6 * from);
            csv += &format!(
                "f{flit}_{from}, msg_f{flit}_e2e, flit.*mem.{kind}, flit_through_channel, {place}, {start}e-9, {}e-9\n",
                start + 2
            );
        }
    }
    Session::of(file("tasks.csv", csv), &[])
}

fn period(frames: std::ops::Range<u32>, hidden_group: Option<&str>) -> Period {
    let filter = Filter(hidden_group.map(|group| (Facet::Group, group.to_owned())).into_iter().collect());
    Period { traffic: Traffic { run: RunId(0), counting: Counting::Physical, filter }, frames }
}

fn table(session: &Session, request: impl tracedrop_engine::grid::MakeTable) -> Vec<String> {
    let table = session.ask(Fill { slot: Slot(0), request }).id;
    let page = session.ask(GetRows { table, arrangement: Default::default(), places: 0..10 }).unwrap();
    page.rows.iter().map(|row| row.cells[..3].iter().map(|cell| cell.text()).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn links_are_ranked_and_filtered_and_their_flows_found() {
    let session = row_of_three();
    assert_eq!(table(&session, RankLinks(period(0..4, None))), ["[0][0] → [0][1] 800 0.2", "[0][1] → [0][2] 600 0.15"]);
    assert_eq!(table(&session, RankLinks(period(0..4, Some("Read")))), ["[0][0] → [0][1] 200 0.05"]);
    assert_eq!(table(&session, ListBisections(period(0..1, None))), ["Left → right 600 0.6", "Right → left 0 0.0"]);
    let flows = ListMeshFlows { period: period(0..3, None), through: Some(Part::Link(FIRST_LINK)) };
    assert_eq!(table(&session, flows), ["[0][0] → [0][2] 600 0.75", "[0][0] → [0][1] 200 0.25"]);
    assert_eq!(session.ask(GetTrafficMatrix(period(0..3, None))).flits, [0, 200, 600, 0, 0, 0, 0, 0, 0]);
    assert_eq!(session.ask(GetHopCounts(period(1..3, None))), [0, 200]);
    assert_eq!(table(&session, ListFlitLatencies(period(0..3, None))), ["Links 3.5 4.0"]);
}

#[test]
fn merged_bars_keep_the_saturation_of_their_busiest_frame() {
    let request =
        GetTrafficHistory { period: period(0..3, None), part: None, stacked_by: Facet::Payload, most_bars: 2 };
    let history = row_of_three().ask(request);
    let layers: Vec<_> = history.layers.iter().map(|layer| (&*layer.name, &layer.flits[..])).collect();
    assert_eq!(layers, [("Data", &[0.0, 200.0][..]), ("Command", &[600.0, 0.0])]);
    assert_eq!(history.saturation, [0.6, 0.2]);
}

#[test]
fn a_hot_link_is_a_finding_that_names_its_cause() {
    let found = row_of_three().rows("select impact_ns, ts, dur, title, detail from finding where kind = 'hot_link'");
    assert_eq!(found.len(), 2);
    assert!(found[0].starts_with("800 0 1000 Link [0][0] → [0][1] is up to 60.0% full"), "{}", found[0]);
    assert!(found[0].ends_with("The flow [0][0] → [0][2] makes 75.0% of that."), "{}", found[0]);
}

#[test]
fn settings_recount_without_the_file() {
    let session = row_of_three();
    let set = |key: &str, value: &str| block_on(session.0.ask(ChangeSettings([(key.into(), value.into())].into())));
    let first_link = "select frame, flits from mesh_traffic where source = 0";
    set("frame", "500ns").unwrap();
    assert_eq!(session.one(first_link), "0 500; 1 100; 4 200");
    set("window", "552ns..2.01us").unwrap();
    assert_eq!(session.one(first_link), "1 50; 4 11");
    assert!(set("frame", "soon").unwrap_err().message.contains("frame=soon"));
    assert!(set("frames", "1us").unwrap_err().message.contains("no setting named frames"));
    assert_eq!(session.one(first_link), "1 50; 4 11");
    set("mesh", "1x3").unwrap();
    assert!(block_on(session.0.ask(Query(first_link.into()))).unwrap_err().message.contains("the tasks need 3x1"));
}

#[test]
fn a_window_does_not_change_how_full_a_link_is() {
    for window in ["3us..6us", "3.4us..5.2us", "..2.5us"] {
        let session = Session::of(file("tasks.csv", HEADER.to_owned() + &steady(0, 2)), &[("window", window)]);
        assert_eq!(session.one("select round(utilisation, 2) from mesh_link"), "0.5", "{window}");
        let frames = session.ask(DescribeMesh { run: RunId(0), counting: Counting::Physical }).frames;
        let request =
            GetTrafficHistory { period: period(frames, None), part: None, stacked_by: Facet::Type, most_bars: 9 };
        assert!(session.ask(request).saturation.iter().all(|share| (share - 0.5).abs() < 0.01), "{window}");
    }
}

#[test]
fn a_folder_of_a_window_does_not_stand_for_all_of_its_tasks() {
    for window in ["1.5us..", "..1.5us"] {
        let session = row_of_three();
        let set = |window: &str| session.ask(ChangeSettings([("window".into(), window.into())].into()));
        set(window);
        assert_eq!(
            session.open(file("export.zip", session.ask(ExportMeshMetrics(RunId(0)))), &[]).summary.runs.len(),
            1
        );
        set("");
        // There are 1,400 hops, and none crosses the end of a frame.
        let total = "select sum(flits) from mesh_recorded";
        assert_eq!(session.one(total), "2800");
        assert_eq!(Session::of(file("export.zip", session.ask(ExportMeshMetrics(RunId(0)))), &[]).one(total), "2800");
    }
}

#[test]
fn as_recorded_the_flows_through_a_part_add_up_to_its_load() {
    let session = row_of_three();
    let flows = |part, frames| {
        let mut period = period(frames, None);
        period.traffic.counting = Counting::Recorded;
        table(&session, ListMeshFlows { period, through: Some(part) })
    };
    // The tracer has the reads in frames 0 and 1 and the writes in 2 and 3, on the links that lead back.
    let both = ["[0][0] → [0][2] 1200 0.75", "[0][0] → [0][1] 400 0.25"];
    assert_eq!(flows(Part::Link(FIRST_LINK.reversed()), 0..4), both);
    assert_eq!(flows(Part::Switch(Tile::new(0, 1)), 0..4), both);
    assert_eq!(flows(Part::Switch(Tile::new(0, 2)), 1..2), ["[0][0] → [0][2] 600 1.0"]);
}

#[test]
fn an_export_keeps_a_frame_of_seconds_and_invents_no_type() {
    let session = Session::of(file("tasks.csv", crate::encodings::csv()), &[("frame", "2s")]);
    let reopened = Session::of(file("export.zip", session.ask(ExportMeshMetrics(RunId(0)))), &[]);
    for session in [session, reopened] {
        assert_eq!(
            session.one("select frame_ns, type, sum(flits) from mesh, mesh_recorded group by 1, 2"),
            "2000000000 - 4"
        );
    }
}

#[test]
fn each_layer_has_links_of_its_own() {
    let session = Session::of(file("tasks.csv", [HEADER, &steady(1, 1), &steady(0, 4)].concat()), &[]);
    assert_eq!(session.one("select channel, sum(flits) from mesh_traffic group by 1"), "0 2500; 1 10000");
    assert_eq!(session.one("select utilisation from mesh_link"), "0.625");
    assert_eq!(session.one("select title from finding"), "Link [0][0] → [0][1] of G layer 1 is up to 100.0% full");
    let mut lower = period(0..10, None);
    lower.traffic.filter.show(Facet::Channel, "G layer 1", false);
    assert_eq!(table(&session, RankLinks(lower)), ["[0][0] → [0][1] 2500 0.25"]);
}
