//! Which of endoflife.date's products a name stands for. docs/urgency.md states the rules.

mod lines;

use std::collections::BTreeMap;

pub use lines::ProductLines;

use super::{
    Name, ProductIndex, ProductQuery, letters_of, name::are_vendors_alike, name_key,
    resolve::resolve,
};
use crate::model::{
    Ecosystem, Purl, PurlKind, System,
    lifecycle::{Identifier, Lifecycle, ReleaseLine},
};

/// Returns the identifier under which a package is looked up.
pub fn package_identifier(ecosystem: Ecosystem, name: &str) -> String {
    if ecosystem.is_go_itself(name) {
        return name_identifier("go");
    }
    format!("{}:{}", ecosystem.name(), ecosystem.key(name))
}

/// Returns the identifier under which a system's distribution is looked up.
pub fn system_identifier(system: &System) -> String {
    name_identifier(system.distribution().lifecycle_name)
}

/// Returns the release lines of a system's distribution: those of its own table, which say when the
/// free updates end, and then any others that endoflife.date has `listed`.
pub fn lines_of_system(system: &System, listed: Option<Lifecycle>) -> ProductLines {
    let distribution = system.distribution();
    let mut releases = listed.map(|listed| listed.releases).unwrap_or_default();
    for (name, end) in distribution.ends {
        let position = releases.iter().position(|line| line.name == *name);
        let listed_line = position.map(|position| releases.remove(position));
        let extended = listed_line.and_then(|line| line.eoes_from);
        releases.push(ReleaseLine {
            name: (*name).to_owned(),
            is_eol: false,
            eol_from: Some((*end).to_owned()),
            eoes_from: extended.filter(|extended| extended.as_str() > *end),
        });
    }
    ProductLines::from(Lifecycle {
        name: distribution.lifecycle_name.to_owned(),
        label: distribution.label.to_owned(),
        aliases: Vec::new(),
        identifiers: Vec::new(),
        releases,
    })
}

fn cpe_identifier(vendor: &str, product: &str) -> String {
    format!("cpe:{}:{}", letters(vendor), letters(product))
}

fn name_identifier(name: &str) -> String {
    format!("name:{}", letters(name))
}

fn letters(name: &str) -> String {
    letters_of(name).collect()
}

/// Reads one of a product's identifiers. Images and distributions' packages have other lines.
fn identifier_of(identifier: &Identifier) -> Option<String> {
    if let Some(cpe) = identifier.id.strip_prefix("cpe:") {
        let attributes = cpe.trim_start_matches("2.3").trim_start_matches([':', '/']);
        let mut after_part = attributes.split(':').skip(1);
        return Some(cpe_identifier(after_part.next()?, after_part.next()?));
    }
    let purl = Purl::parse(&identifier.id).ok()?;
    match purl.kind {
        PurlKind::Package(ecosystem) => Some(package_identifier(ecosystem, &purl.name)),
        PurlKind::Distribution(_) | PurlKind::Other(_) => None,
    }
}

/// Lists the name of the product that each identifier stands for. A product's own name wins over
/// another's alias, and otherwise the first product wins.
pub fn names_by_identifier(products: &[Lifecycle]) -> BTreeMap<String, String> {
    let mut names = BTreeMap::new();
    for product in products {
        let other_names = product.aliases.iter().chain([&product.label]);
        let identifiers = product.identifiers.iter().filter_map(identifier_of);
        for identifier in identifiers.chain(other_names.map(|name| name_identifier(name))) {
            names.entry(identifier).or_insert(product.name.clone());
        }
        names.insert(name_identifier(&product.name), product.name.clone());
    }
    names
}

/// Finds the release lines of the product that NVD has under `names`, the main one first.
pub fn find<I: ProductIndex>(
    index: &I,
    question: &ProductQuery,
    names: &[Name],
) -> Result<Option<ProductLines>, I::Error> {
    let Some(main) = names.first() else {
        return Ok(None);
    };
    for (position, _) in main.product.rmatch_indices('_') {
        let (start, line) = main.product.split_at(position);
        if line[1..].starts_with(|c: char| c.is_ascii_digit())
            && let Some(lifecycle) = index.lifecycle(&name_identifier(start))?
            && is_meant_by_product_alone(index, question, main)?
        {
            let line_in_name = line_called(&lifecycle, &line[1..]);
            return Ok(line_in_name.is_some().then_some(ProductLines {
                lifecycle,
                line_in_name,
            }));
        }
    }
    // A fork is often among the other names, and has lines of its own, so only the main one counts.
    for identifier in [
        cpe_identifier(&main.vendor, &main.product),
        name_identifier(&main.to_string()),
    ] {
        if let Some(lifecycle) = index.lifecycle(&identifier)? {
            return Ok(Some(lifecycle.into()));
        }
    }
    // Most of endoflife.date's products have no CPE name.
    let engine = format!("{}_engine", main.product);
    for product in [
        &main.product,
        main.product.trim_end_matches("_server"),
        &engine,
    ] {
        if let Some(lifecycle) = index.lifecycle(&name_identifier(product))? {
            let is_meant = is_meant_by_product_alone(index, question, main)?;
            return Ok(is_meant.then(|| lifecycle.into()));
        }
    }
    Ok(None)
}

/// Finds the line with this key. Windows has one for each edition, such as `10-21h2-e`, and then the
/// one that ends first stands for them.
fn line_called(lifecycle: &Lifecycle, key: &str) -> Option<usize> {
    let lines = || lifecycle.releases.iter().enumerate();
    let is_edition = |line: &ReleaseLine| {
        let own_key = name_key(&line.name);
        let edition = own_key
            .strip_prefix(key)
            .and_then(|rest| rest.strip_prefix('_'));
        edition.is_some_and(|edition| edition.starts_with(char::is_alphabetic))
    };
    let editions = lines().filter(|(_, line)| is_edition(line) && line.eol_from.is_some());
    let (position, _) = lines()
        .find(|(_, line)| name_key(&line.name) == key)
        .or_else(|| editions.min_by_key(|(_, line)| &line.eol_from))?;
    Some(position)
}

/// Returns whether people mean this product when they leave off its vendor. By "docker" they do not
/// mean Jenkins's plugin `jenkins:docker`.
fn is_meant_by_product_alone<I: ProductIndex>(
    index: &I,
    question: &ProductQuery,
    name: &Name,
) -> Result<bool, I::Error> {
    let was_asked_alone = question.name.vendor.is_empty() && question.name.product == name.product;
    if was_asked_alone || question.is_well_known() || are_vendors_alike(&name.vendor, &name.product)
    {
        return Ok(true);
    }
    let alone = ProductQuery::new(Name::of_cpe("", &name.product), None, Default::default());
    let resolution = resolve(index, &alone.name, &alone.known_names())?;
    Ok(resolution.names.contains(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_are_read_in_each_form_that_endoflife_date_has() {
        for (id, expected) in [
            ("cpe:/a:acme:anvil", Some("cpe:acme:anvil")),
            ("cpe:/:a:acme:big_anvil", Some("cpe:acme:biganvil")),
            ("cpe:2.3:o:acme:anvil", Some("cpe:acme:anvil")),
            ("pkg:npm/%40acme/anvil", Some("npm:@acme/anvil")),
            ("pkg:docker/library/anvil", None),
            ("anvil", None),
        ] {
            let identifier = Identifier {
                r#type: String::new(),
                id: id.to_owned(),
            };
            assert_eq!(identifier_of(&identifier).as_deref(), expected, "{id}");
        }
    }
}
