//! From a recorded address to the address that a binary's own symbols use.
//!
//! perf.data gives offsets in the file. `perf script` prints those or addresses in memory, depending on its version and
//! options, so there the names that it printed decide, and also show whether the binary is the right build.

use rustc_hash::FxHashMap;
use tracedrop_model::{Location, Module, ModuleKind};

use crate::disassembly::{aarch64, x86_64};
use crate::elf::{Architecture, Elf};
use crate::symbol_table::{Symbol, SymbolTable};

const PAGE: u64 = 4096;

/// What a recorded address is.
#[derive(Clone, Copy, PartialEq)]
enum Reading {
    /// In the binary's file.
    Offset,
    /// In memory; adding this gives the binary's own.
    Moved(u64),
}

/// `places` has each location with the name recorded for it, if any. The error is why the binary cannot be the one.
pub fn place(
    module: &Module,
    elf: &Elf,
    table: &SymbolTable,
    places: &[(Location, Option<&str>)],
) -> Result<Vec<Option<u64>>, String> {
    let layout = elf.layout(module.code_offset);
    let first_guess = match (module.kind, &module.loaded_at) {
        _ if module.has_relative_addresses => Some(Reading::Moved(elf.base_address())),
        (ModuleKind::Kernel, Some(at)) => {
            let mut slides = table.kernel_starts.iter().map(|start| start.wrapping_sub(at.start));
            slides.find(|slide| slide % PAGE == 0).map(Reading::Moved)
        }
        (ModuleKind::Kernel, None) => None,
        _ => Some(Reading::Offset),
    };
    let mut readings: Vec<_> = first_guess.into_iter().chain([Reading::Moved(0)]).collect();
    let read = |reading, address: u64| match reading {
        Reading::Offset => layout.address(address),
        Reading::Moved(bias) => Some(address.wrapping_add(bias)).filter(|&address| elf.is_code(address)),
    };
    let mut placed = vec![None; places.len()];
    let mut by_function = FxHashMap::default();
    for (placed, (location, name)) in placed.iter_mut().zip(places) {
        let (Some(address), Some(name)) = (location.address, name) else { continue };
        let start = location.symbol_offset.map(|offset| address.wrapping_sub(offset.into()));
        let reading = *by_function.entry(start.unwrap_or(address)).or_insert_with(|| {
            let fits = |&reading: &Reading| {
                let own = read(reading, start.unwrap_or(address));
                own.and_then(|own| table.at(own)).is_some_and(|symbol| match start {
                    Some(_) => Some(symbol.addresses.start) == own,
                    None => resembles(symbol, name),
                })
            };
            let reading =
                readings.iter().copied().find(fits).or_else(|| load_bias(table, start?, name).map(Reading::Moved))?;
            // What held for a named function is the best guess for the rest.
            readings.retain(|&known| known != reading);
            readings.insert(0, reading);
            Some(reading)
        });
        *placed = reading.and_then(|reading| read(reading, address));
    }
    let misplaced = by_function.values().filter(|reading| reading.is_none()).count();
    // A stripped binary lacks most names, and that says nothing about its build.
    let can_tell = module.build_id.is_empty() && elf.has_section(".symtab");
    if can_tell && misplaced * 4 > by_function.len() {
        let total = by_function.len();
        return Err(format!("it is another build: {misplaced} of the {total} recorded functions lie elsewhere in it"));
    }
    // The addresses of perf.data, which has mappings, and relative ones need no guessing.
    let guesses = if module.code_offset.is_some() || module.has_relative_addresses { 1 } else { readings.len() };
    for (placed, (location, name)) in placed.iter_mut().zip(places) {
        if let Some(address) = location.address.filter(|_| name.is_none() || !can_tell) {
            *placed = placed.or_else(|| readings.iter().take(guesses).find_map(|&reading| read(reading, address)));
        }
    }
    let sampled =
        || placed.iter().zip(places).filter(|(_, (location, _))| !location.is_return && location.address.is_some());
    if module.build_id.is_empty() && sampled().filter(|(placed, _)| placed.is_none()).count() * 2 > sampled().count() {
        return Err("it is another build: most recorded addresses lie outside its code".into());
    }
    // Other producers adjust their addresses, or do not say which are return addresses.
    if module.build_id.is_empty() && module.code_offset.is_some() && module.inode.is_some() {
        check_instructions(elf, table, sampled().filter_map(|(placed, _)| *placed).collect())?;
        let callers = placed.iter().zip(places).filter(|(_, (location, _))| location.is_return);
        check_calls(elf, callers.filter_map(|(placed, _)| *placed).collect())?;
    }
    Ok(placed)
}

