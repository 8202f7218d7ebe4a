//! The views of the Hotspots page. They take any source of a call tree.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use tracedrop_base::table::{Cell, Unit, Value};

use crate::call_tree::{Frame, Tree, TreeSource};
use crate::{call, decode, encode, table_request};

pub const PAGE: &str = "Hotspots";

#[derive(Serialize, Deserialize)]
pub struct GetHotspots(pub TreeSource);
call!(GetHotspots => Hotspots);

/// The Summary view.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hotspots {
    /// Of the weights.
    pub unit: Unit,
    pub weight_name: String,
    pub weight: f64,
    pub elapsed: Option<i64>,
    pub cpu_time: Option<f64>,
    pub samples: Option<u64>,
    pub threads: u32,
    /// By self weight, the heaviest first.
    pub top: Vec<Hotspot>,
    /// The self weight of the other functions, and their number.
    pub others: (f64, u32),
    /// Why the names in `top` may be wrong.
    pub doubt: Option<String>,
    pub usage: Option<CpuUsage>,
    /// The heaviest first.
    pub unnamed: Vec<UnnamedModule>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hotspot {
    pub function: Frame,
    pub module: Option<String>,
    pub own: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CpuUsage {
    /// Nanoseconds of elapsed time, by the number of busy CPUs.
    pub histogram: Vec<f64>,
    pub target: u32,
    /// From switch records, and not estimated from samples.
    pub is_measured: bool,
    /// It has only the share of the elapsed time that belongs to the chosen threads or module.
    pub is_share: bool,
    /// One thread did the work, and so the usual target is one CPU.
    pub is_single_threaded: bool,
}

/// A module with code that has no symbols, or whose binary was refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UnnamedModule {
    pub name: String,
    /// Of the code with no name.
    pub heat: Heat,
    pub advice: String,
    pub is_refused: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grouping {
    Function,
    Thread,
    Module,
    File,
}

impl Grouping {
    /// In a profile that has labels, they take the place of threads.
    pub fn title(self, has_labels: bool) -> &'static str {
        match self {
            Self::Function => "Function / Call stack",
            Self::Thread if has_labels => "Label / Function / Call stack",
            Self::Thread => "Thread / Function / Call stack",
            Self::Module => "Module / Function / Call stack",
            Self::File => "Source file / Function / Call stack",
        }
    }
}

/// Self weights by group, then by function, then by caller.
#[derive(Clone, Serialize, Deserialize)]
pub struct BottomUp(pub TreeSource, pub Grouping);
table_request!(BottomUp);

/// Every function with its total and self weight.
#[derive(Clone, Serialize, Deserialize)]
pub struct Functions(pub TreeSource);
table_request!(Functions);

/// As [`Functions`], with the heaviest by self weight first and with their modules and files.
#[derive(Clone, Serialize, Deserialize)]
pub struct TopFunctions(pub TreeSource);
table_request!(TopFunctions);

/// A tree as rows. With a focus, the top rows are its callers or callees.
#[derive(Clone, Serialize, Deserialize)]
pub struct TreeRows(pub Tree);
table_request!(TreeRows);

impl TreeRows {
    /// The column with a row's total, as a share of the whole.
    pub const SHARE: usize = 1;
}

/// What a row of those tables stands for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub group: Option<Group>,
    /// From the topmost row of a function down to this row.
    pub frames: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Group {
    Thread(Frame),
    Module(Option<String>),
    File(Option<String>),
}

impl fmt::Display for Group {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Thread(title) => title.fmt(formatter),
            Self::Module(name) => formatter.write_str(name.as_deref().unwrap_or("[no module]")),
            Self::File(path) => formatter.write_str(path.as_deref().unwrap_or("[no source file]")),
        }
    }
}

impl Subject {
    /// A row's last cell, which is hidden.
    pub fn to_cell(&self) -> Value {
        Cell::Blob(encode(self).into())
    }

    pub fn of_row(cells: &[Value]) -> Option<Self> {
        let Cell::Blob(bytes) = cells.last()? else { return None };
        decode(bytes).ok()
    }

    pub fn function_of_row(cells: &[Value]) -> Option<Frame> {
        Self::of_row(cells)?.frames.pop()
    }
}

/// One of the stacks that make up the self weight of a [`BottomUp`] row.
#[derive(Serialize, Deserialize)]
pub struct GetStack {
    pub source: TreeSource,
    pub subject: Subject,
    /// 0 is the heaviest, and one past the end is the last.
    pub rank: u32,
}
call!(GetStack => Option<RankedStack>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankedStack {
    pub rank: u32,
    pub stacks: u32,
    pub unit: Unit,
    pub weight: f64,
    /// Of all the row's stacks.
    pub row_weight: f64,
    /// The leaf first.
    pub frames: Vec<StackFrame>,
    /// The outermost frames of a very deep stack, which are not listed.
    pub more_frames: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackFrame {
    pub function: Frame,
    pub module: Option<String>,
    pub file: Option<String>,
    /// Of the call, or in the leaf the hottest.
    pub line: Option<u32>,
}

/// A function's source and assembly, with their weights.
#[derive(Serialize, Deserialize)]
pub struct GetCode {
    pub source: TreeSource,
    pub function: Frame,
}
call!(GetCode => Code);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    pub unit: Unit,
    pub module: Option<String>,
    /// Of the function.
    pub heat: Heat,
    /// An error says why there is none, and what to drop.
    pub source: Result<SourceCode, String>,
    pub assembly: Result<Vec<Instruction>, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Heat {
    pub own: f64,
    /// With what is called from here. A sample counts once.
    pub total: f64,
}

impl AddAssign for Heat {
    fn add_assign(&mut self, other: Self) {
        *self = Self { own: self.own + other.own, total: self.total + other.total };
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceCode {
    pub path: String,
    /// Without the file, `lines` has only those with a weight.
    pub has_text: bool,
    /// What is wrong with the text, and what to drop.
    pub remark: Option<String>,
    /// The function's line, where `lines` also has the weights of other functions.
    pub start: Option<u32>,
    pub lines: Vec<SourceLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceLine {
    pub number: u32,
    pub text: String,
    pub heat: Heat,
    /// Its weight is that of other functions in the file.
    pub is_elsewhere: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Instruction {
    pub address: u64,
    pub text: String,
    /// The address of its page in a public reference.
    pub reference: String,
    /// Where a direct jump or call leads, and the function there if it is another.
    pub target: Option<u64>,
    pub target_name: Option<String>,
    pub block: u32,
    /// The lines of [`SourceCode::path`] that it came from, the innermost last.
    pub lines: Vec<u32>,
    /// The innermost line that it came from, in whichever file: `render.c:42`.
    pub place: Option<String>,
    pub heat: Heat,
}

/// The last part of a path, from any system.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(path)
}

/// Whether a function that the user chose earlier has anything to show now.
#[derive(Serialize, Deserialize)]
pub struct GetStanding(pub TreeSource, pub Frame);
call!(GetStanding => Standing);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    Present,
    /// None of its samples or slices pass the time selection and the filters.
    FilteredOut,
    /// The profile has no such function, as when a binary has given `[unknown]` its names.
    Gone,
}
