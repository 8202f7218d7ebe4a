//! What the names and categories of slices say about them, and how they are shortened for people.

use std::borrow::Cow;

use tracedrop_base::format::shortened;
use tracedrop_model::{Label, Run, SliceIx};

use super::device::{OpKind, name_at, slice_at, stack_at};
use super::steps::StepFamily;

/// What a slice is to this analysis. The categories are Kineto's (`ActivityType.cpp`), which the Nsight importer also
/// uses. The capitalised ones are those of 2021.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Op(OpKind),
    /// A call to the runtime or the driver.
    Call,
    Operator,
    Step(StepFamily),
    Python,
    Other,
}

const KERNEL_CATEGORIES: [&str; 3] = ["kernel", "Kernel", "gpu_graph"];
const COPY_CATEGORIES: [&str; 4] = ["gpu_memcpy", "gpu_memset", "Memcpy", "Memset"];

impl Role {
    pub fn of(run: &Run, label: &Label) -> Self {
        let (name, category) = (&run.strings[label.name], run.text(label.category).unwrap_or_default());
        let step = || StepFamily::of(name).map(Self::Step);
        match category {
            _ if KERNEL_CATEGORIES.contains(&category) => Self::Op(kind_of_kernel(name)),
            _ if COPY_CATEGORIES.contains(&category) => Self::Op(OpKind::Memory),
            "cuda_runtime" | "cuda_driver" | "Runtime" => Self::Call,
            // Ascend's databases say `op`. Nsight has no operators, and the innermost NVTX range stands in for one.
            "cpu_op" | "Operator" | "op" | "nvtx" => step().unwrap_or(Self::Operator),
            "user_annotation" => step().unwrap_or(Self::Other),
            "python_function" => Self::Python,
            _ => Self::Other,
        }
    }

    /// By `LabelId::index`.
    pub fn of_labels(run: &Run) -> Vec<Self> {
        run.labels.iter().map(|(_, label)| Self::of(run, label)).collect()
    }
}

/// A quick test that most other traces fail.
pub fn mentions_op_category(run: &Run) -> bool {
    KERNEL_CATEGORIES.iter().chain(&COPY_CATEGORIES).any(|category| run.strings.find(category).is_some())
}

/// The innermost operator at or around `place`.
pub fn operator_around(run: &Run, roles: &[Role], place: SliceIx) -> Option<SliceIx> {
    stack_at(run, place).find(|(_, slice)| roles[slice.label.index()] == Role::Operator).map(|(place, _)| place)
}

fn kind_of_kernel(name: &str) -> OpKind {
    const ROCM_COPIES: [&str; 3] = ["__amd_rocclr_copyBuffer", "__amd_rocclr_fillBuffer", "MEMORY_COPY_"];
    // A bare `reduce` or `gather` is an ordinary kernel.
    const COMMUNICATION: [&str; 7] =
        ["nccl", "rccl", "msccl", "cross_device_reduce", "deep_ep::", "allreduce", "all_reduce"];
    let lower_case = name.to_ascii_lowercase();
    if ROCM_COPIES.iter().any(|start| name.starts_with(start)) {
        OpKind::Memory
    } else if COMMUNICATION.iter().any(|part| lower_case.contains(part)) {
        OpKind::Communication
    } else {
        OpKind::Compute
    }
}

pub fn is_graph_launch(call: &str) -> bool {
    call.contains("Graph") || call.contains("aclmdlRIExecute")
}

/// A kernel's name without its return type, template arguments and parameters.
pub fn folded_kernel(name: &str) -> Cow<'_, str> {
    const CUTLASS_WRAPPERS: [&str; 3] = ["cutlass::Kernel<", "cutlass::Kernel2<", "cutlass::device_kernel<"];
    if name.starts_with("Memcpy") || name.starts_with("Memset") {
        return name.into();
    }
    let plain = name.replace("(anonymous namespace)::", "").replace("<unnamed>::", "");
    let plain = plain.strip_prefix("void ").unwrap_or(&plain);
    // These wrappers have the real kernel as their template argument.
    let plain = CUTLASS_WRAPPERS.iter().find_map(|wrapper| plain.strip_prefix(wrapper)).unwrap_or(plain);
    let (mut folded, mut depth) = (String::new(), 0);
    for letter in plain.chars() {
        match (letter, depth) {
            ('(' | '>', 0) => break,
            ('<', _) => depth += 1,
            ('>', _) => depth -= 1,
            (_, 0) => folded.push(letter),
            _ => {}
        }
    }
    // A return type other than `void` is a template itself.
    let folded = folded.trim();
    let folded = if folded.starts_with("std::enable_if") { folded.rsplit(' ').next() } else { Some(folded) };
    folded.filter(|folded| !folded.is_empty()).map_or(name.into(), |folded| folded.to_owned().into())
}

