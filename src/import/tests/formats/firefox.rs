use serde_json::Value;
use tracedrop_model::Trace;

use crate::support::*;

#[test]
fn a_processed_profile_gives_samples_markers_and_counters() {
    let tables = "'funcTable':{'name':[0,1],'resource':[-1,0]}, 'resourceTable':{'lib':[0],'name':[0]},
        'frameTable':{'func':[0,1],'address':[-1,16]}, 'stackTable':{'prefix':[null,0],'frame':[0,1]},";
    let strings = "'stringArray':['main','work','paint','load'],";
    let thread = "'name':'Main','pid':'7','tid':8, 'samples':{'stack':[1,null,0],'timeDeltas':[1,0.5,2],'weight':[1,1,3]},
        'markers':{'name':[2,3,2,3,2],'phase':[1,2,0,3,3],'startTime':[1,2,5,null,0],'endTime':[2,null,0,4,3],'data':[{'n':1}]}";
    let counters =
        "'counters':[{'name':'malloc','category':'Memory','pid':'7','samples':{'time':[1,2],'count':[10,-4]}}]";
    for (shared, own) in
        [("", format!("{tables}{strings}")), (strings, tables.into()), (&format!("{tables}{strings}"), String::new())]
    {
        let meta =
            "'meta':{'preprocessedProfileVersion':55,'startTime':1000,'interval':1}, 'libs':[{'name':'libw.so'}]";
        let trace = open(
            format!("{{{meta}, 'shared':{{{shared}}}, 'threads':[{{{own}{thread}}}], {counters}}}").replace('\'', "\""),
        );
        assert_eq!(samples(&trace), ["main;work 1 at 1001000", " 1 at 1001500", "main 3 at 1003500"]);
        assert_eq!(
            outline(&trace)[..7],
            [
                "Main:",
                "paint 1001000..1002000",
                "load 1002000..1004000",
                "paint 1005000",
                "malloc:",
                "1001000 = 10",
                "1002000 = 6"
            ]
        );
        assert_eq!(problems(&trace), ["1 unmatched_end"]);
        assert_eq!(trace.runs()[0].stacks.modules[0].name(), "libw.so");
    }
}

#[test]
fn a_raw_profile_reads_rows_by_schema_and_moves_subprocesses() {
    let process = |start, inner: &str| {
        format!(
            "{{'meta':{{'startTime':{start},'stackwalk':1}}, 'processes':[{inner}], 'threads':[{{'name':'T','stringTable':['(root)','go (a.js:3:9)'],
              'frameTable':{{'schema':{{'line':1,'location':0}},'data':[[0],[1,4]]}},
              'stackTable':{{'schema':{{'frame':1,'prefix':0}},'data':[[null,0],[0,1]]}},
              'samples':{{'schema':{{'stack':0,'time':1}},'data':[[1,2]]}}}}]}}"
        )
    };
    let trace = open(process(0, &process(10, "")).replace('\'', "\""));
    assert_eq!(samples(&trace), ["(root);go 1 at 2000", "(root);go 1 at 12000"]);
}

/// In microseconds, of each sample.
fn cpu_times(trace: &Trace) -> Vec<Option<f64>> {
    let event = &trace.runs()[0].sampled[0];
    event.samples.iter().map(|sample| event.cpu_time_of(sample).map(|time| time / 1e3)).collect()
}

#[test]
fn only_the_cpu_clock_tells_cpu_time() {
    let of = |unit: &str, deltas: &str| {
        let profile = format!(
            "{{'meta':{{'preprocessedProfileVersion':55,'startTime':7,'interval':1,'sampleUnits':{{'threadCPUDelta':'{unit}'}}}},
              'threads':[{{'samples':{{'stack':[null,null,null,null,null],'time':[1,2,3,4,4],'threadCPUDelta':[{deltas}]}}}}]}}"
        );
        cpu_times(&open(profile.replace('\'', "\"")))
    };
    assert_eq!(of("µs", "null,900,0,300,100"), [0.0, 900.0, 0.0, 200.0, 200.0].map(Some));
    assert_eq!(of("ns", "0,5000,0,0,0"), [0.0, 5.0, 0.0, 0.0, 0.0].map(Some));
    assert_eq!([of("variable CPU cycles", "1,2,3,4,5"), of("µs", ""), of("µs", "null,null")], [[None; 5]; 3]);
}

#[test]
#[ignore = "needs the corpus"]
fn samplys_cpu_time_is_the_sum_of_its_deltas() {
    let text = corpus_file("public/other-profiles/samply-ls.processed.json");
    let profile: Value = serde_json::from_slice(&text).unwrap();
    let threads = profile["threads"].as_array().unwrap().iter();
    let deltas = threads.flat_map(|thread| thread["samples"]["threadCPUDelta"].as_array().unwrap());
    let expected: f64 = deltas.filter_map(Value::as_f64).sum();
    assert_eq!(cpu_times(&open(text)).into_iter().flatten().sum::<f64>().round(), expected);
}

#[test]
#[ignore = "needs the corpus"]
fn the_public_profiles_keep_every_sample() {
    for name in [
        "samply-ls.processed.json",
        "firefox-v24.processed.json",
        "firefox-argument-values.json",
        "firefox-raw.gecko.json",
    ] {
        let text = corpus_file(&format!("public/other-profiles/{name}"));
        let profile: Value = serde_json::from_slice(&text).unwrap();
        let processes = profile["processes"].as_array().into_iter().flatten().chain([&profile]);
        let tables =
            processes.flat_map(|process| process["threads"].as_array().unwrap()).map(|thread| &thread["samples"]);
        let expected: usize =
            tables.map(|table| table.get("data").unwrap_or(&table["stack"]).as_array().unwrap().len()).sum();
        assert_eq!(samples(&open(text)).len(), expected, "{name}");
    }
}
