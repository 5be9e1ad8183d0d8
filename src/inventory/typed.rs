//! Reads the name and the version of one product or package as people type them.

pub mod distribution;
mod named;
mod package_name;
mod printed;
mod product;
mod purl;

pub use package_name::{PackageName, TypedPackage};
pub use product::TypedProduct;
pub use purl::TypedPurl;

use crate::model::{
    Gap,
    error::{Code, ToolError},
};

/// Makes the error for a wrong value of the argument called `field`.
pub fn invalid_argument(field: &str, message: impl Into<String>) -> ToolError {
    ToolError::new(Code::InvalidInput, message).with("field", field)
}

/// Returns the gap that a line of a list is, if its check has failed with this error.
pub fn gap_of(error: &ToolError) -> Gap {
    match error.code {
        Code::ProductNotFound | Code::ProductAmbiguous => Gap::UnknownProduct,
        Code::InvalidInput
            if error
                .detail("field")
                .is_some_and(|field| field == "version") =>
        {
            Gap::NoVersion
        }
        Code::InvalidInput => Gap::NoIdentifier,
        _ => Gap::NoEcosystemData,
    }
}
