use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

use super::Instruction;

pub fn decode(code: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    code.as_chunks::<4>().0.iter().zip(0..).map(move |(word, index): (_, u64)| {
        let address = start.wrapping_add(index * 4);
        let plain = Instruction { address, length: 4, ..Instruction::default() };
        // The decoder knows no SVE.
        let Ok(decoded) = InstDecoder::default().decode(&mut U8Reader::new(word)) else {
            return Instruction { text: format!(".inst  {:#010x}", u32::from_le_bytes(*word)), ..plain };
        };
        let text = decoded.to_string();
        let (mnemonic, operands) = text.split_once(' ').unwrap_or((&text, ""));
        let place = decoded.operands.iter().find_map(|operand| match (operand, decoded.opcode) {
            (Operand::PCOffset(offset), Opcode::ADRP) => Some((address & !0xfff).wrapping_add_signed(*offset)),
            (Operand::PCOffset(offset), _) => Some(address.wrapping_add_signed(*offset)),
            _ => None,
        });
        // The decoder prints `$+0x10`, where an address is easier to follow.
        let operands = match (operands.split_once('$'), place) {
            (Some((before, _)), Some(place)) => format!("{before}{place:#x}"),
            _ => operands.to_owned(),
        };
        let is_jump = matches!(mnemonic, "b" | "cbz" | "cbnz" | "tbz" | "tbnz") || mnemonic.starts_with("b.");
        Instruction {
            text: format!("{mnemonic:6} {operands}").trim_end().to_owned(),
            mnemonic: mnemonic.to_owned(),
            target: place.filter(|_| is_jump || mnemonic == "bl"),
            ends_block: is_jump || mnemonic.starts_with("br") || mnemonic.starts_with("ret"),
            ..plain
        }
    })
}

/// Whether `code` starts with a call.
pub fn is_call(code: &[u8]) -> bool {
    decode(code, 0).next().is_some_and(|first| first.mnemonic == "bl" || first.mnemonic.starts_with("blr"))
}
