//! Operators' input shapes, and the work that follows from them. They are read only when a view of operators asks.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use tracedrop_json::{Kind, Value};
use tracedrop_model::{Pace, Run, SliceIx};
use tracedrop_trace::{Footprint, Inputs, Trace};

use super::OpenDevice;
use super::device::{slice_at, stack_at};

/// In bytes. It knows the spellings of C++ (`c10::BFloat16`), of PyTorch's `ScalarType` (`Float`) and of HCCL (`FP32`).
pub fn element_size(name: &str) -> Option<u64> {
    let name = name.trim().trim_start_matches("c10::").to_ascii_lowercase();
    match &*name {
        "double" | "long" | "long int" | "int64" | "uint64" | "fp64" | "complexfloat" | "complex<float>" => Some(8),
        "float" | "int" | "int32" | "uint32" | "fp32" => Some(4),
        "half" | "bfloat16" | "short" | "short int" | "int16" | "uint16" | "fp16" | "bfp16" | "bf16" => Some(2),
        "bool" | "byte" | "char" | "signed char" | "unsigned char" | "int8" | "uint8" => Some(1),
        _ => name.starts_with("float8").then_some(1),
    }
}

/// One argument of an operator. A scalar, or a list of tensors, has no dimensions.
struct Input {
    dims: Vec<u64>,
    element: String,
}

/// PyTorch writes lists, `[[32, 64], []]`. Ascend writes text, `32,64;`.
fn inputs(args: Value) -> Vec<Input> {
    let args = args.object();
    let list = |keys: &[&str]| -> Vec<String> {
        match keys.iter().find_map(|key| args.get(key)) {
            Some(list) if list.kind() == Kind::Array => list.items().map(|item| item.text().into_owned()).collect(),
            Some(text) => text.text().split(';').map(|item| item.trim().trim_matches('"').to_owned()).collect(),
            None => Vec::new(),
        }
    };
    let mut elements = list(&["Input type", "inputDtypes"]).into_iter();
    let input = |dims: String| {
        let inside = dims.strip_prefix('[').and_then(|dims| dims.strip_suffix(']')).unwrap_or(&dims);
        let dims: Option<_> = inside.split(',').map(|size| size.trim().parse().ok()).collect();
        Input { dims: dims.unwrap_or_default(), element: elements.next().unwrap_or_default() }
    };
    list(&["Input Dims", "Input dims", "inputShapes"]).into_iter().map(input).collect()
}

/// Such as `[32, 64], [64, 16] BFloat16`. Empty if no input is a tensor.
fn describe(inputs: &[Input]) -> String {
    let tensors = || inputs.iter().filter(|input| !input.dims.is_empty());
    let dims: Vec<_> = tensors().map(|input| format!("{:?}", input.dims)).collect();
    let element = tensors().next().map_or("", |first| first.element.trim_start_matches("c10::"));
    format!("{} {element}", dims.join(", ")).trim().to_owned()
}

/// The arithmetic of one call, and the least that it reads and writes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Work {
    pub flops: f64,
    pub bytes: Option<f64>,
}

/// A product of M×K and K×N is 2MNK operations, and MN more with a bias.
fn matrix_product(operator: &str, inputs: &[Input]) -> Option<Work> {
    let has_bias = match operator.strip_prefix("aten::")? {
        "mm" | "bmm" | "_scaled_mm" | "_int_mm" => false,
        "addmm" | "baddbmm" | "_addmm_activation" => true,
        _ => return None,
    };
    let [left, right, ..] = inputs.get(usize::from(has_bias)..)? else { return None };
    let (batch, m, k, n) = match (&left.dims[..], &right.dims[..]) {
        (&[m, k], &[_, n]) => (1, m, k, n),
        (&[batch, m, k], &[_, _, n]) => (batch, m, k, n),
        _ => return None,
    };
    let [batch, m, k, n] = [batch, m, k, n].map(|size| size as f64);
    Some(Work {
        flops: batch * (2.0 * m * n * k + if has_bias { m * n } else { 0.0 }),
        bytes: element_size(&left.element).map(|size| batch * (m * k + k * n + m * n) * size as f64),
    })
}

