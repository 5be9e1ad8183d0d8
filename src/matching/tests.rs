//! Tests of the layer as a whole, on records in memory and on the real corpus.

mod checking;
mod memory;
mod records;
mod resolving;
mod sweep;