/// A sample is always at the start of an instruction. On x86-64 their lengths vary, so in another build most are not.
fn check_instructions(elf: &Elf, table: &SymbolTable, mut sampled: Vec<u64>) -> Result<(), String> {
    const MOST_FUNCTIONS: usize = 500;
    const LONGEST_FUNCTION: u64 = 64 << 10;
    if elf.architecture() != Some(Architecture::X86_64) || !elf.has_code() {
        return Ok(());
    }
    sampled.sort_unstable();
    let function_at = |address| table.at(address).map(|symbol| &symbol.addresses);
    let (mut checked, mut misplaced) = (0, 0);
    let functions: Vec<_> = sampled.chunk_by(|&one, &other| function_at(one) == function_at(other)).collect();
    for addresses in functions.iter().step_by(functions.len() / MOST_FUNCTIONS + 1) {
        let function = function_at(addresses[0]).filter(|function| function.end - function.start <= LONGEST_FUNCTION);
        let Some(starts) = function.and_then(|function| Some(x86_64::starts(elf.code(function)?, function.start)))
        else {
            continue;
        };
        checked += addresses.len();
        misplaced += addresses.iter().filter(|address| starts.binary_search(address).is_err()).count();
    }
    // Hand-written code may have data among its instructions, which misleads the decoder for a few.
    if misplaced > 1 && misplaced * 10 > checked {
        return Err(format!(
            "it is another build: {misplaced} of {checked} sampled addresses lie within its instructions"
        ));
    }
    Ok(())
}

/// A caller's address is that after a call. In another build, most are not.
fn check_calls(elf: &Elf, returns: Vec<u64>) -> Result<(), String> {
    const MOST_CHECKED: usize = 500;
    const FEWEST_MISPLACED: usize = 3;
    /// On x86-64, without prefixes.
    const LONGEST_CALL: u64 = 7;
    let Some(architecture) = elf.architecture().filter(|_| elf.has_code()) else { return Ok(()) };
    let code = |start: u64, length| elf.code(&(start..start.saturating_add(length))).unwrap_or_default();
    // A caller from the processor's record of branches lies one byte into its call.
    let follows_call = |address: u64| match architecture {
        Architecture::X86_64 => {
            x86_64::ends_with_call(code(address.saturating_sub(LONGEST_CALL), LONGEST_CALL))
                || x86_64::call_length(code(address.saturating_sub(1), 2 * LONGEST_CALL)).is_some()
        }
        Architecture::AArch64 => aarch64::is_call(code(address.saturating_sub(1) / 4 * 4, 4)),
    };
    let checked = returns.iter().step_by(returns.len() / MOST_CHECKED + 1);
    let (total, misplaced) = (checked.len(), checked.filter(|&&address| !follows_call(address)).count());
    // Code without frame pointers leaves a few other addresses in a stack, and so do signals.
    if misplaced >= FEWEST_MISPLACED && misplaced * 2 > total {
        return Err(format!("it is another build: {misplaced} of {total} recorded callers have no call in it"));
    }
    Ok(())
}

/// A module is loaded at a whole number of pages, so a function keeps its place within a page.
fn load_bias(table: &SymbolTable, start: u64, name: &str) -> Option<u64> {
    let mut symbols = table.symbols.iter().filter(|symbol| symbol.addresses.start % PAGE == start % PAGE);
    let symbol = symbols.find(|symbol| resembles(symbol, name) && symbol.name() == name)?;
    Some(symbol.addresses.start.wrapping_sub(start))
}

/// Demanglers differ, but the function's own identifier is in its mangled name whatever the scheme.
fn resembles(symbol: &Symbol, name: &str) -> bool {
    let plain = name.split(['<', '(']).next().unwrap_or_default();
    let word = plain.rsplit(|letter: char| !letter.is_alphanumeric() && letter != '_').find(|word| !word.is_empty());
    plain.contains("operator") || word.is_none_or(|word| symbol.mangled_names().any(|name| name.contains(word)))
}
