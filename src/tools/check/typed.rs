//! Reads a product and a version as people type them, or paste them from a server's banner.

use nvd_mcp_arguments::{Cpe, quoted};

use super::invalid_argument;
use crate::{
    matching::{InstalledVersion, cpe, name_key},
    model::{error::ToolError, generated::arguments::NvdCheckProductArgs},
};

// The positions of attributes in a CPE name.
const CPE_VENDOR: usize = 1;
const CPE_PRODUCT: usize = 2;
const CPE_VERSION: usize = 3;
const CPE_UPDATE: usize = 4;
const CPE_TARGET_SOFTWARE: usize = 8;

/// In a version as a program prints it, these start what is no part of the version.
const REMARK_STARTS: [&str; 2] = [" (", ",build"];

/// The arguments of a check, with the parts of `product` taken apart.
#[derive(Default)]
pub struct TypedProduct {
    /// The vendor, or an empty text for any.
    pub vendor: String,
    pub product: String,
    pub version: Option<String>,
    /// What the product runs on, as a list with commas.
    pub platform: String,
    /// The edition that a CPE name gives, in which `-` is the plain edition.
    pub edition: Option<String>,
}

impl TypedProduct {
    /// Reads a check's arguments. Fails if `product` has no name, or is a malformed CPE name.
    pub fn read(args: &NvdCheckProductArgs) -> Result<Self, ToolError> {
        let mut typed = Self {
            version: args.version.clone(),
            platform: args.platform.clone().unwrap_or_default(),
            ..Self::default()
        };
        typed.read_product(&args.product, args.vendor.as_deref())?;
        Ok(typed)
    }

    /// Takes the vendor and the product from `text`, and the version if there is none yet.
    /// `given_vendor` wins over a vendor in the text, except in a CPE name.
    fn read_product(&mut self, text: &str, given_vendor: Option<&str>) -> Result<(), ToolError> {
        let (vendor, product) = match text.split_once(':') {
            Some((_, tag)) if self.version.is_none() && is_image_tag(tag) => ("", text),
            Some(vendor_and_product) => vendor_and_product,
            None => ("", text),
        };
        if vendor.eq_ignore_ascii_case("cpe") {
            self.read_cpe_name(text)?;
        } else {
            self.vendor = given_vendor.unwrap_or(vendor).to_owned();
            self.product = product.to_owned();
            if self.version.is_none()
                && let Some((name, version)) = split_off_version(product)
            {
                self.product = name.to_owned();
                self.version = Some(version.to_owned());
            }
        }
        if name_key(&self.product).is_empty() {
            let message = "product has no name after its vendor. Send one such as apache:log4j.";
            return Err(invalid_argument("product", message));
        }
        Ok(())
    }

    fn read_cpe_name(&mut self, text: &str) -> Result<(), ToolError> {
        let not_a_product = || {
            let message =
                "product is no CPE name of a product. Use the form cpe:2.3:a:vendor:product.";
            invalid_argument("product", message)
        };
        let name: Cpe = text.parse().map_err(|_| not_a_product())?;
        self.vendor = cpe_attribute(&name, CPE_VENDOR).unwrap_or_default();
        self.product = cpe_attribute(&name, CPE_PRODUCT).ok_or_else(not_a_product)?;
        if self.version.is_none()
            && let Some(version) = cpe_attribute(&name, CPE_VERSION)
        {
            self.version = Some(match cpe_attribute(&name, CPE_UPDATE) {
                Some(update) => format!("{version}-{update}"),
                None => version,
            });
        }
        self.edition = name
            .attributes()
            .get(cpe::SOFTWARE_EDITION)
            .filter(|edition| *edition != cpe::ANY)
            .cloned();
        if let Some(software) = cpe_attribute(&name, CPE_TARGET_SOFTWARE) {
            self.platform += &format!(",{software}");
        }
        Ok(())
    }

    /// Parses the version, if there is one. Fails if it is not one release.
    pub fn installed(&self) -> Result<Option<InstalledVersion>, ToolError> {
        let Some(version) = &self.version else {
            return Ok(None);
        };
        let Some(installed) = parse_as_printed(version, &self.product) else {
            let message = format!(
                "version {} cannot be compared. Send one release, such as 1.18.0, or leave it out.",
                quoted(version)
            );
            return Err(invalid_argument("version", message));
        };
        Ok(Some(installed))
    }
}

/// Reads a version with what a program prints around it: its own name before, and remarks after.
fn parse_as_printed(printed: &str, product: &str) -> Option<InstalledVersion> {
    let printed = printed.trim_start_matches('=');
    let number_at = printed.find(|c: char| c.is_ascii_digit())?;
    let product = name_key(product);
    let is_name = |word: &str| word == "version" || word == "build" || product.contains(word);
    let before_number = name_key(&printed[..number_at]);
    let has_name_before = before_number.len() > 1
        && printed.starts_with(char::is_alphabetic)
        && before_number
            .split('_')
            .all(|word| word == "v" || is_name(word));
    let version = if has_name_before {
        &printed[number_at..]
    } else {
        printed
    };

    let whole = InstalledVersion::parse(version);
    if whole
        .as_ref()
        .is_some_and(|installed| installed.is_packaged)
    {
        return whole;
    }
    let remark_at = REMARK_STARTS
        .iter()
        .filter_map(|start| version.find(start))
        .min();
    let without_remark = version[..remark_at.unwrap_or(version.len())].trim_end();
    InstalledVersion::parse(without_remark).or_else(|| {
        // A date or a code name may follow, but "1.2 or later" and "1.2 - 1.4" are no one release.
        let (first_word, rest) = without_remark.split_once(' ')?;
        let is_remark = rest
            .split_whitespace()
            .any(|word| word.starts_with(char::is_uppercase));
        InstalledVersion::parse(first_word).filter(|_| is_remark)
    })
}

