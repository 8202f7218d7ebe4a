//! `tracedrop export`. The page's Export menu writes the same files with the same code, except for Parquet.

mod parquet;
mod staged;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum, ValueHint};
use serde_json::json;
use tracedrop_base::Selection;
use tracedrop_base::saved::{BLOCK_END, BLOCK_START, VERSION};
use tracedrop_engine::Engine;
use tracedrop_engine::native::NativeHost;
use tracedrop_model::Pace;
use tracedrop_protocol::call_tree::{Flame, GetFlame, Room, Tree, TreeShape, TreeSource};
use tracedrop_protocol::profile::Samples;
use tracedrop_protocol::session::Summary;
use tracedrop_protocol::share::{Item, Kind, ListSavable, Savable, Saving, WriteExport};
use tracedrop_render::Theme;
use tracedrop_render::flame::FlameLayout;

use self::staged::Staged;
use crate::files::STANDARD_STREAM;
use crate::inputs::{Inputs, Session, warn_of_problems};
use crate::page::{Page, PageOption};
use crate::progress::with_bar;
use crate::terminal::warn;

const SVG_WIDTH: u32 = 1200;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    inputs: Inputs,
    /// The file to write, a folder for Parquet, or - for standard output
    #[arg(short, long, value_name = "OUT", value_hint = ValueHint::AnyPath)]
    output: PathBuf,
    /// Needed only if OUT's ending does not tell
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// What the saved page holds beside the recordings and their functions' names
    #[arg(long, value_enum, value_delimiter = ',', value_name = "KINDS")]
    include: Vec<Included>,
    #[command(flatten)]
    page: PageOption,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// The saved page
    Html,
    /// The flame graph as a picture
    Svg,
    /// The flame graph as folded stacks
    Folded,
    /// Chrome JSON
    Json,
    /// Every SQL table that has rows, in one database
    Sqlite,
    /// The same tables as OUT/TABLE/KEY.parquet
    Parquet,
}

#[derive(Clone, Copy, ValueEnum)]
enum Included {
    /// Binaries and symbol files
    Binaries,
    /// Source files, and the source code that a trace embeds
    Sources,
    /// Command lines, environments, and a benchmark's prompts and replies
    Commands,
    /// Tables that no recording came from
    Others,
}

impl Included {
    fn covers(self, savable: &Savable) -> bool {
        match self {
            Self::Binaries => savable.kind == Kind::Binary,
            Self::Sources => savable.kind == Kind::SourceCode || savable.item == Item::EmbeddedSource,
            Self::Commands => savable.item == Item::CommandLines,
            Self::Others => savable.kind == Kind::OtherFile,
        }
    }
}

impl Format {
    fn of_path(path: &Path) -> Result<Self> {
        let ending = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        match &*ending {
            _ if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) => Ok(Self::Parquet),
            "htm" => Ok(Self::Html),
            "db" | "sqlite3" => Ok(Self::Sqlite),
            ending => Self::from_str(ending, false).ok().with_context(|| {
                format!(
                    "The name {} does not tell the format. Add --format html, svg, folded, json, sqlite or parquet.",
                    path.display()
                )
            }),
        }
    }
}

