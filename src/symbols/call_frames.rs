//! A binary's call frame information (DWARF 5, section 6.4): for each address, where the caller's registers are.

use addr2line::gimli::{
    self, BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EndianSlice, EvaluationResult, LittleEndian,
    RegisterRule, UnwindContext, UnwindExpression, UnwindSection, Vendor,
};
use tracedrop_base::SourceId;

use crate::dwarf::Section;
use crate::elf::{Architecture, Elf};

/// By their DWARF numbers. AArch64 has the most.
pub type Registers = [u64; 33];

const MOST_OPERATIONS: u32 = 100;

/// How to work out a value from the registers and the stack. The CFA is the stack pointer from before the call.
pub enum Recipe {
    Register(u16, i64),
    AtCfa(i64),
    FromCfa(i64),
    Expression(Box<[u8]>),
    AtExpression(Box<[u8]>),
}

/// How to get from one address to its caller.
pub struct Step {
    pub cfa: Recipe,
    /// `None` in a thread's first function.
    pub return_address: Option<Recipe>,
    pub saved: Box<[(u16, Recipe)]>,
    /// The "caller" was interrupted by a signal, so it is at an instruction of its own and not after a call.
    pub is_signal: bool,
}

#[derive(Default)]
pub struct CallFrames {
    eh_frame: Vec<u8>,
    debug_frame: Vec<u8>,
    bases: BaseAddresses,
    is_aarch64: bool,
    /// In the order of their addresses.
    entries: Vec<Entry>,
}

/// The description of one function.
struct Entry {
    start: u64,
    offset: usize,
    is_debug_frame: bool,
}

impl CallFrames {
    /// `files` are one binary and its debug files.
    pub fn read(files: &[(SourceId, Elf)]) -> Option<Self> {
        let (_, first) = files.first()?;
        let section = |name| files.iter().find_map(|(_, elf)| elf.section(name).filter(|data| !data.is_empty()));
        let start = |name| first.section_addresses(name).map_or(0, |addresses| addresses.start);
        let mut this = Self {
            eh_frame: section(".eh_frame").unwrap_or_default().into(),
            debug_frame: section(".debug_frame").unwrap_or_default().into(),
            bases: BaseAddresses::default()
                .set_eh_frame(start(".eh_frame"))
                .set_text(start(".text"))
                .set_got(start(".got")),
            is_aarch64: first.architecture()? == Architecture::AArch64,
            entries: Vec::new(),
        };
        let (eh_frame, debug_frame) = this.sections();
        let mut entries = this.entries_of(&debug_frame, true);
        entries.extend(this.entries_of(&eh_frame, false));
        entries.sort_by_key(|entry| entry.start);
        this.entries = entries;
        Some(this)
    }

    fn sections(&self) -> (EhFrame<Section<'_>>, DebugFrame<Section<'_>>) {
        let mut eh_frame = EhFrame::new(&self.eh_frame, LittleEndian);
        let mut debug_frame = DebugFrame::new(&self.debug_frame, LittleEndian);
        let vendor = if self.is_aarch64 { Vendor::AArch64 } else { Vendor::Default };
        // gimli would take the size of an address from the machine that it runs on.
        eh_frame.set_address_size(8);
        debug_frame.set_address_size(8);
        eh_frame.set_vendor(vendor);
        debug_frame.set_vendor(vendor);
        (eh_frame, debug_frame)
    }

    fn entries_of<'a, S: UnwindSection<Section<'a>>>(&self, section: &S, is_debug_frame: bool) -> Vec<Entry> {
        let mut all = section.entries(&self.bases);
        let entries = std::iter::from_fn(|| all.next().ok()?).filter_map(|entry| match entry {
            CieOrFde::Cie(_) => None,
            CieOrFde::Fde(function) => function.parse(S::cie_from_offset).ok().filter(|function| function.len() > 0),
        });
        entries
            .map(|function| Entry { start: function.initial_address(), offset: function.offset(), is_debug_frame })
            .collect()
    }

