//! `nvd_check_product`: tells whether a version of a product is affected.
//!
//! This file chooses the data to ask: OSV's advisories for a package URL, and NVD's CVEs for
//! anything else.

mod live;
mod package;
mod product;
mod typed;

use nvd_mcp_arguments::quoted;

use super::{Answer, Call};
use crate::model::{
    Purl, PurlKind,
    error::{Code, ToolError},
    generated::arguments::NvdCheckProductArgs,
};

const PURL_SCHEME: &str = "pkg:";

/// Answers with the number of CVEs of each verdict, and a page of those that may apply.
pub async fn nvd_check_product(
    call: &mut Call<'_>,
    mut args: NvdCheckProductArgs,
) -> Result<Answer, ToolError> {
    if !is_purl(&args.product) {
        return product::check(call, &args).await;
    }
    let purl = Purl::parse(&args.product).map_err(|error| {
        let message =
            format!("product is no valid purl ({error}). Send one such as pkg:npm/lodash@4.17.20.");
        invalid_argument("product", message)
    })?;
    match &purl.kind {
        PurlKind::Package(ecosystem) => package::check(call, *ecosystem, &purl, &args).await,
        // A generic purl is no more than a product's name and version.
        PurlKind::Other(purl_type) if purl_type == "generic" => {
            args.product = purl.name;
            args.version = args.version.or(purl.version);
            product::check(call, &args).await
        }
        PurlKind::Distribution(_) => Err(invalid_argument(
            "product",
            "product is a distribution's package, whose backported fixes neither NVD nor these \
             advisories know. Ask its security tracker, or send the upstream product's name and \
             version.",
        )),
        PurlKind::Other(purl_type) => {
            let message = format!(
                "Purls of the type {} are not matched. Send the product's name.",
                quoted(purl_type)
            );
            Err(invalid_argument("product", message))
        }
    }
}

fn is_purl(product: &str) -> bool {
    product
        .get(..PURL_SCHEME.len())
        .is_some_and(|scheme| scheme.eq_ignore_ascii_case(PURL_SCHEME))
}

/// Makes the error for a wrong value of the argument called `field`.
fn invalid_argument(field: &str, message: impl Into<String>) -> ToolError {
    ToolError::new(Code::InvalidInput, message).with("field", field)
}
