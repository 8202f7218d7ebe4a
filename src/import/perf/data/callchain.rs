//! A sample's stack, from the kernel's call chain, a copy of the stack, or the processor's record of calls.

use tracedrop_model::build::StacksBuilder;
use tracedrop_model::{Source, StackId};
use tracedrop_symbols::Unwinder;

use super::attribute::{Attribute, SampleRecord};
use super::memory::Memory;
use crate::stack_paths::{ByThread, StackPaths};

/// In a chain, these say whose addresses follow.
const FIRST_MARKER: u64 = -4095_i64 as u64;
const KERNEL_MARKER: u64 = -128_i64 as u64;
const USER_MARKER: u64 = -512_i64 as u64;

pub struct Callchains {
    sources: Vec<Source>,
    unwinder: Option<Unwinder>,
    kernel: Vec<u64>,
    user: Vec<u64>,
    /// Return addresses in user space, with the version of the mappings that they were located in.
    paths: ByThread<(u32, StackPaths<u64>)>,
}

impl Callchains {
    pub fn new(sources: &[Source]) -> Self {
        let (kernel, user, paths) = Default::default();
        Self { sources: sources.to_vec(), unwinder: None, kernel, user, paths }
    }

    #[inline]
    pub fn stack(
        &mut self,
        attribute: &Attribute,
        sample: &SampleRecord,
        is_in_kernel: bool,
        memory: &mut Memory,
        stacks: &mut StacksBuilder,
    ) -> Option<StackId> {
        let Self { sources, unwinder, kernel, user, paths } = self;
        let (kernel_space, user_space) = memory.spaces(sample.at.pid);
        kernel.clear();
        user.clear();
        let mut marker = if is_in_kernel { KERNEL_MARKER } else { USER_MARKER };
        for address in sample.chain.iter() {
            match marker {
                _ if address >= FIRST_MARKER => marker = address,
                KERNEL_MARKER => kernel.push(address),
                USER_MARKER => user.push(address),
                _ => {}
            }
        }
        if let Some((architecture, registers)) = attribute.architecture().zip(attribute.registers(sample)) {
            let unwinder = unwinder.get_or_insert_with(|| Unwinder::new(architecture, sources));
            user.clear();
            unwinder.unwind(registers, sample.stack, &stacks.built.modules, |address| user_space.locate(address), user);
        } else if !sample.calls.0.is_empty() {
            user.truncate(1);
            // These are the calls themselves, and a return address is past its call.
            user.extend(sample.calls.iter().step_by(3).map(|call| call.wrapping_add(1)));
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
        let callers = user.get(1..).unwrap_or_default().iter().rev().copied();
        let mut stack =
            path.located_stack(callers, stacks, |address, stacks| user_space.location(address, true, stacks));
        for (addresses, space) in [(&user[..user.len().min(1)], user_space), (kernel, kernel_space)] {
            for (depth, &address) in addresses.iter().enumerate().rev() {
                let location = space.location(address, depth > 0, stacks);
                stack = Some(stacks.push(stack, location));
            }
        }
        stack
    }
}
