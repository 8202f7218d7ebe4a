use serde_json::Value;
use tracedrop_trace::Trace;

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

fn raw(meta: &str, thread: &str) -> Trace {
    let libs = "[{'name':'libw.so','start':8192,'end':12288,'offset':4096,'codeId':'0a1B'}]";
    open(
        format!("{{'meta':{{'startTime':0,'stackwalk':1,{meta}}},'libs':{libs},'threads':[{{'name':'T',{thread}}}]}}")
            .replace('\'', "\""),
    )
}

#[test]
fn raw_frames_are_addresses_native_functions_scripts_or_labels() {
    let trace = raw(
        "",
        "'stringTable':['0x2010','run(int) (in libx.so) + 12','a.js -> b.js:7:1','get x (c.js:3:9)[4]','Paint (layers)'],
         'frameTable':{'schema':{'location':0,'line':1},'data':[[0],[1],[2],[3,5],[4]]},
         'stackTable':{'schema':{'prefix':0,'frame':1},'data':[[null,0],[0,1],[1,2],[2,3],[3,4]]},
         'samples':{'schema':{'stack':0,'time':1},'data':[[4,1]]}",
    );
    assert_eq!(samples(&trace), ["[unknown];run(int);(root scope) b.js;get x;Paint (layers) 1 at 1000"]);
    let stacks = &trace.runs()[0].stacks;
    assert_eq!((stacks.locations[0].address, stacks.locations[0].is_return), (Some(0x1010), true));
    assert_eq!(stacks.modules[0].build_id, [0x0a, 0x1b]);
    let script = stacks.frames().text(stacks.frames().innermost(tracedrop_model::LocationIx(3)));
    assert_eq!((script.file, script.first_line, script.line), ("c.js", 3, 5));
}

#[test]
fn markers_pair_by_name_or_request_and_allocations_are_samples() {
    let trace = raw(
        "'markerSchema':[{'name':'Text','data':[{'key':'name','format':'unique-string'}]}]",
        "'stringTable':['a','b','load','detail'], 'markers':{'schema':{'name':0,'phase':1,'startTime':2,'endTime':3,'data':4},'data':[
            [0,2,1,null,{'type':'Text','name':3}], [1,2,2], [0,3,null,3], [1,3,null,4],
            [2,1,5,6,{'type':'Network','id':1,'status':'STATUS_START'}], [2,1,6,8,{'type':'Network','id':1,'status':'STATUS_STOP'}],
            [0,0,7,null,{'type':'Native allocation','size':64}]]}",
    );
    assert_eq!(outline(&trace)[..4], ["T:", "a 1000..3000", "b 2000..4000", "load 5000..8000"]);
    assert_eq!(arguments(&trace)[0], "{'type':'Text','name':'detail'}");
    assert_eq!(samples(&trace), [" 64 at 7000"]);
}

#[test]
fn a_source_map_gives_a_function_its_original_file_and_lines() {
    let profile = "{'meta':{'preprocessedProfileVersion':64}, 'threads':[{'samples':{'stack':[0],'time':[1]}}], 'shared':{
        'stringArray':['render','bundle.js','view.ts'], 'sources':{'filename':[1,2]}, 'sourceLocationTable':{'source':[1,1],'line':[10,14]},
        'funcTable':{'name':[0],'source':[0],'lineNumber':[1],'originalLocation':[0]},
        'frameTable':{'func':[0],'line':[1],'originalLocation':[1]}, 'stackTable':{'prefix':[null],'frame':[0]}}}";
    let trace = open(profile.replace('\'', "\""));
    let frames = trace.runs()[0].stacks.frames();
    let frame = frames.text(frames.innermost(tracedrop_model::LocationIx(0)));
    assert_eq!((frame.file, frame.first_line, frame.line), ("view.ts", 10, 14));
    assert_eq!(problems(&open(profile.replace("64", "999").replace('\'', "\""))), ["1 newer_version"]);
}

#[test]
fn json_slabs_open_as_the_json_that_they_stand_for() {
    let mut slabs = json_slabs::Builder::new();
    let (frames, offsets) = (slabs.add_slab(&[0i32, 1]), slabs.add_slab(&[0u8, 1]));
    let times = slabs.add_slab(&[1.5f64, 0.25]);
    let threads =
        slabs.add_json_slab(format!(r#"[{{"samples":{{"stack":[1,0],"timeDeltas":{times:#}}}}}]"#).into_bytes());
    let root = format!(
        "{{'meta':{{'preprocessedProfileVersion':70}},'threads':{threads:#},'shared':{{'stringArray':['a','b'],'funcTable':{{'name':[0,1]}},
           'frameTable':{{'func':[0,1]}},'stackTable':{{'frame':{frames:#},'prefixOffset':{offsets:#}}}}}}}"
    );
    let file = slabs.finish(root.replace('\'', "\"").as_bytes());
    assert_eq!(samples(&open(&file)), ["a;b 1 at 1500", "a 1 at 1750"]);
    assert!(open(&file[..file.len() - 9]).sources[0].role.refusal().unwrap().contains("cut off"));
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
    assert_eq!(of("ns", "7000,5000,0,0,0"), [0.0, 5.0, 0.0, 0.0, 0.0].map(Some));
    assert_eq!([of("variable CPU cycles", "1,2,3,4,5"), of("µs", ""), of("µs", "null,null")], [[None; 5]; 3]);
}

#[test]
#[ignore = "needs the corpus"]
fn samplys_cpu_time_is_the_sum_of_its_deltas_after_the_first() {
    let text = corpus_file("public/other-profiles/samply-ls.processed.json");
    let profile: Value = serde_json::from_slice(&text).unwrap();
    let threads = profile["threads"].as_array().unwrap().iter();
    let deltas = threads.flat_map(|thread| thread["samples"]["threadCPUDelta"].as_array().unwrap().iter().skip(1));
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
