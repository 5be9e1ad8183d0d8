//! Turns the tool spec and the NVD's JSON schemas into Rust and docs: parse, check, emit.
//!
//! Every mistake is found while checking, so only typify can fail on a [`Spec`]. This crate is
//! internal to `nvd-mcp` and has no stable API.
#![allow(missing_docs)]

mod check;
pub mod drift;
pub mod emit;
mod mistake;
mod model;
mod parse;
pub mod schema;

pub use check::check;
pub use mistake::Mistake;
pub use model::Spec;
pub use parse::SpecFile;
