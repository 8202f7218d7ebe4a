//! From a recorded address to the address that a binary's own symbols use.
//!
//! perf.data gives offsets in the file. `perf script` prints those or addresses in memory, depending on its version and
//! options, so there the names that it printed decide, and also show whether the binary is the right build.

use rustc_hash::FxHashMap;
use tracedrop_model::{Location, Module, ModuleKind};

use crate::elf::Elf;
use crate::symbol_table::{Symbol, SymbolTable};

const PAGE: u64 = 4096;

/// `places` has each location with the name recorded for it, if any. The error is why the binary cannot be the one.
pub fn place(
    module: &Module,
    elf: &Elf,
    table: &SymbolTable,
    places: &[(Location, Option<&str>)],
) -> Result<Vec<Option<u64>>, String> {
    let mut biases: Vec<u64> = match (module.kind, &module.loaded_at) {
        (ModuleKind::Kernel, Some(at)) => {
            let slides = table.kernel_starts.iter().map(|start| start.wrapping_sub(at.start));
            slides.filter(|slide| slide % PAGE == 0).take(1).collect()
        }
        (ModuleKind::Kernel, None) => Vec::new(),
        _ => elf.offset_biases(module.code_offset).map(|(bias, _)| bias).collect(),
    };
    biases.push(0);
    let mut placed = vec![None; places.len()];
    let mut by_function = FxHashMap::default();
    for (placed, (location, name)) in placed.iter_mut().zip(places) {
        let (Some(address), Some(name)) = (location.address, name) else { continue };
        let start = location.symbol_offset.map(|offset| address.wrapping_sub(offset.into()));
        let bias = *by_function.entry(start.unwrap_or(address)).or_insert_with(|| {
            let fits = |bias: u64| match start {
                Some(start) => {
                    table.at(start.wrapping_add(bias)).is_some_and(|at| at.addresses.start == start.wrapping_add(bias))
                }
                None => table.at(address.wrapping_add(bias)).is_some_and(|symbol| resembles(symbol, name)),
            };
            let bias = biases.iter().copied().find(|&bias| fits(bias)).or_else(|| load_bias(table, start?, name))?;
            // What held for a named function is the best guess for the rest.
            biases.retain(|&known| known != bias);
            biases.insert(0, bias);
            Some(bias)
        });
        *placed = bias.map(|bias| address.wrapping_add(bias));
    }
    let misplaced = by_function.values().filter(|bias| bias.is_none()).count();
    // A stripped binary lacks most names, and that says nothing about its build.
    let can_tell = module.build_id.is_empty() && elf.has_section(".symtab");
    if can_tell && misplaced * 4 > by_function.len() {
        let total = by_function.len();
        return Err(format!("it is another build: {misplaced} of the {total} recorded functions lie elsewhere in it"));
    }
    for (placed, (location, name)) in placed.iter_mut().zip(places) {
        if let Some(address) = location.address.filter(|_| name.is_none() || !can_tell) {
            let mut guesses = biases.iter().map(|&bias| address.wrapping_add(bias));
            *placed = placed.or_else(|| guesses.find(|&address| elf.is_code(address)));
        }
    }
    let sampled =
        || placed.iter().zip(places).filter(|(_, (location, _))| !location.is_return && location.address.is_some());
    if module.build_id.is_empty() && sampled().filter(|(placed, _)| placed.is_none()).count() * 2 > sampled().count() {
        return Err("it is another build: most recorded addresses lie outside its code".into());
    }
    Ok(placed)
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
    plain.contains("operator") || word.is_none_or(|word| String::from_utf8_lossy(&symbol.mangled).contains(word))
}