/// The size of a collective whose kernel does not state it, from the annotation that PyTorch puts around its launch.
pub fn annotated_message<'a>(run: &'a Run, launch: SliceIx) -> Option<(&'a str, Option<u64>)> {
    let named =
        |(_, slice): (_, &'a tracedrop_model::Slice)| Some((run.name_of(slice.label).strip_prefix("nccl:")?, slice));
    let (pattern, annotation) = stack_at(run, launch).find_map(named)?;
    let inputs = inputs(run.args.read(annotation.args).value());
    // An all-gather's message is its output, which the annotation does not have.
    let input = inputs.first().filter(|input| !input.dims.is_empty() && !pattern.contains("gather"));
    let bytes =
        input.and_then(|it| it.dims.iter().try_fold(element_size(&it.element)?, |all, &size| all.checked_mul(size)));
    Some((pattern, bytes))
}

/// The shapes of one device's operators.
#[derive(Default)]
pub struct Shapes {
    /// For each launch that has an operator, its place in `distinct`.
    pub of_launch: Vec<Option<u32>>,
    pub distinct: Vec<(String, Option<Work>)>,
}

impl Footprint for Shapes {
    fn bytes(&self) -> usize {
        size_of_val(&*self.of_launch) + 2 * size_of_val(&*self.distinct)
    }
}

impl Shapes {
    pub async fn of(trace: &Trace, open: &OpenDevice, pace: &Pace) -> Rc<Self> {
        trace.cache.get(open.id, Inputs::EVENTS.of_run(open.run.id), Self::read(open, pace)).await
    }

    async fn read(open: &OpenDevice, pace: &Pace) -> Self {
        const KEYS: [&[u8]; 5] = [b"Input Dims", b"Input dims", b"Input type", b"inputShapes", b"inputDtypes"];
        let operators = open.launches.iter().enumerate().filter_map(|(launch, it)| {
            let operator = slice_at(&open.run, it.operator()?);
            Some((operator.args, operator.label, launch))
        });
        let mut operators: Vec<_> = operators.collect();
        operators.sort_unstable();
        let mut shapes = Self { of_launch: vec![None; open.launches.len()], distinct: Vec::new() };
        let (mut known, mut read_args) = (IndexSet::<(_, Vec<u8>), FxBuildHasher>::default(), open.run.args.in_order());
        let mut key = (None, Vec::<u8>::new());
        for (done, &(args, label, launch)) in operators.iter().enumerate() {
            // The same few shapes come again and again, so each is parsed once and then known by its text.
            let args = read_args(args);
            let stated = args.value().raw_members().filter(|(key, _)| KEYS.contains(key));
            key.0 = Some(label);
            key.1.clear();
            stated.for_each(|(_, value)| key.1.extend_from_slice(value.raw()));
            let place = known.get_index_of(&key).unwrap_or_else(|| {
                let inputs = inputs(args.value());
                shapes.distinct.push((describe(&inputs), matrix_product(open.run.name_of(label), &inputs)));
                known.insert_full(key.clone()).0
            });
            shapes.of_launch[launch] = Some(place as u32);
            pace.advance(32, done, operators.len()).await;
        }
        shapes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_of_shapes_give_a_products_work() {
        let pytorch = br#"{"Input Dims": [[5], [2, 3], [3, 5], []], "Input type": ["c10::Half", "c10::Half", "c10::Half", "Scalar"]}"#;
        let ascend = br#"{"Input Dims": "5;\r\n2,3;\r\n3,5;\r\n", "Input type": "c10::Half;\r\nc10::Half;\r\nc10::Half;\r\nScalar"}"#;
        for args in [&pytorch[..], ascend] {
            let inputs = inputs(Value::new(args));
            assert_eq!(describe(&inputs), "[5], [2, 3], [3, 5] Half");
            assert_eq!(matrix_product("aten::addmm", &inputs), Some(Work { flops: 70.0, bytes: Some(62.0) }));
            assert_eq!(matrix_product("aten::mm", &inputs), None);
        }
    }
}
