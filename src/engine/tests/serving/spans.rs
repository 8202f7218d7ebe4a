//! The spans of distributed traces. The fixtures were written by OpenTelemetry's Python SDK.

use futures_lite::future::block_on;
use tracedrop_analysis::area::AreaStatistics;
use tracedrop_analysis::call_tree::{View, calls_of_slices, longest_slice};
use tracedrop_base::{Role, Selection, SessionRange, SessionTime};
use tracedrop_engine::native::files_at;
use tracedrop_model::{Bytes, Pace};
use tracedrop_protocol::area::Area;
use tracedrop_protocol::call_tree::{Frame, Step, Tree, TreeSource};
use tracedrop_protocol::search::TextSearch;
use tracedrop_protocol::share::WriteExport;
use tracedrop_protocol::slice::GetSliceDetail;
use tracedrop_protocol::spans::{GetTrace, ListTraces};
use tracedrop_testing::{corpus, fixture};

use crate::support::{Files, Session, content};

const ENCODINGS: [&str; 3] = ["shop.otlp.jsonl", "shop.otlp.pb", "shop.jaeger.json"];
const PARENTS: &str =
    "select span.service, span.name, parent.name, span.dur / 1000000, span.self_dur / 1000000, span.is_error
    from span left join span parent on parent.slice_id = span.parent_id order by span.ts, span.dur desc";
/// Two requests overlap. The second lies within the first, and the first's mail is sent after its reply.
const SHOP: [&str; 7] = [
    "frontend POST /checkout null 100 20 0",
    "frontend charge POST /checkout 80 10 0",
    "payment POST /charge charge 70 40 1",
    "frontend GET /health null 30 20 0",
    "frontend ping GET /health 10 10 0",
    "payment INSERT POST /charge 30 30 1",
    "frontend send mail POST /checkout 50 50 0",
];

fn shop(name: &str) -> Files {
    files_at(&fixture("spans").join(name)).unwrap()
}

fn file(name: &str, bytes: impl Into<Vec<u8>>) -> (String, Bytes) {
    (name.into(), Bytes::new(bytes.into()))
}

fn lines_of_shop() -> Vec<String> {
    String::from_utf8(content(&shop(ENCODINGS[0])[0].1)).unwrap().lines().map(|line| format!("{line}\n")).collect()
}

