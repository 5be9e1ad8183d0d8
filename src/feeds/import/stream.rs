//! Steps through JSON that is too large to hold in memory.
//!
//! serde_json reads every value. Only the brackets and commas around the values are read here,
//! because its own streaming goes a byte at a time.

use std::io::Read;

use serde::de::IgnoredAny;

use super::ImportError;
use crate::mirror::{LoadError, MAX_RECORD_BYTES};

const CHUNK_BYTES: usize = 1 << 19;
const MAX_WHITE_SPACE_BYTES: usize = 4 << 20;

/// The brackets around the items of an array, or the members of an object.
pub struct Brackets {
    open: u8,
    close: u8,
}

pub const ARRAY: Brackets = Brackets {
    open: b'[',
    close: b']',
};
pub const OBJECT: Brackets = Brackets {
    open: b'{',
    close: b'}',
};

/// A position in a JSON text, with a buffer of what follows it.
pub struct JsonStream<R> {
    input: R,
    buffer: Vec<u8>,
    /// The index in `buffer` of the first byte that has not been consumed.
    position: usize,
    /// Whether the end of the input is in `buffer`.
    is_input_exhausted: bool,
    /// How many line breaks came before the start of `buffer`.
    earlier_line_breaks: usize,
}

fn count_line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

impl<R: Read> JsonStream<R> {
    pub fn new(input: R) -> Self {
        Self {
            input,
            buffer: Vec::new(),
            position: 0,
            is_input_exhausted: false,
            earlier_line_breaks: 0,
        }
    }

    /// Returns the number of the current line, counted from 1.
    pub fn line(&self) -> usize {
        1 + self.earlier_line_breaks + count_line_breaks(&self.buffer[..self.position])
    }

    /// Drops the consumed bytes, and reads enough to at least double the rest.
    fn refill(&mut self) -> Result<(), LoadError> {
        self.earlier_line_breaks += count_line_breaks(&self.buffer[..self.position]);
        self.buffer.drain(..self.position);
        self.position = 0;
        let wanted = CHUNK_BYTES.max(self.buffer.len());
        self.buffer.reserve(wanted);
        let mut chunk = self.input.by_ref().take(wanted as u64);
        let received = chunk
            .read_to_end(&mut self.buffer)
            .map_err(ImportError::Damaged)?;
        self.is_input_exhausted = received < wanted;
        Ok(())
    }

    /// Skips white space, and returns the next byte without consuming it, or `None` at the end.
    pub fn peek(&mut self) -> Result<Option<u8>, LoadError> {
        let mut skipped = 0;
        loop {
            let rest = &self.buffer[self.position..];
            let white_space = rest.len() - rest.trim_ascii_start().len();
            self.position += white_space;
            skipped += white_space;
            if skipped > MAX_WHITE_SPACE_BYTES {
                return Err(ImportError::TooMuchWhiteSpace.into());
            }
            if self.position < self.buffer.len() || self.is_input_exhausted {
                return Ok(self.buffer.get(self.position).copied());
            }
            self.refill()?;
        }
    }

    /// Consumes `byte` if it comes next, and returns whether it did.
    fn consume_if(&mut self, byte: u8) -> Result<bool, LoadError> {
        let is_next = self.peek()? == Some(byte);
        if is_next {
            self.position += 1;
        }
        Ok(is_next)
    }

    /// Consumes `byte`, and fails if anything else comes next.
    pub fn consume(&mut self, byte: u8) -> Result<(), LoadError> {
        if self.consume_if(byte)? {
            return Ok(());
        }
        let line = self.line();
        if self.position == self.buffer.len() {
            return Err(ImportError::TruncatedJson { line }.into());
        }
        Err(ImportError::InvalidJson { line }.into())
    }

    /// Consumes the brackets and commas of an array or object, and calls `read_item` to consume
    /// each item or member between them.
    pub fn for_each_in(
        &mut self,
        brackets: Brackets,
        mut read_item: impl FnMut(&mut Self) -> Result<(), LoadError>,
    ) -> Result<(), LoadError> {
        self.consume(brackets.open)?;
        if self.consume_if(brackets.close)? {
            return Ok(());
        }
        loop {
            read_item(self)?;
            if !self.consume_if(b',')? {
                return self.consume(brackets.close);
            }
        }
    }

    /// Consumes the next value and returns its text, which is valid JSON.
    pub fn value(&mut self) -> Result<&str, LoadError> {
        self.peek()?;
        let length = self.buffer_next_value()?;
        let start = self.position;
        self.position += length;
        str::from_utf8(&self.buffer[start..self.position]).map_err(|_| {
            let line = self.line() + 1;
            ImportError::NotUtf8 { line }.into()
        })
    }

    /// Reads until the whole of the next value is in the buffer, and returns its length.
    fn buffer_next_value(&mut self) -> Result<usize, LoadError> {
        loop {
            let rest = &self.buffer[self.position..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter::<IgnoredAny>();
            // A number that is cut after its sign, point or exponent mark reads as invalid, not as
            // too short.
            let may_be_cut_number =
                !self.is_input_exhausted && rest.last().is_some_and(|byte| b"+-.eE".contains(byte));
            match values.next() {
                // A number at the very end of the buffer may go on.
                Some(Ok(_)) if values.byte_offset() < rest.len() || self.is_input_exhausted => {
                    return Ok(values.byte_offset());
                }
                Some(Err(error)) if !error.is_eof() && !may_be_cut_number => {
                    let line = self.line() + error.line() - 1;
                    return Err(ImportError::InvalidJson { line }.into());
                }
                _ => {}
            }
            if self.is_input_exhausted {
                return Err(ImportError::TruncatedJson { line: self.line() }.into());
            }
            if rest.len() * 2 > MAX_RECORD_BYTES {
                return Err(ImportError::ValueTooLarge { line: self.line() }.into());
            }
            self.refill()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_array(text: &str) -> Result<Vec<String>, LoadError> {
        let mut items = Vec::new();
        JsonStream::new(text.as_bytes()).for_each_in(ARRAY, |stream| {
            items.push(stream.value()?.to_owned());
            Ok(())
        })?;
        Ok(items)
    }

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
            let items = read_array(&padded).unwrap_or_else(|error| panic!("{cut}: {error}"));
            assert_eq!(items, values);
        }
    }

    #[test]
    fn broken_json_is_refused_with_its_line() {
        for (text, expected) in [
            ("[1,\n2", "is cut short at line 2"),
            ("[1,\n{\"a\":", "is cut short at line 2"),
            ("[1\n\n2]", "is not valid at line 3"),
            ("[1,\n{\n\"a\" 1}]", "is not valid at line 3"),
        ] {
            let message = read_array(text).unwrap_err().to_string();
            assert!(message.contains(expected), "{text}: {message}");
        }
    }
}
