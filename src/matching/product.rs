//! The keys under which vendors' and products' names are compared, however they are spelt.

/// What assigners add to a vendor's name, and NVD leaves off.
const COMPANY_WORDS: [&str; 17] = [
    "ag",
    "co",
    "corp",
    "corporation",
    "foundation",
    "gmbh",
    "group",
    "inc",
    "limited",
    "llc",
    "ltd",
    "project",
    "se",
    "software",
    "systems",
    "technologies",
    "technology",
];

/// `Apache HTTP Server` becomes `apache_http_server`, and NVD's `notepad\+\+` `notepad++`.
pub fn name_key(name: &str) -> String {
    let name = name.to_lowercase().replace('\\', "");
    let words = name.split(|c: char| !(c.is_alphanumeric() || matches!(c, '+' | '#'))).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_")
}

/// An assigner's name for a vendor, and its short form: `Apache Software Foundation` is also `apache`.
pub fn vendor_keys(name: &str) -> [String; 2] {
    let whole = name_key(name);
    let mut short = whole.as_str();
    while let Some((rest, _)) = short.rsplit_once('_').filter(|(_, last)| COMPANY_WORDS.contains(last)) {
        short = rest;
    }
    [short.strip_prefix("the_").unwrap_or(short).to_owned(), whole]
}

/// An assigner's name for a product, also without its vendor: `Apache Tomcat` is also `tomcat`.
pub fn product_keys(name: &str, short_vendor: &str) -> [String; 2] {
    let whole = name_key(name);
    [whole.strip_prefix(short_vendor).and_then(|rest| rest.strip_prefix('_')).unwrap_or(&whole).to_owned(), whole]
}
