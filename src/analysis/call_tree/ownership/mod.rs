//! Tells a user's own code from libraries and runtimes, by where each language installs things.

mod known_names;

use tracedrop_model::{Function, FunctionIx, Module, ModuleKind, Stacks};
use tracedrop_protocol::hotspots::file_name;
use tracedrop_protocol::ownership::CodeKind::{self, Jit, Kernel, Library, Runtime, User};
use tracedrop_protocol::ownership::Ownership;

use self::known_names::of_known_name;

const SYSTEM_FOLDERS: [&str; 9] =
    ["/usr/lib/", "/usr/lib64/", "/usr/lib32/", "/lib/", "/lib64/", "/system/", "/apex/", "[vdso", "[vsyscall"];
const C_RUNTIME: [&str; 9] = ["libc", "libm", "libpthread", "libdl", "librt", "libstdc++", "libc++", "libgcc_s", "ld"];
const VIRTUAL_MACHINES: [&str; 9] =
    ["python", "python3", "libpython3", "node", "libnode", "java", "libjvm", "ruby", "libruby"];

/// The folders in which each folder is an installed package.
const PACKAGE_FOLDERS: [&str; 4] = ["site-packages", "dist-packages", "node_modules", "gems"];

/// Each runtime, with the parts of paths and the starts of function names that mark its code.
const RUNTIMES: [(&str, &[&str], &[&str]); 5] = [
    ("Python", &["lib/python3", "lib64/python3", "\\Lib\\", "<frozen "], &["<built-in ", "<method '"]),
    ("JavaScript", &["node:"], &["(garbage collector)", "(program)", "(idle)"]),
    ("Go", &["/usr/local/go/src/", "/usr/lib/go", "/usr/share/go-", "golang.org/toolchain"], &["runtime.", "runtime/"]),
    ("Rust", &["/rustc/", "/rustlib/src/"], &["core::", "alloc::"]),
    ("std", &["/include/c++/"], &["std::", "__gnu_cxx::"]),
];

fn stem(module: &Module) -> &str {
    module.name().split(['.', '-']).next().unwrap_or_default()
}

/// Whether it is the kernel, or a shared library that came with the system.
pub(crate) fn is_system(module: &Module) -> bool {
    // Programs are installed under /usr/lib too.
    let is_library = module.path.starts_with('[') || module.name().contains(".so");
    let is_in_system_folder = || SYSTEM_FOLDERS.iter().any(|folder| module.path.starts_with(folder));
    module.is_kernel()
        || module.kind == ModuleKind::User && is_library && (C_RUNTIME.contains(&stem(module)) || is_in_system_folder())
}

/// `None` when the profile says nothing about where the function is from.
pub(crate) fn ownership(stacks: &Stacks, function: FunctionIx) -> Option<Ownership<&str>> {
    let frames = stacks.frames();
    let Function { module, file, .. } = frames.function(function);
    let (module, file) = (stacks.module(module), file.map(|file| &frames.strings[file]));
    let own = || Some((User, module.map(Module::name).or(file.map(file_name))?));
    let found = module.and_then(of_module).or_else(|| of_source(frames.name(function), file.unwrap_or_default()));
    found.or_else(own).map(|(kind, library)| Ownership { kind, library })
}

fn of_module(module: &Module) -> Option<(CodeKind, &str)> {
    let name = module.name();
    let kind = match module.kind {
        ModuleKind::Kernel | ModuleKind::KernelModule => Kernel,
        ModuleKind::Jit => Jit,
        ModuleKind::User if name.starts_with("jitted-") || name.starts_with("[JIT") => Jit,
        // A script is its own module, and may have any name.
        ModuleKind::User if name.ends_with("js") => return None,
        ModuleKind::User if C_RUNTIME.iter().chain(&VIRTUAL_MACHINES).any(|known| *known == stem(module)) => Runtime,
        ModuleKind::User if is_system(module) || package(&module.path).is_some() => Library,
        ModuleKind::User => return None,
    };
    Some((kind, name))
}

fn of_source<'a>(name: &'a str, file: &'a str) -> Option<(CodeKind, &'a str)> {
    let runtime = || {
        let is_its = |(_, paths, names): &&(_, &[&str], &[&str])| {
            paths.iter().any(|part| file.contains(part))
                || names.iter().any(|start| {
                    name.starts_with(start) || name.strip_prefix('<').is_some_and(|rest| rest.starts_with(start))
                })
        };
        RUNTIMES.iter().find(is_its).map(|(runtime, ..)| (Runtime, *runtime))
    };
    let is_pytorch = || ["at::", "c10::", "torch::"].iter().any(|start| name.starts_with(start));
    let library = package(file).or_else(|| is_pytorch().then_some("torch"));
    library.map(|library| (Library, library)).or_else(runtime).or_else(|| of_known_name(name, file))
}

