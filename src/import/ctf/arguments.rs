//! An event's payload as the JSON of its slice's arguments.

use std::fmt::Write;

use tracedrop_json::quote_into;

use super::decoder::Value;
use super::layout::{Form, Node, Number};
use super::schema::{Encoding, NumberKind};
use crate::kernel::unsigned;

/// Writes an object that is not closed yet, or nothing if the payload has no fields.
pub fn describe(values: &[(&Node, Value)], json: &mut String) {
    let [_, _, .., _] = values else { return };
    // A bit for each open structure or array, the innermost lowest, which is set for a structure.
    let mut open = 0_u64;
    for &(node, value) in &values[..values.len() - 1] {
        if !matches!(value, Value::End) && !json.is_empty() {
            if !json.ends_with(['{', '[']) {
                json.push(',');
            }
            if open & 1 == 1 {
                quote_into(json, &node.name);
                json.push(':');
            }
        }
        let is_struct = matches!(node.form, Form::Struct(_));
        match (value, &node.form) {
            (Value::Start, _) => {
                json.push(if is_struct { '{' } else { '[' });
                open = open << 1 | u64::from(is_struct);
            }
            (Value::End, _) => {
                json.push(if is_struct { '}' } else { ']' });
                open >>= 1;
            }
            (Value::Number(bits), Form::Number(number)) => add_number(number, bits, json),
            (Value::Bytes(bytes), Form::Text(_, encoding)) => add_text(bytes, *encoding, json),
            (Value::Bytes(blob), _) => {
                json.push('"');
                blob.iter().for_each(|byte| add(format_args!("{byte:02x}"), json));
                json.push('"');
            }
            (Value::Omitted, _) => json.push_str("\"…\""),
            (Value::Absent | Value::Number(_), _) => json.push_str("null"),
        }
    }
}

fn add(value: impl std::fmt::Display, json: &mut String) {
    write!(json, "{value}").expect("a string takes any text");
}

fn add_number(number: &Number, bits: u64, json: &mut String) {
    let is_signed = number.kind == NumberKind::Signed;
    let integer = if is_signed { bits.cast_signed().into() } else { i128::from(bits) };
    if let Some((label, _)) = number.labels.iter().find(|(_, values)| values.contains(&integer)) {
        return quote_into(json, label);
    }
    let mut add_real = |text: String, is_finite| if is_finite { json.push_str(&text) } else { quote_into(json, &text) };
    match (number.kind, number.size) {
        (NumberKind::Float, Some(32)) => {
            let real = f32::from_bits(bits as u32);
            add_real(format!("{real:?}"), real.is_finite());
        }
        (NumberKind::Float, Some(64)) => {
            let real = f64::from_bits(bits);
            add_real(format!("{real:?}"), real.is_finite());
        }
        (NumberKind::Float, _) => json.push_str("null"),
        (NumberKind::Boolean, _) => add(bits != 0, json),
        (NumberKind::Signed, _) => add(bits.cast_signed(), json),
        (NumberKind::Unsigned, _) => add(bits, json),
    }
}

fn add_text(bytes: &[u8], encoding: Encoding, json: &mut String) {
    let units = bytes.chunks_exact(encoding.unit).map(|unit| unsigned(unit, encoding.is_big_endian) as u32);
    let text = match encoding.unit {
        1 => String::from_utf8_lossy(bytes),
        2 => String::from_utf16_lossy(&units.map(|unit| unit as u16).collect::<Vec<_>>()).into(),
        _ => units.map(|unit| char::from_u32(unit).unwrap_or(char::REPLACEMENT_CHARACTER)).collect(),
    };
    quote_into(json, &text);
}
