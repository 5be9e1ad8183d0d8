//! Compresses what the state file keeps of inventories and runs. Each frame has a checksum.

use std::cell::RefCell;

use serde::{Serialize, de::DeserializeOwned};
use zstd::bulk::Compressor;

use super::state_damaged;
use crate::model::error::ToolError;

thread_local! {
    /// A run has thousands of small parts, and making a compressor takes longer than compressing one.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
}

pub fn pack(bytes: &[u8]) -> Result<Vec<u8>, ToolError> {
    COMPRESSOR
        .with_borrow_mut(|compressor| {
            compressor.include_checksum(true)?;
            compressor.compress(bytes)
        })
        .map_err(state_damaged)
}

pub fn unpack(frame: &[u8]) -> Result<Vec<u8>, ToolError> {
    zstd::decode_all(frame).map_err(state_damaged)
}

pub fn pack_json(value: &impl Serialize) -> Result<Vec<u8>, ToolError> {
    pack(&serde_json::to_vec(value).map_err(state_damaged)?)
}

pub fn unpack_json<T: DeserializeOwned>(frame: &[u8]) -> Result<T, ToolError> {
    serde_json::from_slice(&unpack(frame)?).map_err(state_damaged)
}