/// The installed package that holds the file at `path`.
fn package(path: &str) -> Option<&str> {
    const SEPARATORS: [char; 2] = ['/', '\\'];
    let after = |folder: &str| path.rsplit_once(folder)?.1.strip_prefix(SEPARATORS);
    if let Some(rest) = PACKAGE_FOLDERS.iter().find_map(|folder| after(folder)) {
        // npm's scoped packages take two folders, as in `@babel/core`.
        let end = rest.match_indices(SEPARATORS).nth(usize::from(rest.starts_with('@')));
        return Some(end.map_or(rest, |(end, _)| &rest[..end]));
    }
    // With `go build -trimpath`, a path starts with the module and its version.
    let trimmed = || Some(path).filter(|path| path.ends_with(".go") && path.contains("@v"));
    let go_module = after("/pkg/mod").or_else(trimmed).and_then(|rest| Some(rest.split_once('@')?.0));
    // Cargo has a folder for each registry, and the crates in that.
    let cargo_crate = || after("/registry/src")?.split(SEPARATORS).nth(1);
    go_module.filter(|&module| module != "golang.org/toolchain").or_else(cargo_crate)
}

#[cfg(test)]
mod tests {
    use tracedrop_model::build::StacksBuilder;
    use tracedrop_model::{FrameText, Location};

    use super::*;

    #[test]
    fn each_language_has_its_places() {
        for (module, file, name, expected) in [
            ("/opt/app", "main.c", "main", "User app"),
            ("/usr/lib/x86_64-linux-gnu/libc.so.6", "", "memcpy", "Runtime libc.so.6"),
            ("/usr/lib/x86_64-linux-gnu/libz.so.1", "", "deflate", "Library libz.so.1"),
            ("/usr/bin/python3.12", "", "_PyEval_EvalFrameDefault", "Runtime python3.12"),
            ("[kernel.kallsyms]", "", "schedule", "Kernel [kernel.kallsyms]"),
            ("/tmp/perf-7.map", "", "JS:*price", "Jit perf-7.map"),
            ("", "/v/lib/python3.12/site-packages/numpy/core/x.py", "dot", "Library numpy"),
            ("", "/usr/lib/python3.12/json/encoder.py", "encode", "Runtime Python"),
            ("", "", "<built-in method time.sleep>", "Runtime Python"),
            ("", "/srv/shop.py", "price", "User shop.py"),
            ("/srv/node.js", "/srv/node.js", "visit", "User node.js"),
            ("/a/node_modules/@babel/core/x.js", "/a/node_modules/@babel/core/x.js", "run", "Library @babel/core"),
            ("", "java/util/HashMap.java", "java.util.HashMap.get(Object)", "Runtime Java"),
            ("/opt/app", "/go/pkg/mod/github.com/a/b@v1.2.0/x.go", "b.Run", "Library github.com/a/b"),
            ("/opt/app", "/go/pkg/mod/golang.org/toolchain@v0.0.1/src/sort/sort.go", "sort.Sort", "Runtime Go"),
            ("/opt/app", "/c/registry/src/index-1/memchr-2.7.4/src/lib.rs", "memchr::find", "Library memchr-2.7.4"),
            ("", "email/_parseaddr.py", "getaddress", "Runtime Python"),
            ("", "random.py", "shuffle", "Runtime Python"),
            ("", "jinja2/environment.py", "render", "Library jinja2"),
            ("", "shop/random.py", "shuffle", "User random.py"),
            ("", "/srv/json/load.py", "load", "User load.py"),
            ("", "org/apache/kafka/A.java", "org.apache.kafka.A.poll(long)", "Library org.apache.kafka"),
            ("", "", "io/netty/channel/Loop.run", "Library io/netty"),
            ("", "", "Ljava/lang/String;::hashCode", "Runtime Java"),
            ("", "scala/Option.java", "scala.Option.map(Function1)", "Runtime Java"),
            ("", "org/jsonshop/Cart.java", "org.jsonshop.Cart.add()", "User Cart.java"),
            ("", "reactor.js", "reactor.run", "User reactor.js"),
            ("/opt/app", "net/http/server.go", "net/http.(*conn).serve", "Runtime Go"),
            ("/opt/app", "/opt/sdk/go/src/sort/sort.go", "sort.Sort", "Runtime Go"),
            ("/opt/app", "github.com/a/b@v1.2.0/x.go", "github.com/a/b.Run", "Library github.com/a/b"),
            ("/opt/app", "/home/a/src/log/main.go", "main.run", "User app"),
            ("", "", "main", ""),
        ] {
            let mut builder = StacksBuilder::default();
            let module = (!module.is_empty()).then(|| builder.module(module, &[]));
            let at = builder
                .location(Location { module, ..Location::default() }, &[FrameText { file, ..FrameText::named(name) }]);
            let found = ownership(&builder.built, builder.built.frames().physical(at));
            assert_eq!(found.map(|it| format!("{:?} {}", it.kind, it.library)).unwrap_or_default(), expected);
        }
    }
}
