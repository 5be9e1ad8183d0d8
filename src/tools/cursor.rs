//! Cursors: stateless, signed, and short enough for a model to copy without a slip.
//!
//! A token is `payload.signature` in URL-safe Base64, at most 97 characters. The payload is the
//! fields of [`Cursor`] as big-endian numbers; the signature is 128 bits of HMAC-SHA-256.

mod secret;

use std::time::Duration;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use nvd_mcp_arguments::{Moment, Window};
pub use secret::Secret;
use sha2::{Digest, Sha256};

use crate::{
    mirror::Place,
    model::error::{Code, ToolError},
};

const VERSION: u64 = 1;
const SIGNATURE_BYTES: usize = 16;
const QUERY_BYTES: usize = 5;

#[derive(Debug, Clone, PartialEq)]
pub struct Cursor {
    /// An index into the tools.
    pub tool: u8,
    pub query: QueryHash,
    /// Kept to the second.
    pub issued_at: Moment,
    /// The number of the page that it leads to.
    pub page: u64,
    /// The result's size when it was issued.
    pub total: u64,
    pub position: Position,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Position {
    /// The offset of the next row.
    From(u64),
    /// In a walk from the end of a window, the offset of the last row served.
    Before { window: Window, offset: u64 },
    /// In a walk by time slices, the slice and the last record served from it.
    After {
        window: Window,
        slice: Window,
        last: SortKey,
    },
    /// In the mirror: the last record served, and the mirror's generation then.
    Past {
        window: Option<Window>,
        last: Place,
        generation: u32,
    },
}

/// A CVE's place in a feed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SortKey {
    pub time: Moment,
    pub year: u16,
    /// Below 2^40.
    pub number: u64,
}

/// Tells a caller that the filters have changed. The signature, not this, stops forgery.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct QueryHash(u64);

impl QueryHash {
    pub fn of(query: &str) -> Self {
        Self(big_endian(&Sha256::digest(query)[..QUERY_BYTES]))
    }
}

pub fn invalid(reason: &str, problem: &str) -> ToolError {
    ToolError::new(
        Code::InvalidCursor,
        format!("The cursor {problem}, or leave cursor out to start again."),
    )
    .with("reason", reason)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .fold(0, |number, &byte| number << 8 | u64::from(byte))
}

fn signer(secret: &[u8], payload: &str) -> Hmac<Sha256> {
    <Hmac<Sha256> as KeyInit>::new_from_slice(secret)
        .expect("HMAC takes a key of any length")
        .chain_update(payload)
}

impl Cursor {
    pub fn seal(&self, secret: &[u8]) -> String {
        let time = |moment: Moment| (moment.since(Moment::MIN) as u64, 6);
        let seconds = (self.issued_at.millis() / 1000) as u64;
        let mut numbers = vec![
            (VERSION, 1),
            (self.tool.into(), 1),
            (self.query.0, QUERY_BYTES),
            (seconds, 4),
            (self.page, 3),
            (self.total, 4),
        ];
        match self.position {
            Position::From(offset) => numbers.push((offset, 4)),
            Position::Before { window, offset } => {
                numbers.extend([time(window.start), time(window.end), (offset, 4)])
            }
            Position::After {
                window,
                slice,
                last,
            } => {
                numbers.extend(
                    [window.start, window.end, slice.start, slice.end, last.time].map(time),
                );
                numbers.extend([(last.year.into(), 2), (last.number, 5)]);
            }
            Position::Past {
                window,
                last,
                generation,
            } => {
                numbers.extend(
                    window
                        .into_iter()
                        .flat_map(|window| [time(window.start), time(window.end)]),
                );
                numbers.extend([
                    (last.value as u64, 8),
                    (last.tie as u64, 8),
                    (generation.into(), 4),
                ]);
            }
        }
        let bytes: Vec<u8> = numbers
            .into_iter()
            .flat_map(|(number, width)| number.to_be_bytes().into_iter().skip(8 - width))
            .collect();
        let payload = BASE64.encode(bytes);
        let signature =
            BASE64.encode(&signer(secret, &payload).finalize().into_bytes()[..SIGNATURE_BYTES]);
        format!("{payload}.{signature}")
    }

    pub fn open(token: &str, secret: &[u8], ttl: Duration, now: Moment) -> Result<Self, ToolError> {
        const COPY_IT: &str = "Copy pagination.nextCursor exactly";
        let parts = token
            .split_once('.')
            .filter(|(_, signature)| !signature.contains('.'));
        let (payload, signature) = parts.ok_or_else(|| {
            invalid(
                "format",
                &format!("is not a cursor, or was cut short. {COPY_IT}"),
            )
        })?;
        let tag = BASE64
            .decode(signature)
            .ok()
            .filter(|tag| tag.len() == SIGNATURE_BYTES);
        if tag.is_none_or(|tag| signer(secret, payload).verify_truncated_left(&tag).is_err()) {
            let problem = format!(
                "was altered, cut short or signed with another secret ({} characters arrived). {COPY_IT}",
                token.len()
            );
            return Err(invalid("signature", &problem)
                .with("tokenLength", token.len())
                .with("signatureLength", signature.len()));
        }
        let cursor = BASE64
            .decode(payload)
            .ok()
            .and_then(|bytes| Self::from_bytes(&bytes));
        let cursor = cursor.ok_or_else(|| {
            invalid(
                "version",
                "is from another release of nvd-mcp. Send it to that one",
            )
        })?;
        // The extra second makes up for the one that was rounded off.
        if now.since(cursor.issued_at) > ttl.as_millis() as i64 + 999 {
            return Err(invalid(
                "expired",
                &format!("is over {} s old. Use a newer one", ttl.as_secs()),
            ));
        }
        Ok(cursor)
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut fields = Fields(bytes);
        fields.number(1).filter(|&version| version == VERSION)?;
        Some(Self {
            tool: fields.number(1)? as u8,
            query: QueryHash(fields.number(QUERY_BYTES)?),
            issued_at: Moment::from_millis(fields.number(4)? as i64 * 1000),
            page: fields.number(3)?,
            total: fields.number(4)?,
            // The kinds of position differ in length.
            position: match fields.0.len() {
                4 => Position::From(fields.number(4)?),
                16 => Position::Before {
                    window: fields.window()?,
                    offset: fields.number(4)?,
                },
                length @ (20 | 32) => Position::Past {
                    window: if length == 32 {
                        Some(fields.window()?)
                    } else {
                        None
                    },
                    last: Place {
                        value: fields.number(8)? as i64,
                        tie: fields.number(8)? as i64,
                    },
                    generation: fields.number(4)? as u32,
                },
                _ => Position::After {
                    window: fields.window()?,
                    slice: fields.window()?,
                    last: SortKey {
                        time: fields.time()?,
                        year: fields.number(2)? as u16,
                        number: fields.number(5)?,
                    },
                },
            },
        })
    }
}

struct Fields<'a>(&'a [u8]);

impl Fields<'_> {
    fn number(&mut self, width: usize) -> Option<u64> {
        self.0.split_off(..width).map(big_endian)
    }

    fn time(&mut self) -> Option<Moment> {
        Some(Moment::MIN.plus(self.number(6)? as i64))
    }

    fn window(&mut self) -> Option<Window> {
        Some(Window {
            start: self.time()?,
            end: self.time()?,
        })
    }
}

#[cfg(test)]
mod tests;
