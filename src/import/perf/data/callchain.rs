//! A sample's stack, from the kernel's call chain, a copy of the stack, or the processor's record of calls.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{FrameText, Location, LocationIx, Source, StackId};
use tracedrop_symbols::{Architecture, Cut, Unwinder};

use super::attribute::{Attribute, SampleRecord};
use super::fields::Words;
use super::memory::Memory;
use crate::stack_paths::{ByThread, StackPaths};

/// In a chain, these say whose addresses follow.
const FIRST_MARKER: u64 = -4095_i64 as u64;
const KERNEL_MARKER: u64 = -128_i64 as u64;
const USER_MARKER: u64 = -512_i64 as u64;

/// Where the processor was at a sample.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Kernel,
    User,
    /// Its addresses belong to no mapping of the recording. The text is the name of its one frame.
    Elsewhere(&'static str),
}

impl Mode {
    /// From a record's `misc` (`PERF_RECORD_MISC_CPUMODE_MASK`).
    #[inline]
    pub fn of(misc: u16) -> Self {
        match misc & 7 {
            1 => Self::Kernel,
            3 => Self::Elsewhere("[hypervisor]"),
            4 | 5 => Self::Elsewhere("[virtual machine]"),
            _ => Self::User,
        }
    }
}

/// The part of a call chain that came in a later record, if the kernel put it off.
#[derive(Clone, Copy)]
pub enum UserChain<'a> {
    InSample,
    Deferred(Words<'a>),
    Lost,
}

pub struct Callchains {
    sources: Vec<Source>,
    unwinder: Option<Unwinder>,
    kernel: Vec<u64>,
    user: Vec<u64>,
    /// The most addresses in any chain so far. If that is above the usual limit, the machine's was raised.
    longest: usize,
    /// By [`Cut`].
    cuts: [Option<LocationIx>; Cut::COUNT],
    /// Return addresses in user space, with the version of the mappings that they were located in.
    paths: ByThread<(u32, StackPaths<u64>)>,
}

impl Callchains {
    pub fn new(sources: &[Source]) -> Self {
        let (kernel, user, cuts, paths) = Default::default();
        Self { sources: sources.to_vec(), unwinder: None, kernel, user, longest: 0, cuts, paths }
    }

    #[inline]
    pub fn stack(
        &mut self,
        attribute: &Attribute,
        sample: &SampleRecord,
        (mode, user_chain): (Mode, UserChain),
        memory: &mut Memory,
        stacks: &mut StacksBuilder,
    ) -> Option<StackId> {
        if let Mode::Elsewhere(name) = mode {
            let location = named(name, stacks);
            return Some(stacks.push(None, location));
        }
        let (Self { sources, unwinder, kernel, user, longest, cuts, paths }, is_in_kernel) =
            (self, mode == Mode::Kernel);
        let (kernel_space, user_space) = memory.spaces(sample.at.pid, is_in_kernel);
        kernel.clear();
        user.clear();
        let (mut marker, mut rest) = (Some(if is_in_kernel { KERNEL_MARKER } else { USER_MARKER }), sample.chain);
        while let Some(owner) = marker {
            let length = rest.iter().take_while(|&address| address < FIRST_MARKER).count();
            match owner {
                KERNEL_MARKER => kernel.extend(Words(&rest.0[..length]).iter()),
                USER_MARKER => user.extend(Words(&rest.0[..length]).iter()),
                _ => {}
            }
            (marker, rest) = (rest.get(length), Words(rest.0.get(length + 1..).unwrap_or_default()));
        }
        let length = kernel.len() + user.len();
        *longest = length.max(*longest);
        // A register that is no frame pointer can lead round in circles, to addresses that are no code.
        let ends_in_code = || user.last().is_none_or(|&outermost| user_space.locate(outermost).is_some());
        let mut cut = (length == attribute.max_stack() && length == *longest && ends_in_code()).then_some(Cut::TooDeep);
        match user_chain {
            UserChain::InSample => {}
            UserChain::Deferred(chain) => user.extend(chain.iter().filter(|&address| address < FIRST_MARKER)),
            UserChain::Lost => cut = Some(Cut::NotRecorded),
        }
        let modules = &stacks.built.modules;
        if let Some(architecture) = attribute.architecture()
            && let Some(registers) = attribute.registers(architecture, sample)
        {
            let unwinder = unwinder.get_or_insert_with(|| Unwinder::new(architecture, sources));
            user.clear();
            cut = unwinder.unwind(registers, sample.stack, modules, |address| user_space.locate(address), user).err();
        } else if !sample.calls.0.is_empty() {
            user.truncate(1);
            // These are the calls themselves, and a return address is past its call.
            user.extend(sample.calls.iter().step_by(3).map(|call| call.wrapping_add(1)));
            cut = None;
        } else if let Some(link) = attribute.link_register(sample)
            && let Some(leaf) = user.first().and_then(|&leaf| user_space.locate(leaf))
        {
            let unwinder = unwinder.get_or_insert_with(|| Unwinder::new(Architecture::AArch64, sources));
            let caller = unwinder.leaf_caller(leaf, link, modules).filter(|caller| user.get(1) != Some(caller));
            user.splice(1..1, caller);
        }
        // With precise events the chain starts a little past the sampled instruction. A tracepoint's starts in its tracer.
        if let Some(ip) = sample.ip {
            if !is_in_kernel {
                kernel.clear();
            }
            let sampled = if is_in_kernel { &mut *kernel } else { &mut *user };
            match sampled.first_mut() {
                None => sampled.push(ip),
                Some(first) if !attribute.is_tracepoint() => *first = ip,
                Some(_) => {}
            }
        }
        let (version, path) = paths.of(sample.at.tid);
        if *version != user_space.version {
            (*version, *path) = (user_space.version, StackPaths::default());
        }
        // No address of a chain is a marker, so those can stand for the cuts.
        let root = cut.map(|cut| FIRST_MARKER + cut as u64);
        let leaves = user.len().min(1);
        user.extend(root);
        let callers = user[leaves..].iter().rev().copied();
        let mut stack = path.located_stack(callers, stacks, |address, stacks| match cut {
            Some(cut) if Some(address) == root => {
                *cuts[cut as usize].get_or_insert_with(|| named(cut.frame_name(), stacks))
            }
            _ => user_space.location(address, true, stacks),
        });
        for (addresses, space) in [(&user[..leaves], user_space), (kernel, kernel_space)] {
            for (depth, &address) in addresses.iter().enumerate().rev() {
                let location = space.location(address, depth > 0, stacks);
                stack = Some(stacks.push(stack, location));
            }
        }
        stack
    }
}

#[cold]
fn named(name: &str, stacks: &mut StacksBuilder) -> LocationIx {
    stacks.location(Location::default(), &[FrameText::named(name)])
}
