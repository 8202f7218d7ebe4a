use iced_x86::{Decoder, DecoderOptions, Formatter, GasFormatter, Mnemonic, OpKind};

use super::Instruction;

pub fn decode(code: &[u8], address: u64) -> impl Iterator<Item = Instruction> {
    let mut formatter = GasFormatter::new();
    let options = formatter.options_mut();
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_small_hex_numbers_in_decimal(false);
    options.set_rip_relative_addresses(true);
    options.set_first_operand_char_index(7);
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter().map(move |decoded| {
        let mut text = String::new();
        formatter.format(&decoded, &mut text);
        let target = (decoded.op0_kind() == OpKind::NearBranch64).then(|| decoded.near_branch_target());
        let mnemonic = decoded.mnemonic();
        let leaves = matches!(mnemonic, Mnemonic::Jmp | Mnemonic::Ret | Mnemonic::Ud2 | Mnemonic::Hlt);
        Instruction {
            address: decoded.ip(),
            length: decoded.len() as u8,
            text,
            mnemonic: format!("{mnemonic:?}").to_lowercase(),
            target,
            ends_block: leaves || target.is_some() && mnemonic != Mnemonic::Call,
            ..Instruction::default()
        }
    })
}

/// Where each instruction starts, in order.
pub fn starts(code: &[u8], address: u64) -> Vec<u64> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter().map(|decoded| decoded.ip()).collect()
}

/// Whether `code` can end with a call. Where its instructions start is not known, so each place is tried.
pub fn ends_with_call(code: &[u8]) -> bool {
    (0..code.len()).any(|start| call_length(&code[start..]) == Some(code.len() - start))
}

/// `None` if `code` starts with another instruction.
pub fn call_length(code: &[u8]) -> Option<usize> {
    let decoded = Decoder::new(64, code, DecoderOptions::NONE).decode();
    (decoded.mnemonic() == Mnemonic::Call).then(|| decoded.len())
}