/// An op's name with its templates folded, and with the direction of a copy that has it as its detail.
pub fn short_op_name<'a>(run: &'a Run, label: &Label) -> Cow<'a, str> {
    let name = &run.strings[label.name];
    match run.text(label.detail) {
        Some(detail) => format!("{name} {detail}").into(),
        None => folded_kernel(without_hccl_serial(name)),
    }
}

/// Ascend numbers each collective, as in `hcom_allReduce__586_3_1`: its group, its serial number and its iteration.
pub fn without_hccl_serial(name: &str) -> &str {
    name.split_once("__").filter(|(kind, _)| kind.starts_with("hcom_")).map_or(name, |(kind, _)| kind)
}

/// A host slice's name without what differs from call to call and from rank to rank.
pub fn host_function(name: &str) -> Cow<'_, str> {
    if let Some(family) = StepFamily::of(name) {
        return family.name().into();
    }
    match name.rsplit_once(" at 0x") {
        Some((method, _)) if name.starts_with('<') => format!("{method}>").into(),
        _ => name.into(),
    }
}

/// Who made the call at `place`: the outermost of PyTorch's own operators around it, such as `aten::item`.
pub fn outermost_operator(run: &Run, place: SliceIx) -> Option<&str> {
    let callers = stack_at(run, place).skip(1).map(|(_, slice)| run.name_of(slice.label));
    callers.take_while(|name| name.starts_with("aten::")).last()
}

/// The nearest slice around `place` that a user would know from their own program.
pub fn own_code_around(run: &Run, place: SliceIx) -> Option<&str> {
    const PLUMBING: [&str; 7] = ["<built-in", "<string>", "aten::", "torch/", "torch::", "autograd::", "nn.Module: "];
    let is_own = |name: &&str| {
        !PLUMBING.iter().any(|start| name.starts_with(start))
            && !name.contains("/site-packages/torch/")
            && !name.ends_with("__torch_function__")
            && StepFamily::of(name).is_none()
    };
    stack_at(run, place).skip(1).map(|(_, slice)| run.name_of(slice.label)).find(is_own)
}

/// PyTorch's own frames between a module and its `forward`, and the bindings that only call the operator of their name.
pub fn is_python_plumbing(name: &str) -> bool {
    const WRAPPERS: [&str; 4] =
        ["): _call_impl", "): _wrapped_call_impl", "): decorate_context", "): __torch_function__"];
    name.starts_with("<built-in ") || WRAPPERS.iter().any(|wrapper| name.ends_with(wrapper))
}

/// A Python frame, `path/file.py(12): function`, becomes `function (file.py:12)`.
pub fn function_first(name: &str) -> Cow<'_, str> {
    let python = name.split_once("): ").and_then(|(place, function)| {
        let (path, line) = place.rsplit_once('(')?;
        Some(format!("{function} ({}:{line})", path.rsplit('/').next()?))
    });
    python.map_or_else(|| host_function(name), Cow::from)
}

/// A host slice's name for a sentence.
pub fn spoken(name: &str) -> String {
    shortened(&function_first(name), 80)
}

/// The name of the slice at `place` for a sentence, with the user's code around it.
pub fn spoken_with_caller(run: &Run, place: SliceIx) -> String {
    let name = spoken(name_at(run, place));
    own_code_around(run, place).map_or(name.clone(), |caller| format!("{name}, under {}", spoken(caller)))
}

/// Whether a copy goes through pageable host memory, which makes even an asynchronous call wait.
pub fn is_pageable_copy(run: &Run, op: SliceIx) -> bool {
    let label = run.labels[slice_at(run, op).label];
    run.strings[label.detail.unwrap_or(label.name)].contains("Pageable")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_lose_their_templates_and_parameters() {
        let folded = [
            ("void at::native::reduce_kernel<512, Op<float, (int)4>>(Op<float>)", "at::native::reduce_kernel"),
            ("void at::(anonymous namespace)::cat<char, 2>(char*)", "at::cat"),
            ("void cutlass::Kernel2<cutlass_80_gemm_64x64>(Params)", "cutlass_80_gemm_64x64"),
            ("std::enable_if<!(false), void>::type internal::gemvx::kernel<int>(P)", "internal::gemvx::kernel"),
            ("Memcpy DtoH (Device -> Pinned)", "Memcpy DtoH (Device -> Pinned)"),
            ("(odd)", "(odd)"),
        ];
        for (name, expected) in folded {
            assert_eq!(folded_kernel(name), expected);
        }
    }

    #[test]
    fn host_names_are_the_same_on_every_rank() {
        assert_eq!(
            host_function("<built-in method mm of type object at 0x7f12>"),
            "<built-in method mm of type object>"
        );
        assert_eq!(host_function("ProfilerStep#12"), "ProfilerStep");
        assert_eq!(spoken("vllm/v1/sample/ops.py(170): apply_top_k"), "apply_top_k (ops.py:170)");
    }
}
