//! Writes SQL's tables as `FOLDER/TABLE/KEY.parquet`, with a file for each run.
//!
//! A run's key comes from its content. So any number of commands can write different recordings to one folder at once,
//! and one that is run again replaces its own files. A column's type never depends on the data, since readers take a
//! folder as one table.

use std::fs;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use parquet::basic::{Compression, LogicalType, Repetition, Type as PhysicalType};
use parquet::data_type::{ByteArray, ByteArrayType, DoubleType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;
use tracedrop_base::table::{Cell, Value};
use tracedrop_engine::Engine;
use tracedrop_export::tables::{ColumnType, ExportedTable};
use tracedrop_model::Pace;
use tracedrop_trace::Trace;

use super::staged::Staged;

const ROWS_PER_GROUP: usize = 1 << 18;
/// SQL gives these no type because they hold whole numbers as well as fractions. Its other untyped columns become text.
const UNTYPED_NUMBERS: [&str; 5] = ["weight", "self_weight", "total_weight", "flits", "runq_avg"];
/// These are numbers in most files and words in some, so each is written a second time as text.
const MAY_BE_WORDS: [&str; 2] = ["pid", "tid"];

pub async fn write(trace: &Rc<Trace>, folder: &Path, pace: &Pace) -> Result<()> {
    let mut keys = Vec::new();
    for run in trace.runs() {
        let key = run.key.read(pace).await.with_context(|| format!("{} can no longer be read", run.name))?;
        keys.push((Some(run.id), key));
    }
    // Some rows belong to no run, such as a file that was skipped or a sum over all runs.
    let of_all = keys.iter().map(|&(_, key)| key).reduce(|sum, key| sum + key).map(|key| (None, key));
    for (number, (run, key)) in keys.iter().copied().chain(of_all).enumerate() {
        pace.set_done(number as u64, keys.len() as u64);
        let (name, condition, key) = match run {
            Some(run) => (format!("{key}.parquet"), format!("run_id = {}", run.0), key.to_string().into()),
            None => (format!("{key}-shared.parquet"), "run_id IS NULL".into(), Cell::Null),
        };
        for table in ExportedTable::all(Engine::sql_tables()) {
            let (path, mut file) = (folder.join(&table.name).join(&name), None);
            let mut add = |row: &[Cell]| match &mut file {
                Some(file) => TableFile::add(file, row),
                None => file.insert(TableFile::new(&table, &path, &key)?).add(row),
            };
            table.read(trace, &condition, pace, |row| add(row).map_err(io::Error::other)).await?;
            match file {
                Some(file) => file.finish()?,
                // An earlier export of this run may have had rows here, as with other symbols or settings.
                None if path.exists() => fs::remove_file(&path)?,
                None => {}
            }
        }
    }
    Ok(())
}

/// The cells of a row group that are not NULL.
enum Values {
    Integers(Vec<i64>),
    Reals(Vec<f64>),
    Texts(Vec<ByteArray>),
}

struct Column {
    name: String,
    /// The place of its cells in a row. `None` is the run's key.
    place: Option<usize>,
    values: Values,
    /// Parquet's definition levels: 0 for each NULL, and 1 for each value.
    levels: Vec<i16>,
}

impl Column {
    fn new(name: &str, kind: ColumnType, place: Option<usize>) -> Self {
        let values = match kind {
            ColumnType::Integer => Values::Integers(Vec::new()),
            ColumnType::Real => Values::Reals(Vec::new()),
            ColumnType::Any if UNTYPED_NUMBERS.contains(&name) => Values::Reals(Vec::new()),
            ColumnType::Text | ColumnType::Json | ColumnType::Any => Values::Texts(Vec::new()),
        };
        Self { name: name.to_owned(), place, values, levels: Vec::new() }
    }

    /// JSON is marked as a plain string, which every reader knows and can parse.
    fn field(&self) -> Result<Arc<Type>> {
        let (physical, logical) = match self.values {
            Values::Integers(_) => (PhysicalType::INT64, None),
            Values::Reals(_) => (PhysicalType::DOUBLE, None),
            Values::Texts(_) => (PhysicalType::BYTE_ARRAY, Some(LogicalType::String)),
        };
        let field = Type::primitive_type_builder(&self.name, physical).with_logical_type(logical);
        Ok(field.with_repetition(Repetition::OPTIONAL).build()?.into())
    }

    fn push(&mut self, cell: &Cell) -> Result<()> {
        let kept = match &mut self.values {
            _ if *cell == Cell::Null => None,
            Values::Integers(values) => cell.integer().map(|value| values.push(value)),
            Values::Reals(values) => cell.real().map(|value| values.push(value)),
            Values::Texts(values) => {
                values.push(ByteArray::from(&*cell.text()));
                Some(())
            }
        };
        if kept.is_none() && *cell != Cell::Null && !MAY_BE_WORDS.contains(&&*self.name) {
            bail!("the column {} is for numbers, and holds {:?}", self.name, cell.text());
        }
        self.levels.push(kept.is_some().into());
        Ok(())
    }
}

struct TableFile {
    writer: SerializedFileWriter<Staged>,
    columns: Vec<Column>,
    key: Value,
}

impl TableFile {
    fn new(table: &ExportedTable, path: &Path, key: &Value) -> Result<Self> {
        let mut columns = Vec::new();
        for (place, (name, kind)) in table.columns.iter().enumerate() {
            columns.push(Column::new(name, *kind, Some(place)));
            if MAY_BE_WORDS.contains(&&**name) {
                columns.push(Column::new(&format!("{name}_text"), ColumnType::Text, Some(place)));
            }
        }
        columns.push(Column::new("run_key", ColumnType::Text, None));
        let fields = columns.iter().map(Column::field).collect::<Result<_>>()?;
        let schema = Type::group_type_builder(&table.name).with_fields(fields).build()?;
        let properties = WriterProperties::builder().set_compression(Compression::ZSTD(Default::default())).build();
        fs::create_dir_all(path.with_file_name(""))?;
        let writer = SerializedFileWriter::new(Staged::for_path(Some(path))?, schema.into(), properties.into())?;
        Ok(Self { writer, columns, key: key.clone() })
    }

    fn add(&mut self, row: &[Cell]) -> Result<()> {
        if self.columns[0].levels.len() >= ROWS_PER_GROUP {
            self.write_group()?;
        }
        self.columns.iter_mut().try_for_each(|column| column.push(column.place.map_or(&self.key, |place| &row[place])))
    }

    fn write_group(&mut self) -> Result<()> {
        let mut group = self.writer.next_row_group()?;
        for Column { values, levels, .. } in &mut self.columns {
            let mut writer = group.next_column()?.expect("the schema was made from these columns");
            let levels = std::mem::take(levels);
            let levels = Some(&levels[..]);
            match values {
                Values::Integers(values) => {
                    writer.typed::<Int64Type>().write_batch(&std::mem::take(values), levels, None)
                }
                Values::Reals(values) => {
                    writer.typed::<DoubleType>().write_batch(&std::mem::take(values), levels, None)
                }
                Values::Texts(values) => {
                    writer.typed::<ByteArrayType>().write_batch(&std::mem::take(values), levels, None)
                }
            }?;
            writer.close()?;
        }
        Ok(group.close().map(drop)?)
    }

    fn finish(mut self) -> Result<()> {
        self.write_group()?;
        Ok(self.writer.into_inner()?.finish(&mut io::sink())?)
    }
}
