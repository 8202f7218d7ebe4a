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
    let is_rust = mangled.starts_with("_R") || mangled.contains("17h");
    Some(format!("{:#}", rustc_demangle::try_demangle(mangled).ok().filter(|_| is_rust)?))
}

fn cpp(mangled: &str) -> Option<String> {
    // A compiler's clones, such as `.cold` and `.isra.0`, are the same function to its author.
    let symbol = Symbol::new(mangled.split('.').next()?).ok()?;
    let plain = symbol.demangle_with_options(&DemangleOptions::new().no_params().no_return_type()).ok()?;
    // An empty parameter pack leaves its comma behind.
    Some(plain.replace(", >", ">"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_read_as_in_their_source() {
        for (mangled, plain) in [
            ("_Z5gammav", "gamma"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi.cold", "std::vector<int, std::allocator<int> >::push_back"),
            ("_Znwm@plt", "operator new@plt"),
            ("_ZN4core3fmt5write17h0123456789abcdefE.llvm.42", "core::fmt::write"),
            ("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"),
            ("_Rb_tree_increment", "_Rb_tree_increment"),
            ("finish_task_switch.isra.0", "finish_task_switch.isra.0"),
        ] {
            assert_eq!(demangle(mangled), plain);
        }
    }
}
