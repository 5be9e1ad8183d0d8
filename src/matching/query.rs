//! The question about a product, with what its name and its version imply about each other.

use std::sync::Arc;

use super::{InstalledVersion, Name, Platforms, edition, everyday, windows};
use crate::model::nvd::Record;

/// The product that a user asks about.
pub struct ProductQuery {
    /// An empty vendor stands for any vendor.
    pub name: Name,
    /// NVD's names for a well-known product, as CPE spells `vendor:product`, the main one first.
    /// This is empty for any other product.
    pub cpe_names: Vec<String>,
    pub installed: Option<InstalledVersion>,
    pub platforms: Platforms,
    /// If this is given, it is the one CVE to judge, and it need not be in the index.
    pub only: Option<Arc<Record>>,
    /// Whether the CVEs that are set aside will be shown, and so need their risks.
    pub shows_set_aside: bool,
}

impl ProductQuery {
    /// Asks about all CVEs of a product. An everyday name becomes NVD's, a build of Windows becomes
    /// its release, and the edition is taken from the name or the version unless `platforms` has it.
    pub fn new(name: Name, installed: Option<InstalledVersion>, platforms: Platforms) -> Self {
        let mut query = Self {
            name,
            cpe_names: Vec::new(),
            installed,
            platforms,
            only: None,
            shows_set_aside: false,
        };
        if let Some(product) = everyday::spelt_out(&query.name.product) {
            query.name.product = product;
        }
        let in_version = query.take_edition_off_version();
        let in_name = query
            .name
            .product
            .rsplit('_')
            .take(2)
            .find_map(edition::named_by);
        let edition = query.platforms.edition.take();
        query.platforms.edition = edition.or(in_version.or(in_name).map(str::to_owned));

        if !query.find_windows_release() {
            query.find_well_known_product();
        }
        if let Some(main) = query.known_names().into_iter().next() {
            query.name = main;
        }
        query
    }

    /// Returns whether the product is one whose names at NVD are known beforehand.
    pub fn is_well_known(&self) -> bool {
        !self.cpe_names.is_empty()
    }

    /// Returns the keys of [`Self::cpe_names`].
    pub(super) fn known_names(&self) -> Vec<Name> {
        let pairs = self
            .cpe_names
            .iter()
            .filter_map(|name| name.split_once(':'));
        pairs
            .map(|(vendor, product)| Name::of_cpe(vendor, product))
            .collect()
    }

    /// Returns NVD's names for the product if it is well known, and otherwise the asked name.
    pub(super) fn asked_names(&self) -> Vec<Name> {
        if self.is_well_known() {
            self.known_names()
        } else {
            vec![self.name.clone()]
        }
    }

