//! A change to the trace empties only the entries that were made from what it touched.

use futures_lite::future::block_on;
use tracedrop_base::RunId;
use tracedrop_engine::Engine;
use tracedrop_model::MemoryHost;
use tracedrop_protocol::profile::DrawSamples;
use tracedrop_protocol::session::{ChangeSettings, SetShift};
use tracedrop_trace::Inputs;

use crate::{add, at, switches, text};

const RUN: RunId = RunId(0);
const ENTRIES: [(&str, Inputs); 7] = [
    ("events", Inputs::EVENTS.of_run(RUN)),
    ("symbols", Inputs::SYMBOLS.of_run(RUN)),
    ("drawn", Inputs::DRAWN.of_run(RUN)),
    ("shift", Inputs::SHIFTS.of_run(RUN)),
    ("settings", Inputs::SETTINGS.of_run(RUN)),
    ("all runs", Inputs::EVENTS),
    ("anything", Inputs::ALL),
];

/// Asks for an entry of each kind, and names those that had to be made.
fn made(engine: &Engine) -> Vec<&'static str> {
    let mut made = Vec::new();
    for (name, inputs) in ENTRIES {
        engine.trace().cache.get_now(name, inputs, || {
            made.push(name);
            vec![0_u8]
        });
    }
    made
}

#[test]
fn each_change_empties_only_what_depends_on_it() {
    let engine = Engine::new(MemoryHost);
    add(&engine, at("tests/fixtures/hotspots/slow.perf.data.gz"));
    assert_eq!(made(&engine), ENTRIES.map(|(name, _)| name));
    assert_eq!(made(&engine), [""; 0]);

    add(&engine, at("tests/fixtures/hotspots/bin"));
    assert_eq!(made(&engine), ["symbols", "anything"]);
    assert!(!block_on(engine.ask(DrawSamples)).unwrap().has_stacks_to_draw());
    assert_eq!(made(&engine), ["drawn", "anything"]);
    block_on(engine.ask(ChangeSettings([("frame".into(), "2us".into())].into()))).unwrap();
    assert_eq!(made(&engine), ["settings", "anything"]);
    block_on(engine.ask(SetShift { run: RUN, shift: engine.trace().runs()[0].shift().moved(5) })).unwrap();
    assert_eq!(made(&engine), ["shift", "anything"]);

    // A run that starts earlier on the same clock would move this one too.
    add(&engine, text(switches(4).replace(" 1.", " 99999999.")));
    assert_eq!(made(&engine), ["all runs", "anything"]);
}

#[test]
fn a_cached_table_takes_in_the_names_that_a_binary_brings() {
    let names = |engine: &std::rc::Rc<Engine>| {
        let sql =
            "SELECT name FROM function_stats UNION ALL SELECT name FROM frame UNION ALL SELECT title FROM finding";
        block_on(engine.ask(tracedrop_protocol::sql::Query(sql.into()))).unwrap().rows
    };
    let [queried, fresh] = [(); 2].map(|()| Engine::new(MemoryHost));
    [&queried, &fresh].into_iter().for_each(|engine| add(engine, at("tests/fixtures/hotspots/slow.perf.data.gz")));
    let unnamed = names(&queried);
    [&queried, &fresh].into_iter().for_each(|engine| add(engine, at("tests/fixtures/hotspots/bin")));
    assert!(names(&queried) == names(&fresh) && names(&queried) != unnamed);
}