/// Returns an attribute without its escapes, or `None` if it is "any" or "not applicable".
fn cpe_attribute(name: &Cpe, position: usize) -> Option<String> {
    match name.attributes().get(position)?.as_str() {
        cpe::ANY | "-" => None,
        value => Some(value.replace('\\', "")),
    }
}

/// Whether what follows a colon is a version, as in `postgres:14.2`, and not a product's name.
fn is_image_tag(text: &str) -> bool {
    starts_like_a_version(text) && !text.contains([' ', ':'])
}

/// Whether `word` starts with digits and a dot, after an optional `v`.
fn starts_like_a_version(word: &str) -> bool {
    let number = word.trim_start_matches('v');
    let after_digits = number.trim_start_matches(|character: char| character.is_ascii_digit());
    after_digits.len() < number.len() && after_digits.starts_with('.')
}

/// Splits a text such as `nginx 1.18.0` or `OpenSSH_8.9p1 Ubuntu-3` into a name and a version.
/// Returns `None` if a number is part of the name, as in `Windows 10` or `windows_8.1`.
fn split_off_version(text: &str) -> Option<(&str, &str)> {
    for (index, separator) in text.rmatch_indices([' ', '@', '/', ':', '_']) {
        let name = &text[..index];
        let version = &text[index + 1..];
        // CPE names join their words with underscores. Only OpenSSH puts one before its version.
        if separator == "_" && !name.eq_ignore_ascii_case("openssh") {
            continue;
        }
        let has_several_words = version.contains(' ');
        if starts_like_a_version(version)
            && (!has_several_words || InstalledVersion::parse(version).is_some())
        {
            return Some((name, version));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<TypedProduct, ToolError> {
        let mut typed = TypedProduct::default();
        typed.read_product(text, None)?;
        Ok(typed)
    }

    /// Checks each text against the expected `vendor|product|version`.
    #[track_caller]
    fn check(cases: &[(&str, &str)]) {
        for (text, expected) in cases {
            let typed = read(text).unwrap();
            let version = typed.version.unwrap_or_default();
            let actual = format!("{}|{}|{version}", typed.vendor, typed.product);
            assert_eq!(actual, *expected, "{text}");
        }
    }

    #[test]
    fn a_version_is_taken_from_a_banner_or_an_image_tag() {
        check(&[
            ("nginx 1.18.0", "|nginx|1.18.0"),
            ("nginx/1.18.0", "|nginx|1.18.0"),
            ("node@v18.2.0", "|node|v18.2.0"),
            ("redis:7.0.4", "|redis|7.0.4"),
            ("apache:log4j:2.14.1", "apache|log4j|2.14.1"),
            ("OpenSSH_8.9p1 Ubuntu-3", "|OpenSSH|8.9p1 Ubuntu-3"),
        ]);
    }

    #[test]
    fn a_number_that_belongs_to_the_name_is_no_version() {
        check(&[
            ("Windows 10", "|Windows 10|"),
            ("microsoft:windows_8.1", "microsoft|windows_8.1|"),
            ("7-zip:7-zip", "7-zip|7-zip|"),
        ]);
    }

    #[test]
    fn a_version_is_read_as_its_program_prints_it() {
        for (product, printed, expected) in [
            ("Go", "go1.21.5", "1.21.5"),
            ("Python", "Python 3.11.4", "3.11.4"),
            ("nginx", "nginx/1.18.0", "1.18.0"),
            (
                "Chrome",
                "Version 120.0.6099.109 (Official Build) (64-bit)",
                "120.0.6099.109",
            ),
            ("FortiOS", "v7.2.4,build1396,230131 (GA.F)", "v7.2.4"),
            ("OpenSSL", "1.1.1k  FIPS 25 Mar 2021", "1.1.1k"),
            ("macOS", "14.1 (23B74)", "14.1"),
            ("vCenter", "7.0 Update 3", "7.0 Update 3"),
        ] {
            let mut typed = read(product).unwrap();
            typed.version = Some(printed.to_owned());
            assert_eq!(typed.installed().unwrap().unwrap().text, expected);
        }
    }

    #[test]
    fn a_cpe_name_gives_the_version_the_edition_and_the_platform() {
        check(&[
            ("cpe:2.3:a:openbsd:openssh:8.9:p1", "openbsd|openssh|8.9-p1"),
            ("cpe:2.3:a:*:curl:-", "|curl|"),
        ]);
        let typed = read("cpe:2.3:a:acme:shop:1.0:*:*:*:pro:wordpress:*:*").unwrap();
        assert_eq!(typed.edition.as_deref(), Some("pro"));
        assert_eq!(typed.platform, ",wordpress");
    }

    #[test]
    fn a_vendor_without_a_product_is_refused() {
        for text in ["apache:", "cpe:2.3:a:apache", "cpe:nonsense"] {
            let error = read(text).err().expect(text);
            assert_eq!(error.detail("field").unwrap(), "product");
        }
    }
}
