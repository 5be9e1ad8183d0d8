//! The bytes of a cursor: each field in turn, as a big-endian number of a fixed width.
//!
//! The position comes last and has no tag. Its kinds are told apart by their lengths.

use nvd_mcp_arguments::{Moment, Window};

use super::{Cursor, FeedKey, Position, QueryHash};
use crate::mirror::SortPosition;

/// The first byte. A change of the layout needs a new one.
const VERSION: u64 = 1;

pub const QUERY_BYTES: usize = 5;
const SECONDS_BYTES: usize = 4;
const PAGE_BYTES: usize = 3;
/// The width of a total or an offset.
const COUNT_BYTES: usize = 4;
/// The width of a time, in milliseconds since the earliest that there is.
const TIME_BYTES: usize = 6;
const YEAR_BYTES: usize = 2;
const CVE_NUMBER_BYTES: usize = 5;
/// The width of each of the two numbers of a place in the mirror.
const PLACE_PART_BYTES: usize = 8;
const GENERATION_BYTES: usize = 4;

const WINDOW_BYTES: usize = 2 * TIME_BYTES;
const BACKWARDS_BYTES: usize = WINDOW_BYTES + COUNT_BYTES;
const IN_MIRROR_BYTES: usize = 2 * PLACE_PART_BYTES + GENERATION_BYTES;
const IN_MIRROR_WITH_WINDOW_BYTES: usize = WINDOW_BYTES + IN_MIRROR_BYTES;

/// Reads up to eight bytes as a number.
pub fn big_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// Returns the bytes of a cursor.
pub fn write(cursor: &Cursor) -> Vec<u8> {
    let mut encoder = Encoder(Vec::with_capacity(64));
    encoder.number(VERSION, 1);
    encoder.number(cursor.tool.into(), 1);
    encoder.number(cursor.query.0, QUERY_BYTES);
    encoder.number((cursor.issued_at.millis() / 1000) as u64, SECONDS_BYTES);
    encoder.number(cursor.page, PAGE_BYTES);
    encoder.number(cursor.total, COUNT_BYTES);
    encoder.position(cursor.position);
    encoder.0
}

/// Reads what [`write`] wrote. Returns `None` for another version, or if bytes are missing.
pub fn read(bytes: &[u8]) -> Option<Cursor> {
    let mut decoder = Decoder(bytes);
    if decoder.number(1)? != VERSION {
        return None;
    }
    Some(Cursor {
        tool: decoder.number(1)? as u8,
        query: QueryHash(decoder.number(QUERY_BYTES)?),
        issued_at: Moment::from_millis(decoder.number(SECONDS_BYTES)? as i64 * 1000),
        page: decoder.number(PAGE_BYTES)?,
        total: decoder.number(COUNT_BYTES)?,
        position: decoder.position()?,
    })
}

/// The bytes that have been written so far.
struct Encoder(Vec<u8>);

impl Encoder {
    /// Appends the lowest `width` bytes of `number`.
    fn number(&mut self, number: u64, width: usize) {
        self.0.extend_from_slice(&number.to_be_bytes()[8 - width..]);
    }

    fn time(&mut self, time: Moment) {
        self.number(time.since(Moment::MIN) as u64, TIME_BYTES);
    }

    fn window(&mut self, window: Window) {
        self.time(window.start);
        self.time(window.end);
    }

    fn position(&mut self, position: Position) {
        if let Some(window) = position.window() {
            self.window(window);
        }
        match position {
            Position::Offset(offset) | Position::Backwards { offset, .. } => {
                self.number(offset, COUNT_BYTES);
            }
            Position::InSlice { slice, last, .. } => {
                self.window(slice);
                self.time(last.time);
                self.number(last.year.into(), YEAR_BYTES);
                self.number(last.number, CVE_NUMBER_BYTES);
            }
            Position::InMirror {
                last, generation, ..
            } => {
                self.number(last.value as u64, PLACE_PART_BYTES);
                self.number(last.tie as u64, PLACE_PART_BYTES);
                self.number(generation.into(), GENERATION_BYTES);
            }
        }
    }
}

/// The bytes that have not been read yet.
struct Decoder<'a>(&'a [u8]);

impl Decoder<'_> {
    fn number(&mut self, width: usize) -> Option<u64> {
        self.0.split_off(..width).map(big_endian)
    }

    fn time(&mut self) -> Option<Moment> {
        Some(Moment::MIN.plus(self.number(TIME_BYTES)? as i64))
    }

    fn window(&mut self) -> Option<Window> {
        Some(Window {
            start: self.time()?,
            end: self.time()?,
        })
    }

    fn position(&mut self) -> Option<Position> {
        match self.0.len() {
            COUNT_BYTES => Some(Position::Offset(self.number(COUNT_BYTES)?)),
            BACKWARDS_BYTES => Some(Position::Backwards {
                window: self.window()?,
                offset: self.number(COUNT_BYTES)?,
            }),
            IN_MIRROR_BYTES => self.position_in_mirror(None),
            IN_MIRROR_WITH_WINDOW_BYTES => {
                let window = self.window()?;
                self.position_in_mirror(Some(window))
            }
            _ => Some(Position::InSlice {
                window: self.window()?,
                slice: self.window()?,
                last: FeedKey {
                    time: self.time()?,
                    year: self.number(YEAR_BYTES)? as u16,
                    number: self.number(CVE_NUMBER_BYTES)?,
                },
            }),
        }
    }

    fn position_in_mirror(&mut self, window: Option<Window>) -> Option<Position> {
        Some(Position::InMirror {
            window,
            last: SortPosition {
                value: self.number(PLACE_PART_BYTES)? as i64,
                tie: self.number(PLACE_PART_BYTES)? as i64,
            },
            generation: self.number(GENERATION_BYTES)? as u32,
        })
    }
}
