//! Compresses what the state file keeps of inventories and runs. Each frame has a checksum.

use std::io::{self, Write};

use serde::{Serialize, de::DeserializeOwned};

use super::state_damaged;
use crate::model::error::ToolError;

pub fn pack(bytes: &[u8]) -> Result<Vec<u8>, ToolError> {
    let compress = || -> io::Result<Vec<u8>> {
        let mut encoder = zstd::Encoder::new(Vec::new(), zstd::DEFAULT_COMPRESSION_LEVEL)?;
        encoder.include_checksum(true)?;
        // Without the size, zstd would prepare for a large input each time.
        encoder.set_pledged_src_size(Some(bytes.len() as u64))?;
        encoder.write_all(bytes)?;
        encoder.finish()
    };
    compress().map_err(state_damaged)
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