    /// `None` where the binary does not say.
    pub fn step(&self, address: u64) -> Option<Step> {
        let entry = self.entries[..self.entries.partition_point(|entry| entry.start <= address)].last()?;
        match self.sections() {
            (_, debug_frame) if entry.is_debug_frame => self.step_in(&debug_frame, entry, address),
            (eh_frame, _) => self.step_in(&eh_frame, entry, address),
        }
    }

    fn step_in<'a, S: UnwindSection<Section<'a>>>(&self, section: &S, entry: &Entry, address: u64) -> Option<Step> {
        let function = section.fde_from_offset(&self.bases, entry.offset.into(), S::cie_from_offset).ok()?;
        let mut context = UnwindContext::new();
        let row = function.unwind_info_for_address(section, &self.bases, &mut context, address).ok()?;
        let bytes = |expression: &UnwindExpression<usize>| Some(Box::from(expression.get(section).ok()?.0.slice()));
        let recipe = |register: gimli::Register, rule: &RegisterRule<usize>| match rule {
            RegisterRule::SameValue => Some(Recipe::Register(register.0, 0)),
            RegisterRule::Register(other) => Some(Recipe::Register(other.0, 0)),
            RegisterRule::Offset(offset) => Some(Recipe::AtCfa(*offset)),
            RegisterRule::ValOffset(offset) => Some(Recipe::FromCfa(*offset)),
            RegisterRule::Expression(expression) => bytes(expression).map(Recipe::AtExpression),
            RegisterRule::ValExpression(expression) => bytes(expression).map(Recipe::Expression),
            _ => None,
        };
        let link = function.cie().return_address_register();
        let saved = row.registers().filter_map(|(register, rule)| Some((register.0, recipe(*register, rule)?)));
        Some(Step {
            cfa: match row.cfa() {
                CfaRule::RegisterAndOffset { register, offset } => Recipe::Register(register.0, *offset),
                CfaRule::Expression(expression) => Recipe::Expression(bytes(expression)?),
            },
            return_address: match row.register(link) {
                Some(RegisterRule::Undefined) => None,
                Some(rule) => Some(recipe(link, &rule)?),
                // An AArch64 function that calls nothing leaves its return address in the link register.
                None => self.is_aarch64.then_some(Recipe::Register(link.0, 0)),
            },
            saved: saved.collect(),
            is_signal: function.is_signal_trampoline(),
        })
    }
}

impl Recipe {
    /// `read` gives a word of the stack, if it was copied.
    #[inline]
    pub fn value(&self, registers: &Registers, cfa: Option<u64>, read: &impl Fn(u64) -> Option<u64>) -> Option<u64> {
        match self {
            Self::Register(number, offset) => registers.get(usize::from(*number))?.checked_add_signed(*offset),
            Self::AtCfa(offset) => read(cfa?.checked_add_signed(*offset)?),
            Self::FromCfa(offset) => cfa?.checked_add_signed(*offset),
            Self::Expression(code) => evaluate(code, registers, cfa, read),
            Self::AtExpression(code) => read(evaluate(code, registers, cfa, read)?),
        }
    }
}

/// Signal frames, stubs and functions that realign their stack are described by DWARF expressions.
#[inline(never)]
fn evaluate(code: &[u8], registers: &Registers, cfa: Option<u64>, read: &dyn Fn(u64) -> Option<u64>) -> Option<u64> {
    let encoding = gimli::Encoding { address_size: 8, format: gimli::Format::Dwarf32, version: 4 };
    let mut evaluation = gimli::Expression(EndianSlice::new(code, LittleEndian)).evaluation(encoding);
    evaluation.set_max_iterations(MOST_OPERATIONS);
    cfa.into_iter().for_each(|cfa| evaluation.set_initial_value(cfa));
    let mut state = evaluation.evaluate();
    loop {
        state = match state.ok()? {
            EvaluationResult::Complete => return evaluation.value_result()?.to_u64(u64::MAX).ok(),
            EvaluationResult::RequiresRegister { register, .. } => {
                evaluation.resume_with_register(gimli::Value::Generic(*registers.get(usize::from(register.0))?))
            }
            EvaluationResult::RequiresMemory { address, size: 8, .. } => {
                evaluation.resume_with_memory(gimli::Value::Generic(read(address)?))
            }
            _ => return None,
        };
    }
}
