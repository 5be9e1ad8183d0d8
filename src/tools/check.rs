//! `nvd_check_product`: tells whether a version of a product is affected.
//!
//! This file chooses the data to ask: OSV's advisories for a package, NVD's CVEs for a product, and
//! both for a name that could be either.

mod live;
mod namesakes;
mod outcome;
mod package;
mod package_name;
mod printed;
mod product;
mod typed;

use nvd_mcp_arguments::quoted;
use outcome::{Item, Outcome};
use package_name::{PackageName, TypedPackage};
use serde_json::json;
use typed::TypedProduct;

use super::{Answer, Call, paging::Pager};
use crate::model::{
    Purl, PurlKind,
    error::{Code, ToolError},
    generated::arguments::NvdCheckProductArgs,
    records::object,
};

const PURL_SCHEME: &str = "pkg:";

/// Answers with the number of CVEs of each verdict, and a page of those that may apply.
pub async fn nvd_check_product(
    call: &mut Call<'_>,
    args: NvdCheckProductArgs,
) -> Result<Answer, ToolError> {
    let cursor_binding = json!([
        args.product,
        args.version,
        args.vendor,
        args.ecosystem,
        args.platform,
        args.cve_id.as_ref().map(ToString::to_string),
        args.with_set_aside,
    ]);
    let pager = Pager::new(call, &cursor_binding.to_string(), args.paging()).await?;
    let page_size = args.page_size;
    let Outcome { summary, items } = if is_purl(&args.product) {
        check_purl(call, args).await?
    } else {
        check_name(call, &args).await?
    };
    pager
        .answer_with_list(call, object(&summary), &items, page_size, Item::to_object)
        .await
}

async fn check_name(call: &mut Call<'_>, args: &NvdCheckProductArgs) -> Result<Outcome, ToolError> {
    let typed = TypedPackage::read(args)?;
    let is_product = args.ecosystem.is_none()
        && (args.vendor.is_some() || typed.name.contains(' ') || typed.name.starts_with("cpe:"));
    match typed.ecosystem {
        _ if is_product => check_product(call, args).await,
        Some(ecosystem) if args.ecosystem.is_none() && typed.name.contains('/') => {
            namesakes::check_path(call, typed.in_ecosystem(ecosystem), args).await
        }
        Some(ecosystem) => package::check(call, typed.in_ecosystem(ecosystem), args).await,
        None => namesakes::check(call, &typed, args).await,
    }
}

async fn check_product(
    call: &mut Call<'_>,
    args: &NvdCheckProductArgs,
) -> Result<Outcome, ToolError> {
    let typed = TypedProduct::read(args)?;
    product::judge(call, &typed, args)
        .await?
        .into_outcome(call, args)
}

async fn check_purl(
    call: &mut Call<'_>,
    mut args: NvdCheckProductArgs,
) -> Result<Outcome, ToolError> {
    let purl = Purl::parse(&args.product).map_err(|error| {
        let message =
            format!("product is no valid purl ({error}). Send one such as pkg:npm/lodash@4.17.20.");
        invalid_argument("product", message)
    })?;
    match &purl.kind {
        PurlKind::Package(ecosystem) => {
            let package = PackageName {
                ecosystem: *ecosystem,
                name: purl.name,
                version: args.version.clone().or(purl.version),
            };
            package::check(call, package, &args).await
        }
        // A generic purl is no more than a product's name and version.
        PurlKind::Other(purl_type) if purl_type == "generic" => {
            args.product = purl.name;
            args.version = args.version.or(purl.version);
            check_product(call, &args).await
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