#[test]
fn parents_are_the_spans_own_in_every_encoding() {
    for name in ENCODINGS {
        let session = Session::open(shop(name));
        assert_eq!(session.lines(PARENTS), SHOP, "{name}");
        assert_eq!(session.lines("select name from process order by name"), ["frontend", "payment"]);
        assert_eq!(session.lines("select depth from slice order by ts"), ["0", "1", "0", "0", "1", "1", "0"]);
        assert_eq!(session.lines("select count(*) from flow"), ["2"]);
        assert_eq!(
            session.number(
                "select count(*) from span join slice on id = slice_id where span.parent_id is slice.parent_id"
            ),
            7
        );
        let arguments = [
            "db.rows",
            "db.cached",
            "db.cost",
            "span.kind",
            "otel.status_description",
            "events[0].name",
            "events[0].retry",
        ];
        let arguments = arguments.map(|path| format!("arg(id, '{path}')")).join(", ");
        assert_eq!(
            session.lines(&format!("select {arguments} from slice where name = 'INSERT'")),
            [r#"-3 1 0.5 client a "deadlock" exception 2"#]
        );
        assert_eq!(
            session.lines("select name, dur / 1000000, spans, services, errors from span_trace order by ts"),
            ["POST /checkout 170 5 2 2", "GET /health 30 2 1 0"]
        );
        assert_eq!(session.number("select count(*) from import_problem"), 0);
    }
}

/// The flame graph's stacks with their self times in ms, which must be those of Slice List too.
fn stacks(session: &Session, selection: Selection) -> Vec<String> {
    let tree = Tree { source: TreeSource::Slices(selection.clone()), shape: Default::default() };
    let folded = block_on(session.0.export(WriteExport::Folded(tree.into(), Vec::new()), |_| {})).unwrap();
    let folded = String::from_utf8(content(&folded)).unwrap();
    let area = Area { selection, argument: None };
    let statistics = block_on(AreaStatistics::of(&session.0.trace(), &area, &Pace::uninterrupted()));
    for group in statistics.by_name().filter(|group| group.own > 0) {
        assert!(folded.contains(&format!("{} {}\n", group.name.0, group.own)), "{:?} in {folded}", group.name);
    }
    let mut lines: Vec<_> = folded.lines().map(|line| line.strip_suffix("000000").unwrap().to_owned()).collect();
    lines.sort();
    lines
}

#[test]
fn stacks_and_self_times_go_on_across_services() {
    let session = Session::open(shop(ENCODINGS[0]));
    assert_eq!(
        session.lines(&PARENTS.replace("span.self_dur", "(select self_dur from slice where id = span.slice_id)")),
        SHOP
    );
    let named = |name: &str| {
        let id = session.number(&format!("select id from slice where name = '{name}'"));
        session.0.trace().slice_by_id(id as u64).unwrap()
    };
    assert_eq!(session.ask(GetSliceDetail(named("charge"))).durations, Some((80_000_000, 10_000_000)));
    let whole = [
        "GET /health 20",
        "GET /health;ping 10",
        "POST /checkout 20",
        "POST /checkout;charge 10",
        "POST /checkout;charge;POST /charge 40",
        "POST /checkout;charge;POST /charge;INSERT 30",
        "POST /checkout;send mail 50",
    ];
    assert_eq!(stacks(&session, Selection::default()), whole);

    let payment = Selection { range: None, tracks: Some(vec![named("INSERT").track]) };
    assert_eq!(stacks(&session, payment), ["POST /charge 40", "POST /charge;INSERT 30"]);
    // The mail is sent from 120 ms on, when its parent has ended.
    let late = SessionRange::new(SessionTime(140_000_000), SessionTime(170_000_000));
    assert_eq!(stacks(&session, Selection { range: Some(late), tracks: None }), ["send mail 30"]);

    let trace = session.0.trace();
    let calls = block_on(calls_of_slices(&trace, &Selection::default(), &Pace::uninterrupted())).unwrap();
    let path =
        ["POST /checkout", "charge", "POST /charge"].map(|name| Step::Frame(Frame { name: name.into(), detail: None }));
    let node = View::new(&calls, &Default::default()).find(&path).unwrap();
    assert_eq!(longest_slice(&trace, &calls, &node), Some(named("POST /charge")));
}

#[test]
fn encodings_of_the_same_spans_are_one_run() {
    let session = Session::open(ENCODINGS.into_iter().flat_map(shop).collect());
    assert_eq!(session.lines(PARENTS), SHOP);
    assert_eq!(session.0.trace().sources.iter().filter(|source| source.role == Role::OtherEncoding).count(), 2);
}

#[test]
fn children_in_another_file_are_linked() {
    let (payment, frontend): (Vec<_>, Vec<_>) = lines_of_shop().into_iter().partition(|line| line.contains("payment"));
    let files = [file("frontend.jsonl", frontend.concat()), file("payment.jsonl", payment.concat())];
    let together = Session::open(files.to_vec());
    assert_eq!(
        (together.lines(PARENTS), together.number("select count(*) from run")),
        (SHOP.map(String::from).into(), 1)
    );

    let in_turn = Session::open(vec![files[1].clone()]);
    let longest = || in_turn.ask(GetTrace::Longest(ListTraces::default())).unwrap();
    assert!(longest().rows[0].lacks_parent);
    in_turn.add(vec![files[0].clone()]);
    assert_eq!(in_turn.lines(PARENTS), SHOP);
    let rows: Vec<_> = longest().rows.into_iter().map(|row| format!("{} {}", row.depth, row.name)).collect();
    assert_eq!(rows, ["0 POST /checkout", "1 charge", "2 POST /charge", "3 INSERT", "1 send mail"]);
}

#[test]
fn traces_are_found_by_name_service_and_error() {
    let session = Session::open(shop(ENCODINGS[0]));
    let root = |text: &str, only_errors| {
        let list =
            ListTraces { range: None, search: TextSearch { text: text.into(), ..Default::default() }, only_errors };
        session.ask(GetTrace::Longest(list)).map(|tree| tree.rows[0].name.clone())
    };
    let id = session.lines("select trace_id from span where name = 'ping'").remove(0);
    let found = [root("ping", false), root(&format!(" {id} "), false), root("payment", true), root("ping", true)];
    assert_eq!(
        found.each_ref().map(Option::as_deref),
        [Some("GET /health"), Some("GET /health"), Some("POST /checkout"), None]
    );
}

#[test]
fn a_line_that_is_cut_anywhere_costs_no_other_line() {
    let lines = lines_of_shop();
    for cut in (20..lines[1].len() - 2).step_by(7) {
        let damaged = [&lines[0], &lines[1][..cut], "\n", &lines[2..].concat(), &lines[0]].concat();
        let session = Session::open(vec![file("spans.jsonl", damaged)]);
        assert!(session.number("select count(*) from span") >= 6, "{cut}");
        assert_eq!(session.lines("select kind from import_problem order by 1"), ["cut_off", "repeated_span"], "{cut}");
    }
}

#[test]
fn a_damaged_batch_of_protobuf_costs_no_other_batch() {
    let mut bytes = content(&shop(ENCODINGS[1])[0].1);
    let second = 4 + u32::from_be_bytes(*bytes.first_chunk().unwrap()) as usize;
    let body = bytes[4..second].to_vec();
    assert_eq!(Session::open(vec![file("body", body)]).number("select count(*) from span"), 1);
    bytes[second + 4..second + 12].fill(0xff);
    let session = Session::open(vec![file("spans.pb", bytes)]);
    assert_eq!(session.lines("select count(*), (select kind from import_problem) from span"), ["6 cut_off"]);
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_has_the_parents_that_its_files_name() {
    for name in ["multi-out", "tracegen", "ui-trace"] {
        let files = files_at(&corpus(format!("public/gpu/jaeger/{name}.jaeger.json"))).unwrap();
        let document: serde_json::Value = serde_json::from_slice(&content(&files[0].1)).unwrap();
        let mut expected = Vec::new();
        for trace in document["data"].as_array().unwrap() {
            let spans = trace["spans"].as_array().unwrap();
            for span in spans {
                let parent = spans.iter().find(|other| other["spanID"] == span["references"][0]["spanID"]);
                let service = &trace["processes"][span["processID"].as_str().unwrap()]["serviceName"];
                let parent = parent.map_or("null".into(), |parent| parent["startTime"].to_string());
                expected.push(format!(
                    "{} {} {} {parent}",
                    span["startTime"],
                    span["duration"],
                    service.as_str().unwrap()
                ));
            }
        }
        expected.sort();
        let mut found = Session::open(files).lines(
            "select span.ts / 1000, span.dur / 1000, span.service, parent.ts / 1000 from span left join slice parent on id = span.parent_id",
        );
        found.sort();
        assert_eq!(found, expected);
    }
}
