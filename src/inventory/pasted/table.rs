//! Reads a table in Markdown or CSV, or as a spreadsheet copies it, by the names in its header.

use super::{NamedProduct, Pasted, prose};
use crate::{
    inventory::Component,
    matching::name_key,
    model::{Ecosystem, Gap},
};

const DELIMITERS: [char; 4] = ['|', '\t', ';', ','];

// The names of each column that is read, in lower case. Of several columns, the earlier name wins.
const PRODUCT: &[&str] = &[
    "purl",
    "product",
    "package",
    "software",
    "component",
    "library",
    "dependency",
    "module",
    "application",
    "technology",
    "tool",
    "app",
    "name",
    "service",
];
const VERSION: &[&str] = &["installed", "current", "version", "ver", "release"];
const VENDOR: &[&str] = &["vendor"];
const PLATFORM: &[&str] = &["platform", "os"];
const ECOSYSTEM: &[&str] = &["ecosystem", "type"];

/// The positions of a table's columns.
pub struct Table {
    delimiter: char,
    product: usize,
    version: usize,
    vendor: Option<usize>,
    platform: Option<usize>,
    ecosystem: Option<usize>,
}

/// Splits a row, and takes Markdown's emphasis off its cells.
fn cells(line: &str, delimiter: char) -> Vec<String> {
    let line = line.trim_start_matches('|');
    let plain = |cell: &str| cell.trim_matches([' ', '*', '`', '"']).to_owned();
    // Building a reader takes far longer than reading a row, and only quotes need one.
    if !line.contains('"') {
        return line.split(delimiter).map(plain).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter as u8)
        .has_headers(false)
        .from_reader(line.as_bytes());
    let row = reader
        .records()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    row.iter().map(plain).collect()
}

/// Shortens a heading such as `Product Name`, `package_version` or `Installed Version` to one word.
/// `Fixed Version` keeps both, and so is no column that is read.
fn column_name(heading: &str) -> String {
    let key = name_key(heading);
    match key.split_once('_') {
        Some((first, "version")) if PRODUCT.contains(&first) => "version".to_owned(),
        Some((first, "version")) if VERSION.contains(&first) => first.to_owned(),
        Some((first, "name")) => first.to_owned(),
        _ => key,
    }
}

impl Table {
    /// Returns `None` unless the line names a column of products and one of versions.
    pub fn of_header(line: &str) -> Option<Self> {
        if line.contains(|c: char| c.is_ascii_digit()) {
            return None;
        }
        let delimiter = DELIMITERS.into_iter().find(|&each| line.contains(each))?;
        let header: Vec<String> = cells(line, delimiter)
            .iter()
            .map(|cell| column_name(cell))
            .collect();
        let column = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| header.iter().position(|cell| cell == name))
        };
        Some(Self {
            delimiter,
            product: column(PRODUCT)?,
            version: column(VERSION)?,
            vendor: column(VENDOR),
            platform: column(PLATFORM),
            ecosystem: column(ECOSYSTEM),
        })
    }

    /// Reads a line if it is a row of this table, and returns whether it is.
    pub fn read_row(&self, number: usize, line: &str, pasted: &mut Pasted) -> bool {
        let cells = cells(line, self.delimiter);
        if !line.contains(self.delimiter) || cells.len() <= self.product.max(self.version) {
            return false;
        }
        let cell = |column: Option<usize>| {
            let text = cells.get(column?)?;
            text.contains(char::is_alphanumeric).then(|| text.clone())
        };
        let read_columns = [
            Some(self.product),
            Some(self.version),
            self.vendor,
            self.platform,
        ];
        for (column, text) in cells.iter().enumerate() {
            if !read_columns.contains(&Some(column)) {
                prose::read_names_alone(number, text, pasted);
            }
        }
        let Some(product) = cell(Some(self.product)) else {
            pasted.add_unread(
                number,
                line,
                Gap::NoIdentifier,
                "This row names no product.",
            );
            return true;
        };
        let Some(version) = cell(Some(self.version)) else {
            // The product's cell may have the version too.
            let entries_before = pasted.entry_count();
            prose::read(number, &product, pasted);
            if pasted.entry_count() == entries_before {
                pasted.add_unread(number, line, Gap::NoVersion, prose::NO_VERSION);
            }
            return true;
        };
        match cell(self.ecosystem).and_then(|name| Ecosystem::named(&name)) {
            Some(ecosystem) if !product.starts_with("pkg:") => {
                pasted.add_package(Component::package(ecosystem, &product, Some(&version)));
            }
            _ => pasted.add_product(NamedProduct {
                line: Some(number),
                product,
                version: Some(version),
                vendor: cell(self.vendor),
                platform: cell(self.platform),
                is_written_as_in_npm: false,
            }),
        }
        true
    }
}
