//! Puts a module's functions in the order of their names and lengths, and drops the names.
//!
//! The copies of a generic function then lie side by side, which makes the download smaller.

use std::convert::Infallible;

use anyhow::Result;
use wasm_encoder::reencode::{Error, Reencode};
use wasm_encoder::{CodeSection, FunctionSection, Module};
use wasmparser::{
    CodeSectionReader, CustomSectionReader, FunctionSectionReader, KnownCustom, Name, Parser, Payload, TypeRef,
};

type Outcome<T = ()> = Result<T, Error<Infallible>>;

struct Renumbering {
    /// The module's own functions, counted from 0, in their new order.
    order: Vec<usize>,
    /// By old index, in which imported functions come first.
    new_indexes: Vec<u32>,
}

pub fn by_name(wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut imported, mut names, mut lengths) = (0, Vec::new(), Vec::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(imports) => {
                imported =
                    imports.into_imports().flatten().filter(|import| matches!(import.ty, TypeRef::Func(_))).count();
            }
            Payload::FunctionSection(functions) => names = vec![""; imported + functions.count() as usize],
            Payload::CodeSectionEntry(body) => lengths.push(body.range().len()),
            Payload::CustomSection(section) => {
                let KnownCustom::Name(parts) = section.as_known() else { continue };
                for part in parts {
                    let Name::Function(functions) = part? else { continue };
                    functions.into_iter().flatten().for_each(|function| names[function.index as usize] = function.name);
                }
            }
            _ => {}
        }
    }
    let mut order = Vec::from_iter(0..names.len() - imported);
    let without_hash =
        |own: usize| names[imported + own].rsplit_once("::h").map_or(names[imported + own], |(name, _)| name);
    order.sort_by_cached_key(|&own| (without_hash(own), lengths[own]));
    let mut new_indexes = Vec::from_iter(0..names.len() as u32);
    order.iter().enumerate().for_each(|(new, &old)| new_indexes[imported + old] = (imported + new) as u32);

    let mut module = Module::new();
    Renumbering { order, new_indexes }.parse_core_module(&mut module, Parser::new(0), wasm)?;
    Ok(module.finish())
}

impl Reencode for Renumbering {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Outcome<u32> {
        Ok(self.new_indexes[old as usize])
    }

    fn parse_function_section(&mut self, functions: &mut FunctionSection, section: FunctionSectionReader) -> Outcome {
        let types = section.into_iter().collect::<Result<Vec<_>, _>>()?;
        for &old in &self.order {
            functions.function(types[old]);
        }
        Ok(())
    }

    fn parse_code_section(&mut self, code: &mut CodeSection, section: CodeSectionReader) -> Outcome {
        let bodies = section.into_iter().collect::<Result<Vec<_>, _>>()?;
        self.order.clone().into_iter().try_for_each(|old| self.parse_function_body(code, bodies[old].clone()))
    }

    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader) -> Outcome {
        Ok(())
    }
}
