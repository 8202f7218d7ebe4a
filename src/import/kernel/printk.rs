//! The messages of `trace_printk`. The kernel records only the address of the format and its packed arguments.
//!
//! The packing is that of `vbin_printf` in the kernel's lib/vsprintf.c.

use rustc_hash::FxHashMap;

use super::binary::unsigned;

/// A width is a number in the file, so it must not size the text freely.
const WIDEST: usize = 256;

/// The formats by their addresses.
#[derive(Default)]
pub struct PrintkFormats(FxHashMap<u64, String>);

impl PrintkFormats {
    /// From tracefs's `printk_formats`, whose lines are as `0xffffffff8ed4c2b8 : "count %d\n"`.
    pub fn parse(text: &[u8]) -> Self {
        let entry = |line: &str| {
            let (address, format) = line.strip_prefix("0x")?.strip_suffix('"')?.split_once(" : \"")?;
            let format = format.replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\"");
            Some((u64::from_str_radix(address, 16).ok()?, format))
        };
        Self(String::from_utf8_lossy(text).lines().filter_map(entry).collect())
    }

    pub fn get(&self, address: u64) -> Option<&str> {
        self.0.get(&address).map(String::as_str)
    }
}

pub struct Arguments<'a> {
    pub bytes: &'a [u8],
    /// The size of a `long` and of a pointer.
    pub word: usize,
    pub is_big_endian: bool,
    pub at: usize,
}

impl Arguments<'_> {
    /// No argument is aligned to more than 4 bytes.
    fn number(&mut self, size: usize) -> Option<u64> {
        let start = self.at.next_multiple_of(size.min(4));
        self.at = start + size;
        Some(unsigned(self.bytes.get(start..self.at)?, self.is_big_endian))
    }

    fn text(&mut self) -> Option<String> {
        let text = self.bytes.get(self.at..)?.split(|&byte| byte == 0).next()?;
        self.at += text.len() + 1;
        Some(String::from_utf8_lossy(text).into_owned())
    }

    /// A width or a precision, which is written in the format or, with `*`, is an argument.
    fn amount(&mut self, format: &mut &str) -> Option<usize> {
        let amount = match format.strip_prefix('*') {
            Some(rest) => {
                *format = rest;
                (self.number(4)? as i32).unsigned_abs()
            }
            None => take(format, |letter| letter.is_ascii_digit()).parse().unwrap_or(0),
        };
        Some((amount as usize).min(WIDEST))
    }

    /// Fills in `format`. `None` if the arguments do not fit it.
    pub fn print(mut self, mut format: &str, function_at: impl Fn(u64) -> String) -> Option<String> {
        let mut message = String::new();
        while let Some((plain, rest)) = format.split_once('%') {
            message.push_str(plain);
            format = rest;
            let flags = take(&mut format, |letter| "-+ #0".contains(letter));
            let width = self.amount(&mut format)?;
            let precision =
                if take(&mut format, |letter| letter == '.').is_empty() { None } else { self.amount(&mut format) };
            let size = match take(&mut format, |letter| "hlLzZt".contains(letter)) {
                "hh" => 1,
                "h" => 2,
                "" => 4,
                "ll" | "L" => 8,
                _ => self.word,
            };
            let (conversion, rest) = format.split_at_checked(1)?;
            format = rest;
            let unused = 64 - 8 * size;
            let value = match conversion {
                "%" => "%".to_owned(),
                "c" => char::from(self.number(1)? as u8).to_string(),
                "s" => self.text()?.chars().take(precision.unwrap_or(usize::MAX)).collect(),
                "d" | "i" => ((self.number(size)? << unused).cast_signed() >> unused).to_string(),
                "u" => self.number(size)?.to_string(),
                "o" => format!("{:o}", self.number(size)?),
                "x" if flags.contains('#') => format!("{:#x}", self.number(size)?),
                "x" => format!("{:x}", self.number(size)?),
                "X" => format!("{:X}", self.number(size)?),
                "p" => match take(&mut format, |letter| letter.is_ascii_alphanumeric()) {
                    "s" | "S" | "f" | "F" => function_at(self.number(self.word)?),
                    "" | "x" | "K" | "e" => format!("{:#x}", self.number(self.word)?),
                    // What the pointer leads to may be gone later, so the kernel has printed it already.
                    _ => self.text()?,
                },
                _ => return None,
            };
            message += &match (flags.contains('-'), flags.contains('0')) {
                (true, _) => format!("{value:<width$}"),
                (_, true) if !value.starts_with('-') && !flags.contains('#') => format!("{value:0>width$}"),
                _ => format!("{value:>width$}"),
            };
        }
        Some(message + format)
    }
}

/// Takes the leading letters that `belongs` accepts off `text`.
fn take<'a>(text: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|letter| !belongs(letter)).unwrap_or(text.len()));
    *text = rest;
    taken
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_arguments_fill_their_format() {
        let formats = PrintkFormats::parse(br#"0x1000 : "%s has %d of %03llu%%, %#x %-4s|%hd in %ps\n""#);
        let numbers = [&(-3_i32).to_le_bytes()[..], &42_u64.to_le_bytes(), &255_u32.to_le_bytes()].concat();
        let bytes = [b"queue\0\0\0", &numbers[..], b"ab\0\0\xfe\xff\0\0", &7_u64.to_le_bytes()].concat();
        let print = |bytes| {
            let arguments = Arguments { bytes, word: 8, is_big_endian: false, at: 0 };
            arguments.print(formats.get(0x1000).unwrap(), |address| format!("function{address}"))
        };
        assert_eq!(print(&bytes).unwrap(), "queue has -3 of 042%, 0xff ab  |-2 in function7\n");
        assert_eq!(print(&bytes[..30]), None);
    }
}
