//! Reads a plain list of products, such as `nvd_check_stack` takes, as a service's inventory.

use std::path::Path;

use super::{
    Component, FormatError, Input, Inventory, InventoryGap, NamedProduct, Outcome, Pasted,
    ReadError,
    gap::DescribedGap,
    limits::{LimitError, Syntax, check_lock_file},
    typed::{PackageName, TypedPackage, TypedProduct, TypedPurl, distribution, gap_of},
};
use crate::{
    matching::{Name, Platforms, ProductQuery},
    model::{
        Ecosystem, Gap,
        error::ToolError,
        generated::arguments::{NvdCheckProductArgs, NvdCheckStackArgs},
    },
};

/// The format's name in a report.
pub const PRODUCT_LIST_FORMAT: &str = "products";

#[derive(Debug, thiserror::Error)]
#[error("it names no product with a version. Write each on a line, such as nginx 1.18.0")]
struct NoProducts;

impl FormatError for NoProducts {}

/// Returns the input that the list at `path` is. `text` is the result of reading that file.
pub fn read_product_list(path: &str, text: Result<String, impl Into<ReadError>>) -> Input {
    let read = text
        .map_err(Into::into)
        .and_then(|text| inventory_of(&text));
    let outcome = read.map_or_else(Outcome::Failed, |inventory| Outcome::Read {
        format: PRODUCT_LIST_FORMAT,
        inventory: Box::new(inventory),
        location: Path::new(path)
            .file_name()
            .unwrap_or_default()
            .display()
            .to_string(),
    });
    Input {
        path: path.into(),
        outcome,
    }
}

fn inventory_of(text: &str) -> Result<Inventory, ReadError> {
    check_lock_file(text, Syntax::Lines)?;
    let mut pasted = Pasted::read_as_typed(text);
    let limit = NvdCheckStackArgs::MOST_PRODUCTS as usize;
    if pasted.products.len() > limit {
        return Err(LimitError::TooMany {
            limit,
            what: "products",
        }
        .into());
    }
    let mut inventory = Inventory::default();
    for part in pasted.take_inventories() {
        inventory.append(part);
    }
    for named in &pasted.products {
        match named.to_arguments().and_then(|args| component_of(&args)) {
            Ok(component) => inventory.push(component),
            Err(error) => inventory.push(gap(label_of(named), gap_of(&error), &error.message)),
        }
    }
    // Any prose has words that could be names, and must not replace a good list.
    if inventory
        .components()
        .all(|component| component.version.is_none())
    {
        return Err(NoProducts.into());
    }
    for unread in pasted.unread {
        inventory.push(gap(unread.text, unread.reason, &unread.detail));
    }
    Ok(inventory)
}

fn label_of(named: &NamedProduct) -> String {
    match &named.version {
        Some(version) => format!("{} {version}", named.product),
        None => named.product.clone(),
    }
}

fn gap(label: String, reason: Gap, sentences: &str) -> InventoryGap {
    let detail = sentences.trim_end_matches('.').to_owned();
    DescribedGap {
        label,
        reason,
        detail,
    }
    .into()
}

/// Returns what a check with these arguments would be about, as far as that can be told without data.
fn component_of(args: &NvdCheckProductArgs) -> Result<Component, ToolError> {
    match TypedPurl::read(args)? {
        Some(TypedPurl::Package(package)) => return Ok(package_of(&package)),
        Some(TypedPurl::Installed(component)) => return Ok(*component),
        Some(TypedPurl::Product(args)) => return product_of(&args),
        None => {}
    }
    if let Some(component) = distribution::of_packaged_version(args) {
        return Ok(component);
    }
    let typed = TypedPackage::read(args)?;
    if typed.is_only_a_product(args) {
        return product_of(args);
    }
    let as_product = ProductQuery::new(Name::of_cpe("", &typed.name), None, Platforms::default());
    let is_npm = typed.is_written_as_in_npm && !as_product.is_well_known();
    match typed.ecosystem.or(is_npm.then_some(Ecosystem::Npm)) {
        Some(ecosystem) => Ok(package_of(&typed.in_ecosystem(ecosystem))),
        None => product_of(args),
    }
}

fn package_of(package: &PackageName) -> Component {
    Component::package(package.ecosystem, &package.name, package.version.as_deref())
}

fn product_of(args: &NvdCheckProductArgs) -> Result<Component, ToolError> {
    let typed = TypedProduct::read(args)?;
    // A distribution's version stays whole, so that the scan knows it for one.
    let version = match typed.installed()? {
        Some(installed) if !installed.is_packaged => Some(installed.text),
        _ => typed.version,
    };
    Ok(Component {
        products: vec![Name::of_cpe(&typed.vendor, &typed.product)],
        edition: typed.edition,
        is_typed: typed.vendor.is_empty(),
        platform: Some(typed.platform).filter(|platform| !platform.is_empty()),
        ..Component::new(&typed.product, version.as_deref(), None)
    })
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::inventory::Item;

    fn describe(item: &Item) -> String {
        match item {
            Item::Gap(gap) => format!("gap {}", gap.explanation().0),
            Item::Component(component) => {
                let ecosystem = component
                    .advisory_ecosystem()
                    .map_or("product", Ecosystem::name);
                let version = component.version.as_deref().unwrap_or("?");
                format!("{ecosystem} {} {version}", component.name)
            }
        }
    }

    #[test]
    fn each_line_becomes_what_its_check_would_be_about() {
        for (line, expected) in [
            ("PostgreSQL 14.2", "product PostgreSQL 14.2"),
            ("nginx/1.18.0", "product nginx 1.18.0"),
            ("cpe:2.3:o:acme:wall_os:7.0.1", "product wall_os 7.0.1"),
            ("anvil@4.17.15", "npm anvil 4.17.15"),
            ("node@18.2.0", "product node 18.2.0"),
            ("bolt==2.0", "PyPI bolt 2.0"),
            ("pkg:cargo/rivet@0.1.0", "crates.io rivet 0.1.0"),
            (
                "openssl 3.0.11-1~deb12u2",
                "Debian openssl 3.0.11-1~deb12u2",
            ),
        ] {
            let items = inventory_of(line).unwrap().items;
            assert_eq!(
                items.iter().map(describe).collect_vec(),
                [expected],
                "{line}"
            );
        }
    }

    #[test]
    fn a_line_that_cannot_be_checked_is_a_gap_and_a_list_of_only_such_lines_is_refused() {
        let items = inventory_of("nginx 1.18.0\npkg:bitnami/redis@7.0.0\n")
            .unwrap()
            .items;
        assert_eq!(
            items.iter().map(describe).collect_vec(),
            ["product nginx 1.18.0", "gap no_identifier"]
        );
        for text in ["", "Access denied", "<html><body>Bad gateway</body></html>"] {
            assert!(inventory_of(text).is_err(), "{text}");
        }
    }
}
