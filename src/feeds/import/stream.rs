//! Steps through JSON that is too large to hold. serde_json reads every value; only the brackets and
//! commas around them are taken here, because its own streaming goes a byte at a time.

use std::io::Read;

use serde::de::IgnoredAny;

use super::unreadable;
use crate::mirror::{MAX_RECORD_BYTES, Problem};

const CHUNK_BYTES: usize = 1 << 19;
const MAX_WHITE_SPACE_BYTES: usize = 4 << 20;

pub struct Stream<R> {
    input: R,
    buffer: Vec<u8>,
    at: usize,
    is_drained: bool,
    lines_dropped: usize,
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

impl<R: Read> Stream<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            buffer: Vec::new(),
            at: 0,
            is_drained: false,
            lines_dropped: 0,
        }
    }

    pub fn line(&self) -> usize {
        1 + self.lines_dropped + line_breaks(&self.buffer[..self.at])
    }

    /// Drops what has been taken, and at least doubles the rest.
    fn refill(&mut self) -> Result<(), Problem> {
        self.lines_dropped += line_breaks(&self.buffer[..self.at]);
        self.buffer.drain(..std::mem::take(&mut self.at));
        let wanted = CHUNK_BYTES.max(self.buffer.len());
        self.buffer.reserve(wanted);
        self.is_drained = self
            .input
            .by_ref()
            .take(wanted as u64)
            .read_to_end(&mut self.buffer)
            .map_err(unreadable)?
            < wanted;
        Ok(())
    }

    /// The next byte that is not white space, without taking it.
    pub fn peek(&mut self) -> Result<Option<u8>, Problem> {
        let mut skipped = 0;
        loop {
            let rest = &self.buffer[self.at..];
            let white_space = rest.len() - rest.trim_ascii_start().len();
            self.at += white_space;
            skipped += white_space;
            if skipped > MAX_WHITE_SPACE_BYTES {
                let problem = "it has more than 4 MiB of white space in a row, as no real data does. Check where it came from";
                return Err(Problem::Input(problem.into()));
            }
            if self.at < self.buffer.len() || self.is_drained {
                return Ok(self.buffer.get(self.at).copied());
            }
            self.refill()?;
        }
    }

    fn take_if(&mut self, byte: u8) -> Result<bool, Problem> {
        let is_next = self.peek()? == Some(byte);
        self.at += usize::from(is_next);
        Ok(is_next)
    }

    pub fn take(&mut self, byte: u8) -> Result<(), Problem> {
        match self.take_if(byte)? {
            true => Ok(()),
            false => Err(invalid(self.line(), self.at == self.buffer.len())),
        }
    }

    /// Takes the brackets and commas of an array or object, and lets `item` take what is between them.
    pub fn each(
        &mut self,
        [open, close]: [u8; 2],
        mut item: impl FnMut(&mut Self) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        self.take(open)?;
        if self.take_if(close)? {
            return Ok(());
        }
        loop {
            item(self)?;
            if !self.take_if(b',')? {
                return self.take(close);
            }
        }
    }

    /// The text of the next value, which is valid JSON.
    pub fn value(&mut self) -> Result<&str, Problem> {
        self.peek()?;
        let length = loop {
            let rest = &self.buffer[self.at..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            // A number that is cut after its sign, point or exponent mark reads as invalid, not as short.
            let may_be_cut =
                !self.is_drained && rest.last().is_some_and(|byte| b"+-.eE".contains(byte));
            match values.next() {
                // A number at the very end may go on.
                Some(Ok(_)) if values.byte_offset() < rest.len() || self.is_drained => {
                    break values.byte_offset();
                }
                Some(Err(error)) if !error.is_eof() && !may_be_cut => {
                    return Err(invalid(self.line() + error.line() - 1, false));
                }
                _ if self.is_drained => return Err(invalid(self.line(), true)),
                _ if rest.len() * 2 > MAX_RECORD_BYTES => {
                    let problem = format!(
                        "the value at line {} is too large to be a record. {}",
                        self.line(),
                        super::unpack::ACCEPTED
                    );
                    return Err(Problem::Input(problem));
                }
                _ => self.refill()?,
            }
        };
        self.at += length;
        str::from_utf8(&self.buffer[self.at - length..self.at]).map_err(|_| {
            Problem::Input(format!(
                "the text before line {} is not UTF-8. Save it as UTF-8",
                self.line() + 1
            ))
        })
    }
}

fn invalid(line: usize, is_cut: bool) -> Problem {
    let what = if is_cut {
        "is cut short"
    } else {
        "is not valid"
    };
    Problem::Input(format!(
        "its JSON {what} at line {line}. Copy or download it again"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_read_whole_wherever_the_buffer_ends() {
        let values = [
            r#"{"a":[-1.5e+10,2E-3,true,null,"\u00e9\"é"]}"#,
            "-12.25e+3",
            "false",
        ];
        let text = format!("[{}]", values.join(" ,\n"));
        for cut in 0..=text.len() {
            let padded = " ".repeat(CHUNK_BYTES - cut) + &text;
            let mut read = Vec::new();
            let item =
                |stream: &mut Stream<_>| stream.value().map(|value| read.push(value.to_owned()));
            Stream::new(padded.as_bytes())
                .each(*b"[]", item)
                .unwrap_or_else(|problem| panic!("{cut}: {problem}"));
            assert_eq!(read, values);
        }
    }
}
