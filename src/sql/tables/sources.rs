//! What is open: runs, files, and what was wrong with them.

use tracedrop_analysis::tables::Kind::{Integer, Text};
use tracedrop_analysis::tables::Order::{Ascending, Id};
use tracedrop_analysis::tables::{Definition, Part, define, each_run, of_each_run};
use tracedrop_base::table::{ColumnInfo, Table, Unit};
use tracedrop_base::{Problem, SourceId};
use tracedrop_model::Source;
use tracedrop_trace::Trace;

use crate::arg::json_value;

pub fn tables() -> Vec<Definition> {
    vec![run(), metadata(), source(), import_problem()]
}

fn run() -> Definition {
    define("run", "Recordings, each of one system", |trace, _| Ok(each_run(trace, |run| (!run.is_from_query).into())))
        .column("id", Integer, "The run's id", |run, _| run.id.0.into())
        .column("name", Text, "Its title, with its folders if another run has the same name", |run, _| {
            run.name.as_str().into()
        })
        .column("host", Text, "The machine that it was recorded on", |run, _| run.host.as_deref().into())
        .column("start_ts", Integer, "Its first event, in ns on the file's clock", |run, _| {
            run.range.map(|all| all.start).into()
        })
        .column("rank", Integer, "Its number among the processes of a distributed job", |run, _| run.rank.into())
        .column("key", Text, "The same whenever and wherever this recording is opened", |run, _| {
            run.key.known().map(|key| key.to_string()).into()
        })
        // A large database is read whole only when its key is asked for.
        .prepared_by(|trace, pace| {
            Box::pin(async {
                for run in trace.runs() {
                    run.key.read(pace).await;
                }
            })
        })
        .finish()
}

fn metadata() -> Definition {
    fn columns() -> Vec<ColumnInfo> {
        vec![
            ColumnInfo::new("name", Unit::Plain, "The key in the file"),
            ColumnInfo::new("value", Unit::Plain, "Its value; an object or array is JSON text"),
        ]
    }
    of_each_run("metadata", "What a file holds beside its events", columns(), async |_, run, _| {
        let entries = run.metadata.iter();
        let rows = entries.map(|(key, value)| vec![key.clone().into(), json_value(run.args.read(*value).value())]);
        Ok(Table { columns: columns(), rows: rows.collect() })
    })
}

fn each_source(trace: &Trace, rows: fn(&Source) -> usize) -> Vec<Part<(SourceId, Source)>> {
    trace
        .sources()
        .map(|(id, source)| Part { run: source.run, rows: rows(source), data: (id, source.clone()) })
        .collect()
}

fn source() -> Definition {
    define("source", "The files that were opened, used or not", |trace, _| Ok(each_source(trace, |_| 1)))
        .ordered("id", Id, "The source's id", |(id, _), _| id.0.into())
        .column("name", Text, "Its path as it was opened", |(_, source), _| source.name.as_str().into())
        .column("format", Text, "Its format, if it was recognised", |(_, source), _| source.format.into())
        .column("bytes", Integer, "Its size as stored", |(_, source), _| source.bytes.into())
        .column("sql_schema", Text, "The name under which its tables can be read", |(_, source), _| {
            source.database.as_ref().map(|database| database.schema.as_str()).into()
        })
        .column("role", Text, "events, tables, companion, other_encoding, skipped or unreadable", |(_, source), _| {
            source.role.name().into()
        })
        .column("reason", Text, "Why it was skipped or is unreadable", |(_, source), _| source.role.refusal().into())
        .finish()
}

fn import_problem() -> Definition {
    fn problem((_, source): &(SourceId, Source), row: usize) -> &Problem {
        &source.problems.list()[row]
    }
    let description = "Damage and repairs, by file and kind";
    define("import_problem", description, |trace, _| Ok(each_source(trace, |source| source.problems.list().len())))
        .ordered("source_id", Ascending, "The file: source.id", |(id, _), _| id.0.into())
        .column("kind", Text, "The kind of problem", |part, row| problem(part, row).kind.as_str().into())
        .column("count", Integer, "How often it occurred", |part, row| problem(part, row).count.into())
        .column("first_offset", Integer, "The byte of the decompressed file where it first did", |part, row| {
            problem(part, row).first_offset.into()
        })
        .column("message", Text, "What was wrong, and what was done", |part, row| {
            problem(part, row).message.as_str().into()
        })
        .finish()
}