    /// Cuts the edition off a version such as `128.3.0esr` or `16.5.1-ee`, and returns it.
    fn take_edition_off_version(&mut self) -> Option<&'static str> {
        let installed = self.installed.as_mut()?;
        let before_word = installed.text.trim_end_matches(char::is_alphabetic);
        let edition = edition::named_by(&installed.text[before_word.len()..].to_lowercase())?;
        let plain = InstalledVersion::parse(before_word.trim_end_matches([' ', '-', '+', '.']))?;
        *installed = InstalledVersion {
            is_packaged: installed.is_packaged,
            ..plain
        };
        Some(edition)
    }

    fn find_windows_release(&mut self) -> bool {
        let version = self
            .installed
            .as_ref()
            .map(|installed| installed.text.as_str());
        if let Some(name) = version.and_then(|text| windows::release_named(&self.name, text)) {
            self.add_windows_release(&name);
            return true;
        }
        if let Some(name) = version.and_then(|text| windows::name_with_version(&self.name, text)) {
            self.name = name;
            self.installed = None;
            return false;
        }
        let Some(release) = version.and_then(|text| windows::release_of(&self.name, text)) else {
            return false;
        };
        self.add_windows_release(&release.name);
        // NVD sometimes gives a release the builds of its twin, so the one that was named counts too.
        if self.name != release.name && windows::is_release(&self.name) {
            self.cpe_names.push(self.name.to_string());
        }
        self.installed = InstalledVersion::parse(&release.version);
        true
    }

    fn add_windows_release(&mut self, release: &Name) {
        self.cpe_names.push(release.to_string());
        self.cpe_names
            .extend(windows::general_name(release).map(|name| name.to_string()));
    }

    fn find_well_known_product(&mut self) {
        // Cisco's IOS has versions such as 15.2(4)M, and Apple's has not.
        let has_brackets = self
            .installed
            .as_ref()
            .is_some_and(|installed| installed.text.contains('('));
        if has_brackets && self.name == Name::of_cpe("", "ios") {
            self.cpe_names.push("cisco:ios".to_owned());
            return;
        }
        let Some(mut product) = everyday::Product::called(&self.name) else {
            return;
        };
        let version = self
            .installed
            .as_ref()
            .map(|installed| installed.text.as_str());
        let by_shape = version.and_then(|version| product.edition_of(version));
        if self.platforms.edition.is_none() || by_shape == Some(super::cpe::ANY) {
            self.platforms.edition = by_shape.map(str::to_owned);
        }
        if let Some(release) = version.and_then(|version| product.release_of(version)) {
            self.installed = InstalledVersion::parse(&release);
        }
        // NVD has Firefox's extended releases as a product of their own.
        if self.platforms.edition.as_deref() == Some("esr") {
            let with_edition =
                Name::of_cpe(&self.name.vendor, &format!("{}_esr", self.name.product));
            product = everyday::Product::called(&with_edition).unwrap_or(product);
        }
        self.cpe_names
            .extend(product.cpe_names().map(str::to_owned));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_name_of_windows_is_no_version() {
        for (name, version, whole_name) in [
            ("Windows", "10", "Windows 10"),
            ("Windows Server", "2012 R2", "Windows Server 2012 R2"),
            ("Windows Server", "2008 R2 SP1", "Windows Server 2008 R2"),
        ] {
            let query = |name, installed| {
                ProductQuery::new(Name::of_cpe("", name), installed, Platforms::default())
            };
            let split = query(name, InstalledVersion::parse(version));
            assert_eq!(split.name, query(whole_name, None).name);
            assert!(split.installed.is_none());
        }
    }

    #[test]
    fn the_name_and_the_version_together_say_the_product_and_the_edition() {
        for (name, version, expected) in [
            ("Jenkins", "2.426.3", "jenkins:jenkins 2.426.3 lts"),
            ("Jenkins", "2.441", "jenkins:jenkins 2.441 -"),
            ("Jenkins", "2.441-jdk17", "jenkins:jenkins 2.441-jdk17 -"),
            ("Jenkins LTS", "2.426", "jenkins:jenkins 2.426 lts"),
            ("Firefox", "128.0esr", "mozilla:firefox_esr 128.0 esr"),
            ("Firefox", "130.0.1", "mozilla:firefox 130.0.1 -"),
            ("GitLab", "16.5.1-ee", "gitlab 16.5.1 enterprise"),
            (
                "Vault Community Edition",
                "1.2",
                "vault_community_edition 1.2 community",
            ),
            ("Temurin", "17.0.9+9-LTS", "oracle:jdk 17.0.9+9 *"),
            (
                "Windows 11",
                "22631.3000",
                "microsoft:windows_11_23h2 10.0.22631.3000 ",
            ),
            ("Debian Bullseye", "11.7", "debian:debian_linux 11 "),
            (
                "Win10 22H2",
                "19045.3",
                "microsoft:windows_10_22h2 10.0.19045.3 ",
            ),
            ("IOS", "15.2(4)M", "cisco:ios 15.2(4)M "),
            ("OpenSSL", "1.0.2k", "openssl 1.0.2k "),
        ] {
            let installed = InstalledVersion::parse(version);
            let query = ProductQuery::new(Name::of_cpe("", name), installed, Platforms::default());
            let version = query.installed.unwrap().text;
            let edition = query.platforms.edition.unwrap_or_default();
            assert_eq!(format!("{} {version} {edition}", query.name), expected);
        }
    }
}
