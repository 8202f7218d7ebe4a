//! C++ and Rust names as `perf report` shows them: without parameters and hashes.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

pub fn demangle(name: &str) -> Cow<'_, str> {
    if !name.starts_with("_Z") && !name.starts_with("_R") {
        return name.into();
    }
    // What follows `@` is a version, or `plt`.
    let (mangled, suffix) = name.split_at(name.find('@').unwrap_or(name.len()));
    rust(mangled).or_else(|| cpp(mangled)).map_or(name.into(), |plain| (plain + suffix).into())
}

fn rust(mangled: &str) -> Option<String> {
    // Rust's older scheme is also valid C++, and differs only by its closing hash.
    let last_part = if mangled.starts_with("_R") { 0 } else { mangled.rfind("17h")? };
    // A piece of a function, such as `.cold` or BOLT's `.warm`, counts as the function.
    let end = mangled[last_part..].find('.').map_or(mangled.len(), |dot| last_part + dot);
    Some(format!("{:#}", rustc_demangle::try_demangle(&mangled[..end]).ok()?))
}

fn cpp(mangled: &str) -> Option<String> {
    // A compiler's clones, such as `.cold` and `.isra.0`, are the same function to its author.
    let symbol = Symbol::new(mangled.split('.').next()?).ok()?;
    let plain = symbol.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()?;
    // An empty parameter pack leaves its comma behind.
    let plain = plain.trim_end_matches(" const").replace(", >", ">");
    Some(LITERAL_SUFFIXES.iter().fold(plain, |name, (cast, suffix)| with_suffix(&name, cast, suffix)))
}

const LITERAL_SUFFIXES: [(&str, &str); 3] = [("(unsigned int)", "u"), ("(unsigned long)", "ul"), ("(long)", "l")];

/// `(unsigned int)8` becomes `8u`.
fn with_suffix(name: &str, cast: &str, suffix: &str) -> String {
    let mut parts = name.split(cast);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |name, part| match part.split_at(part.bytes().take_while(u8::is_ascii_digit).count()) {
        ("", rest) => name + cast + rest,
        (digits, rest) => name + digits + suffix + rest,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_their_source() {
        for (mangled, plain) in [
            ("_Z5gammav", "gamma"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi.cold", "std::vector<int, std::allocator<int> >::push_back"),
            ("_ZNK4llvm11SmallVectorIiLj4EE4sizeEv", "llvm::SmallVector<int, 4u>::size"),
            ("_Znwm@plt", "operator new@plt"),
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"),
            ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
            // As perf 6.1 shows it, in a recording of rustc.
            (
                "_RNvMs1p_NtNtCsdadwybgsbvk_12rustc_middle2ty7contextNtB6_6TyCtxt9mk_layout.warm",
                "<rustc_middle::ty::context::TyCtxt>::mk_layout",
            ),
            ("_ZN1a4b..c17h0123456789abcdefE.cold.1", "a::b::c"),
            ("_Rb_tree_increment", "_Rb_tree_increment"),
            ("finish_task_switch.isra.0", "finish_task_switch.isra.0"),
        ] {
            assert_eq!(demangle(mangled), plain);
        }
    }
}
