//! Turns an entry of a pasted list into the arguments of a check.

use nvd_mcp_arguments::Defaulted;

use crate::{
    inventory::NamedProduct,
    model::{
        error::{Code, ToolError},
        generated::arguments::NvdCheckProductArgs,
    },
};

/// These are the limits that `nvd_check_product` has for its arguments.
const MAX_NAME_BYTES: usize = 512;
const MAX_VERSION_BYTES: usize = 64;

impl NamedProduct {
    /// Returns the arguments with which `nvd_check_product` checks it.
    pub fn to_arguments(&self) -> Result<NvdCheckProductArgs, ToolError> {
        let mut names = [&self.product]
            .into_iter()
            .chain(&self.vendor)
            .chain(&self.platform);
        let version_bytes = self.version.as_ref().map_or(0, String::len);
        if names.any(|name| name.len() > MAX_NAME_BYTES) || version_bytes > MAX_VERSION_BYTES {
            let message =
                "This is too long for a name and a version. Write each product on a line.";
            return Err(ToolError::new(Code::InvalidInput, message));
        }
        let mut product = self.product.clone();
        let mut version = self.version.clone();
        if let Some(version) = version.take_if(|version| {
            self.is_written_as_in_npm && version.starts_with(char::is_alphanumeric)
        }) {
            product = format!("{product}@{version}");
        }
        Ok(NvdCheckProductArgs {
            product,
            version,
            vendor: self.vendor.clone(),
            ecosystem: None,
            platform: self.platform.clone(),
            cve_id: None,
            with_set_aside: false,
            kev_only: false,
            min_priority: None,
            since: None,
            verdicts: None,
            fields: None,
            meta_only: false,
            page_size: Defaulted {
                value: 1,
                given: false,
            },
            cursor: None,
        })
    }
}
