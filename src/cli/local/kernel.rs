//! The kernel's symbols and its vDSO, which are in no file but come from the kernel that is running.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

use tracedrop_model::{Bytes, Module, ModuleKind};
use tracedrop_symbols::{Kallsyms, is_same_build};
use tracedrop_trace::OpenRun;

use super::{Found, is_this_host, perf_cache, place_of_build};

const KALLSYMS: &str = "/proc/kallsyms";
const VDSO: &str = "[vdso]";

#[derive(Default)]
pub struct RunningKernel {
    kallsyms: OnceCell<String>,
}

fn kernel_of(run: &OpenRun) -> Option<&Module> {
    run.stacks.modules.iter().find(|module| module.kind == ModuleKind::Kernel)
}

fn shows_addresses(kallsyms: &str) -> bool {
    kallsyms.lines().any(|line| !line.starts_with("0000000000000000"))
}

impl RunningKernel {
    fn kallsyms(&self) -> &str {
        self.kallsyms.get_or_init(|| fs::read_to_string(KALLSYMS).unwrap_or_default())
    }

    fn is_that_of(&self, run: &OpenRun) -> bool {
        let Some(recorded) = kernel_of(run) else { return false };
        if !recorded.build_id.is_empty() {
            return running_build_id().is_some_and(|running| is_same_build(&running, &recorded.build_id));
        }
        // Without a build id, the kernel's code has to lie exactly where it did, which a reboot mostly changes.
        recorded.loaded_at.is_some()
            && run.host.as_deref().is_none_or(is_this_host)
            && Kallsyms::parse(self.kallsyms()).slide(recorded.loaded_at.as_ref()) == Ok(0)
    }

    /// The running kernel's list if it is the recorded kernel, or the copy that perf made when it first recorded that
    /// kernel. The copy is read ten times as fast, but may be of an earlier boot, in which the modules lay elsewhere.
    pub fn symbols(&self, run: &OpenRun, needs_modules: bool) -> Option<Found> {
        // `kernel.kptr_restrict` turns every address into zeros, and so perf did not learn where the kernel was either.
        let recorded = kernel_of(run).filter(|kernel| kernel.loaded_at.is_some())?;
        let running = || {
            let list = self.is_that_of(run).then(|| self.kallsyms()).filter(|list| shows_addresses(list))?;
            Some(Found { path: KALLSYMS.into(), content: Bytes::new(list.as_bytes().to_vec()) })
        };
        let copy = || {
            let copy = Found::at(&place_of_build(&perf_cache()?, &recorded.build_id)?.join("kallsyms"))?;
            let mut lines = BufReader::new(copy.content.reader()).lines().map_while(Result::ok);
            lines.any(|line| shows_addresses(&line)).then(|| copy.clone())
        };
        if needs_modules { running().or_else(copy) } else { copy().or_else(running) }
    }

    /// The vDSO in our own memory, if `module` may be that. The caller compares the build ids, if there is one.
    pub fn vdso(&self, module: &Module, run: &OpenRun) -> Option<Found> {
        if module.path != VDSO || module.build_id.is_empty() && !self.is_that_of(run) {
            return None;
        }
        let mappings = fs::read_to_string("/proc/self/maps").ok()?;
        let (start, rest) = mappings.lines().find(|line| line.ends_with(VDSO))?.split_once('-')?;
        let [start, end] = [start, rest.split(' ').next()?].map(|address| u64::from_str_radix(address, 16).ok());
        let (mut memory, mut image) = (File::open("/proc/self/mem").ok()?, Vec::new());
        memory.seek(SeekFrom::Start(start?)).ok()?;
        memory.take(end? - start?).read_to_end(&mut image).ok()?;
        Some(Found { path: VDSO.into(), content: Bytes::new(image) })
    }
}

/// The file is a list of ELF notes: three sizes, a name and a value, the last two padded to four bytes.
fn running_build_id() -> Option<Vec<u8>> {
    const NT_GNU_BUILD_ID: usize = 3;
    let notes = fs::read("/sys/kernel/notes").ok()?;
    let mut rest = &notes[..];
    loop {
        let (header, body) = rest.split_first_chunk::<12>()?;
        let [name_size, value_size, kind] =
            [0, 1, 2].map(|word| u32::from_ne_bytes(header.as_chunks().0[word]) as usize);
        let (name, body) = body.split_at_checked(name_size.next_multiple_of(4))?;
        if kind == NT_GNU_BUILD_ID && name == b"GNU\0" {
            return body.get(..value_size).map(Vec::from);
        }
        rest = body.get(value_size.next_multiple_of(4)..)?;
    }
}
