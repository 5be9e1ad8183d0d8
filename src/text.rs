//! Decoding, excerpts and escaping. This layer does no I/O.

pub mod encoding;
pub mod names;
pub mod terminal;
pub mod words;
