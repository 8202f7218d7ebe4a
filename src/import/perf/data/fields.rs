//! Reads little-endian fields one after another. `None` means that the bytes ended too early.

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    #[inline]
    fn array<const LENGTH: usize>(&mut self) -> Option<[u8; LENGTH]> {
        let (first, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*first)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    #[inline]
    pub fn bytes(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    #[inline]
    pub fn words(&mut self, count: u64) -> Option<Words<'a>> {
        Some(Words(self.bytes(count.checked_mul(8)?)?.as_chunks().0))
    }

    /// The rest, up to a zero.
    pub fn name(self) -> &'a [u8] {
        &self.0[..memchr::memchr(0, self.0).unwrap_or(self.0.len())]
    }

    /// A length, and then text padded with zeros.
    pub fn string(&mut self) -> Option<String> {
        let length = self.u32()?;
        Some(String::from_utf8_lossy(Fields(self.bytes(length.into())?).name()).into_owned())
    }
}

#[derive(Clone, Copy, Default)]
pub struct Words<'a>(pub &'a [[u8; 8]]);

impl<'a> Words<'a> {
    #[inline]
    pub fn get(self, index: usize) -> Option<u64> {
        self.0.get(index).map(|word| u64::from_le_bytes(*word))
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u64> + 'a {
        self.0.iter().map(|word| u64::from_le_bytes(*word))
    }
}

/// The eight bytes that start every record.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub kind: u32,
    pub misc: u16,
    pub body: &'a [u8],
}

pub enum Framing {
    Incomplete,
    Damaged,
}

impl<'a> Record<'a> {
    pub const HEADER_BYTES: usize = 8;

    #[inline]
    pub fn starting(bytes: &'a [u8]) -> Result<Self, Framing> {
        let mut fields = Fields(bytes);
        let (Some(kind), Some(misc), Some(size)) = (fields.u32(), fields.u16(), fields.u16()) else {
            return Err(Framing::Incomplete);
        };
        let length =
            usize::from(size).checked_sub(Self::HEADER_BYTES).filter(|_| kind < 256).ok_or(Framing::Damaged)?;
        Ok(Self { kind, misc, body: fields.0.get(..length).ok_or(Framing::Incomplete)? })
    }

    #[inline]
    pub fn size(&self) -> usize {
        Self::HEADER_BYTES + self.body.len()
    }

    pub fn is_in_kernel(&self) -> bool {
        self.misc & 7 == 1
    }
}

/// `PERF_RECORD_…`
pub mod kind {
    pub const MMAP: u32 = 1;
    pub const LOST: u32 = 2;
    pub const COMM: u32 = 3;
    pub const EXIT: u32 = 4;
    pub const FORK: u32 = 7;
    pub const SAMPLE: u32 = 9;
    pub const MMAP2: u32 = 10;
    pub const LOST_SAMPLES: u32 = 13;
    pub const SWITCH: u32 = 14;
    pub const SWITCH_CPU_WIDE: u32 = 15;
    pub const KSYMBOL: u32 = 17;
    pub const CALLCHAIN_DEFERRED: u32 = 22;
    /// From here on the records are perf's own, not the kernel's.
    pub const ATTR: u32 = 64;
    pub const TRACING_DATA: u32 = 66;
    pub const BUILD_ID: u32 = 67;
    pub const FINISHED_ROUND: u32 = 68;
    pub const AUXTRACE: u32 = 71;
    pub const EVENT_UPDATE: u32 = 78;
    pub const FEATURE: u32 = 80;
    pub const COMPRESSED: u32 = 81;
    pub const COMPRESSED2: u32 = 83;
}
