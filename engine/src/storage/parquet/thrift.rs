//! A cursor over Thrift's compact protocol, in which footers are written.
//!
//! The parquet crate decodes a footer whole, and refuses all of it for one bad statistic. This
//! allocates nothing and lets a query decode only the column chunks that it asks about. Every
//! method gives `None` for malformed bytes.

pub const TRUE: u8 = 1;
pub const FALSE: u8 = 2;
const BYTE: u8 = 3;
const I16: u8 = 4;
pub const I32: u8 = 5;
pub const I64: u8 = 6;
const DOUBLE: u8 = 7;
pub const BINARY: u8 = 8;
pub const LIST: u8 = 9;
const SET: u8 = 10;
const MAP: u8 = 11;
pub const STRUCT: u8 = 12;
const UUID: u8 = 13;

/// Deeper than any structure in the Parquet format.
const MAX_DEPTH: u8 = 32;

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    /// The bytes not yet read.
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    #[inline]
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    #[inline]
    pub fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.rest.split_off(..usize::try_from(length).ok()?)
    }

    #[inline]
    pub fn varint(&mut self) -> Option<u64> {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f).checked_shl(shift)?;
            if byte < 0x80 {
                return Some(value);
            }
            shift += 7;
        }
    }

    /// An `I32` or an `I64`.
    pub fn integer(&mut self) -> Option<i64> {
        let zigzag = self.varint()?;
        Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64))
    }

    pub fn binary(&mut self) -> Option<&'a [u8]> {
        let length = self.varint()?;
        self.take(length)
    }

    /// Reads the head of a list, and gives its length and the kind of its elements.
    fn list_head(&mut self) -> Option<(usize, u8)> {
        let head = self.byte()?;
        let length = if head >> 4 == 15 { self.varint()? } else { u64::from(head >> 4) };
        (length <= self.rest.len() as u64).then_some((length as usize, head & 15))
    }

    /// Reads the head of a list of that kind, and gives its length.
    pub fn list(&mut self, kind: u8) -> Option<usize> {
        let (length, found) = self.list_head()?;
        (length == 0 || found == kind).then_some(length)
    }

    /// Reads a struct. `field` gets each field's id and kind, and must read or skip its value.
    #[inline]
    pub fn fields(
        &mut self,
        mut field: impl FnMut(&mut Self, i64, u8) -> Option<()>,
    ) -> Option<()> {
        let mut id = 0i64;
        loop {
            let head = self.byte()?;
            id = match head >> 4 {
                _ if head == 0 => return Some(()),
                0 => self.integer()?,
                delta => id.checked_add(delta.into())?,
            };
            field(self, id, head & 15)?;
        }
    }

    /// Passes over the value of a field.
    #[inline]
    pub fn skip(&mut self, kind: u8) -> Option<()> {
        self.skip_at(kind, 0)
    }

    #[inline]
    fn skip_at(&mut self, kind: u8, depth: u8) -> Option<()> {
        match kind {
            TRUE | FALSE => Some(()),
            I16 | I32 | I64 => self.varint().map(drop),
            BINARY => self.binary().map(drop),
            BYTE => self.take(1).map(drop),
            DOUBLE => self.take(8).map(drop),
            UUID => self.take(16).map(drop),
            _ if depth < MAX_DEPTH => self.skip_container(kind, depth + 1),
            _ => None,
        }
    }

    fn skip_container(&mut self, kind: u8, depth: u8) -> Option<()> {
        // A boolean takes no byte in a field, but one in a collection.
        let element = |kind| if matches!(kind, TRUE | FALSE) { BYTE } else { kind };
        match kind {
            STRUCT => self.fields(|cursor, _, kind| cursor.skip_at(kind, depth)),
            LIST | SET => {
                let (length, kind) = self.list_head()?;
                (0..length).try_for_each(|_| self.skip_at(element(kind), depth))
            }
            MAP => {
                let length = self.varint()?;
                let kinds = if length == 0 { 0 } else { self.byte()? };
                (0..length).try_for_each(|_| {
                    self.skip_at(element(kinds >> 4), depth)?;
                    self.skip_at(element(kinds & 15), depth)
                })
            }
            _ => None,
        }
    }
}