impl Export {
    pub fn run(self, standard_output: &mut impl Write) -> Result<ExitCode> {
        let format = self.format.map_or_else(|| Format::of_path(&self.output), Ok)?;
        let is_piped = self.output == Path::new(STANDARD_STREAM);
        ensure!(!(is_piped && format == Format::Parquet), "Parquet is written to a folder, not to standard output.");
        let page = (format == Format::Html).then(|| self.page.load()).transpose()?;
        let session = self.inputs.open()?;
        warn_of_problems(&session.summary);
        self.refuse_to_replace_an_input(&session)?;

        let trace = session.engine.trace();
        let paced = |report| Pace::new(Rc::new(NativeHost::default()), report);
        let cannot_write = || format!("Cannot write {}", self.output.display());
        if format == Format::Parquet {
            let write = async |report| parquet::write(&trace, &self.output, &paced(report)).await;
            with_bar("Exporting", write).with_context(cannot_write)?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut staged = Staged::for_path((!is_piped).then_some(&*self.output)).with_context(cannot_write)?;
        match (format, page) {
            (_, Some(page)) => self.write_page(&session, page.without_examples_and_manual(), &mut staged)?,
            (Format::Svg, _) => {
                let flame = flame_graph(&session)?.1;
                staged.write_all(
                    FlameLayout { flame: &flame, width: SVG_WIDTH.into() }.to_svg(&Theme::LIGHT).as_bytes(),
                )?;
            }
            (Format::Folded, _) => {
                copy(&session, WriteExport::Folded(flame_graph(&session)?.0.into(), Vec::new()), &mut staged)?
            }
            (Format::Json, _) => copy(&session, WriteExport::ChromeJson(Selection::default()), &mut staged)?,
            _ => {
                let database = rusqlite::Connection::open(staged.path())?;
                let fill = async |report| {
                    tracedrop_export::sqlite::fill(&database, Engine::sql_tables(), &trace, &paced(report)).await
                };
                with_bar("Exporting", fill).with_context(cannot_write)?;
            }
        }
        staged.finish(standard_output).with_context(cannot_write)?;
        Ok(ExitCode::SUCCESS)
    }

    /// An export holds less than the recording that it is made from.
    fn refuse_to_replace_an_input(&self, Session { summary, files, .. }: &Session) -> Result<()> {
        let Ok(output) = self.output.canonicalize() else { return Ok(()) };
        let mut inputs = summary.sources.iter().flat_map(|source| files.paths_of(&source.name));
        if inputs.any(|input| input.canonicalize().is_ok_and(|input| input == output)) {
            bail!("{} is one of the files that were opened, so it is not replaced.", self.output.display());
        }
        Ok(())
    }

    fn write_page(&self, session: &Session, Page { before, after }: Page, output: &mut impl Write) -> Result<()> {
        let listed = with_bar("Exporting", |report| session.engine.ask_reporting(ListSavable(None), report))?.items;
        let chosen = listed.iter().filter(|it| it.is_usual || self.include.iter().any(|kind| kind.covers(it)));
        let saving = Saving { items: chosen.map(|savable| savable.item).collect(), ..Saving::default() };
        let view = json!({ "version": VERSION, "settings": session.summary.settings });
        write!(output, "{before}{BLOCK_START}\n{}\n", view.to_string().replace('<', "\\u003c"))?;
        copy(session, WriteExport::PageFiles(saving), output)?;
        Ok(write!(output, "{BLOCK_END}\n{after}")?)
    }
}

fn copy(session: &Session, request: WriteExport, output: &mut impl Write) -> Result<()> {
    let written = with_bar("Exporting", |report| session.engine.export(request, report))?;
    Ok(io::copy(&mut written.reader(), output).map(drop)?)
}

/// The samples if there are any, and otherwise the slices.
fn flame_graph(Session { engine, summary, .. }: &Session) -> Result<(Tree, Flame)> {
    let tree = Tree { source: flame_source(summary), shape: TreeShape::default() };
    let request = GetFlame { tree: tree.clone(), zoom: Vec::new(), room: Room::across(SVG_WIDTH), search: None };
    let flame = with_bar("Merging stacks", |report| engine.ask_reporting(request, report))?;
    ensure!(
        flame.boxes[0].weights.total > 0.0,
        "There is no flame graph: the files have no samples, and no slices with a duration."
    );
    Ok((tree, flame))
}

fn flame_source(summary: &Summary) -> TreeSource {
    let mut profiles = summary.runs.iter().filter(|run| run.totals.samples > 0);
    let Some(first) = profiles.next() else { return TreeSource::Slices(Selection::default()) };
    if profiles.next().is_some() {
        warn(&format!("A flame graph shows one profile, and this is that of {}.", first.name));
    }
    TreeSource::Samples(Samples::of_run(first.id))
}
