//! Tests of the layer as a whole, on records in memory and on the real corpus.

mod checking;
mod describing;
mod inferring;
mod memory;
mod records;
mod resolving;
mod sweep;
