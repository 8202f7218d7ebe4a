//! Whose code a function is, which gives its box a colour.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CodeKind {
    User,
    Library,
    Runtime,
    Kernel,
    Jit,
}

impl CodeKind {
    pub const ALL: [Self; 5] = [Self::User, Self::Library, Self::Runtime, Self::Kernel, Self::Jit];

    pub fn name(self) -> &'static str {
        ["User code", "Library", "Runtime", "Kernel", "JIT"][self as usize]
    }

    pub fn meaning(self) -> &'static str {
        [
            "Code that is in none of the usual places for libraries",
            "An installed package or a shared library of the system",
            "The language's interpreter, virtual machine or standard library, and the C library",
            "The kernel and its modules",
            "Code that was generated while the program ran",
        ][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ownership<Text = String> {
    pub kind: CodeKind,
    /// The package, binary or script that it belongs to.
    pub library: Text,
}
