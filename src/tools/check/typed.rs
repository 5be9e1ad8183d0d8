//! A product and version as people type them, or paste them from a server's banner.

use nvd_mcp_arguments::{Cpe, quoted};

use super::invalid;
use crate::{
    matching::{Installed, cpe, name_key},
    model::{error::ToolError, generated::arguments::NvdCheckProductArgs},
};

/// Everyday names that no record or dictionary title leads to, each with NVD's vendor and product.
const NICKNAMES: [(&[&str], &str, &str); 4] = [
    (
        &["apache", "apache2", "httpd", "apache_httpd"],
        "apache",
        "http_server",
    ),
    (&["postgres"], "postgresql", "postgresql"),
    (&["k8s"], "kubernetes", "kubernetes"),
    (&["golang"], "golang", "go"),
];

fn is_dotted_number(word: &str) -> bool {
    let after_digits = word
        .trim_start_matches('v')
        .strip_prefix(|c: char| c.is_ascii_digit());
    after_digits.is_some_and(|rest| {
        rest.trim_start_matches(|c: char| c.is_ascii_digit())
            .starts_with('.')
    })
}

/// `nginx 1.18.0` or `OpenSSH_8.9p1 Ubuntu-3`, but not `Windows 10` or `windows_8.1`.
fn name_and_version(text: &str) -> Option<(&str, &str)> {
    let split = |(at, mark): (usize, &str)| {
        let (name, version) = (&text[..at], &text[at + 1..]);
        let first_word = version.split(' ').next()?;
        let is_whole = first_word == version || Installed::parse(version).is_some();
        (is_dotted_number(first_word)
            && is_whole
            && (mark != "_" || name.eq_ignore_ascii_case("openssh")))
        .then_some((name, version))
    };
    text.rmatch_indices([' ', '@', '/', ':', '_'])
        .find_map(split)
}

pub struct Typed {
    pub vendor: String,
    pub product: String,
    pub version: Option<String>,
    pub platform: String,
    /// From a CPE name, in which `-` is the plain edition.
    pub edition: Option<String>,
}

impl Typed {
    pub fn new(args: &NvdCheckProductArgs) -> Result<Self, ToolError> {
        // An image's tag, as in `postgres:14.2`, is a version.
        let is_name = |(_, rest): &(&str, &str)| {
            args.version.is_some() || !is_dotted_number(rest) || rest.contains([' ', ':'])
        };
        let (vendor, product) = args
            .product
            .split_once(':')
            .filter(is_name)
            .unwrap_or(("", &args.product));
        let mut typed = Self {
            vendor: args.vendor.clone().unwrap_or(vendor.to_owned()),
            product: product.to_owned(),
            version: args.version.clone(),
            platform: args.platform.clone().unwrap_or_default(),
            edition: None,
        };
        if vendor.eq_ignore_ascii_case("cpe") {
            let no_product = || {
                invalid(
                    "product",
                    "product is no CPE name of a product. Use the form cpe:2.3:a:vendor:product."
                        .into(),
                )
            };
            let name: Cpe = args.product.parse().map_err(|_| no_product())?;
            let given = |index: usize| {
                name.attributes()
                    .get(index)
                    .filter(|value| !matches!(value.as_str(), cpe::ANY | "-"))
                    .map(|value| value.replace('\\', ""))
            };
            (typed.vendor, typed.product) = (
                given(1).unwrap_or_default(),
                given(2).ok_or_else(no_product)?,
            );
            typed.version = typed.version.or(given(3).map(|version| {
                given(4).map_or(version.clone(), |update| format!("{version}-{update}"))
            }));
            typed.edition = name
                .attributes()
                .get(cpe::SOFTWARE_EDITION)
                .filter(|edition| *edition != cpe::ANY)
                .cloned();
            typed
                .platform
                .extend(given(8).map(|software| format!(",{software}")));
        } else if let (None, Some((name, version))) = (&typed.version, name_and_version(product)) {
            (typed.product, typed.version) = (name.to_owned(), Some(version.to_owned()));
        }
        let (key, its_vendor) = (name_key(&typed.product), name_key(&typed.vendor));
        let is_it = |(names, vendor, _): &&(&[&str], &str, _)| {
            names.contains(&&*key) && ["", vendor].contains(&&*its_vendor)
        };
        if let Some((_, vendor, product)) = NICKNAMES.iter().find(is_it) {
            (typed.vendor, typed.product) = ((*vendor).to_owned(), (*product).to_owned());
        }
        match name_key(&typed.product).is_empty() {
            true => Err(invalid(
                "product",
                "product has no name after its vendor. Send one such as apache:log4j.".into(),
            )),
            false => Ok(typed),
        }
    }

    pub fn installed(&self) -> Result<Option<Installed>, ToolError> {
        let parse = |text: &str| {
            let problem = || {
                format!(
                    "version {} cannot be compared. Send one release, such as 1.18.0, or leave it out.",
                    quoted(text)
                )
            };
            Installed::parse(text.trim_start_matches('='))
                .ok_or_else(|| invalid("version", problem()))
        };
        self.version.as_deref().map(parse).transpose()
    }
}
