//! The ways to read a name that an assigner lists, and the addresses that name a product too.

use super::words::Words;
use crate::matching::{name_key, platform::System};

/// Products for which others write plugins, or in which they write packages.
pub const HOSTS: [&str; 16] = [
    "wordpress",
    "woocommerce",
    "joomla",
    "drupal",
    "magento",
    "prestashop",
    "moodle",
    "typo3",
    "node",
    "npm",
    "python",
    "ruby",
    "perl",
    "php",
    "go",
    "rust",
];
/// These words say that a product is an addition to another.
pub const ADD_ONS: [&str; 8] = [
    "plugin",
    "plugins",
    "theme",
    "themes",
    "extension",
    "module",
    "addon",
    "add-on",
];
/// What follows these is a slogan, as in "Anvil – The Heaviest Form Builder".
const SLOGAN_STARTS: [&str; 7] = [
    " – ",
    " — ",
    " - ",
    " | ",
    ": ",
    " open source ",
    " open-source ",
];
const LIST_SEPARATORS: [&str; 4] = [" and ", " or ", "&", "/"];
/// A longer name is a list of models, or a whole description.
const MAX_NAME_BYTES: usize = 400;

/// One way to read a listed name.
pub struct Reading {
    pub words: Words,
    /// Whether it is the whole product's name, and not one member of a list.
    pub is_whole: bool,
    /// The operating system in a name such as "Teams for Android".
    pub system: Option<String>,
}

/// Returns the readings of a product's or a package's name, the name as it stands first.
pub fn readings(name: &str) -> Vec<Reading> {
    let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
    let name = name.trim().to_lowercase();
    let mut readings = Vec::new();
    let mut add = |text: &str, is_whole, system: Option<&str>| {
        let words = Words::of(text);
        if !readings.iter().any(|known: &Reading| known.words == words) {
            readings.push(Reading {
                words,
                is_whole,
                system: system.map(str::to_owned),
            });
        }
    };
    add(&name, true, None);

    if is_path(&name) {
        // The first part is an owner, a scope or a group.
        let mut parts = name
            .split(['/', ':'])
            .skip(1)
            .filter(|part| !is_major_version(part))
            .peekable();
        while let Some(part) = parts.next() {
            add(
                part,
                parts.peek().is_none() && name.contains("github.com/"),
                None,
            );
        }
        return readings;
    }
    let (plain, remarks) = split_off_brackets(&name);
    add(&plain, true, None);
    let slogan_at = SLOGAN_STARTS
        .iter()
        .filter_map(|start| plain.find(start))
        .min();
    let title = &plain[..slogan_at.unwrap_or(plain.len())];
    add(title, true, None);
    if let Some((product, target)) = title.split_once(" for ") {
        let key = name_key(target);
        if System::named_in(&key).is_some() || key == "ios" {
            add(product, true, Some(target.trim()));
        } else if HOSTS.contains(&key.split('_').next().unwrap_or_default()) {
            add(product, true, None);
        }
    }
    let list = LIST_SEPARATORS
        .iter()
        .fold(title.to_owned(), |list, separator| {
            list.replace(separator, ",")
        });
    for member in list.split(',').chain(remarks) {
        add(member, false, None);
    }
    readings
}

/// Returns whether a name is such as `owner/repo`, `@scope/package` or `group:artifact`.
fn is_path(name: &str) -> bool {
    !name.contains(' ') && name.contains(['/', ':'])
}

/// Returns whether a part of a Go module's path is such as `v2`.
fn is_major_version(part: &str) -> bool {
    part.strip_prefix('v')
        .is_some_and(|number| number.parse::<u8>().is_ok())
}

/// Returns a name without what it has in brackets, and those of these remarks that are one word, as
/// an abbreviation is.
fn split_off_brackets(name: &str) -> (String, Vec<&str>) {
    let mut pieces = name.split('(');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    let mut remarks = Vec::new();
    for piece in pieces {
        let (remark, rest) = piece.split_once(')').unwrap_or((piece, ""));
        if !remark.contains(' ') {
            remarks.push(remark);
        }
        plain.push_str(rest);
    }
    (plain, remarks)
}

/// Returns whether a name says that it is a plugin, a theme or the like.
pub fn is_add_on(name: &str) -> bool {
    name_key(name)
        .split('_')
        .any(|word| ADD_ONS.contains(&word))
}

/// A project on a site that hosts code.
pub struct Repository<'a> {
    pub owner: &'a str,
    pub name: &'a str,
}

impl<'a> Repository<'a> {
    /// Reads an address on one of the large sites, such as `https://github.com/owner/name/…`.
    pub fn at(url: &'a str) -> Option<Self> {
        let mut parts = url.split_once("://")?.1.split(['/', '?', '#']);
        let site = parts.next()?.trim_start_matches("www.");
        if !matches!(
            site,
            "github.com" | "gitlab.com" | "codeberg.org" | "bitbucket.org"
        ) {
            return None;
        }
        Some(Self {
            owner: parts.next()?,
            name: parts.next()?.trim_end_matches(".git"),
        })
    }
}

/// Returns the slug, which is WordPress's id of a plugin or a theme, from an address that has one.
pub fn wordpress_slug(url: &str) -> Option<&str> {
    const BEFORE_SLUG: [&str; 6] = [
        "wordpress.org/plugins/",
        "wordpress.org/themes/",
        "trac.wordpress.org/browser/",
        "svn.wordpress.org/",
        "/wordpress/plugin/",
        "/wordpress/theme/",
    ];
    let after_changeset = || {
        let (_, from_number) = url.split_once("trac.wordpress.org/changeset/")?;
        Some(from_number.split_once('/')?.1)
    };
    let from_slug = BEFORE_SLUG
        .iter()
        .find_map(|start| Some(url.split_once(start)?.1))
        .or_else(after_changeset)?;
    from_slug.split(['/', '?', '#']).next()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn a_listed_name_is_read_as_each_product_that_it_may_name() {
        // The name as it stands is left out here, and members of a list are in brackets.
        for (name, expected) in [
            ("iOS and iPadOS", "[ios], [ipados]"),
            ("Anvil – The Heaviest Form Builder", "anvil"),
            (
                "Anvil Manager (AM) for Joomla!",
                "anvil manager for joomla, anvil manager, [am]",
            ),
            ("Anvil for Slack", ""),
            ("github.com/acme/anvil/v2", "[acme], anvil"),
            ("org.acme:anvil-broker", "[anvil broker]"),
        ] {
            let mut shown = readings(name).into_iter().skip(1).map(|reading| {
                let text = reading.words.as_slice().join(" ");
                if reading.is_whole {
                    text
                } else {
                    format!("[{text}]")
                }
            });
            assert_eq!(shown.join(", "), expected);
        }
    }

    #[test]
    fn a_slug_is_found_in_the_addresses_that_assigners_give() {
        for (url, expected) in [
            (
                "https://wordpress.org/plugins/anvil/#developers",
                Some("anvil"),
            ),
            (
                "https://plugins.trac.wordpress.org/changeset/7/anvil/trunk",
                Some("anvil"),
            ),
            ("https://plugins.trac.wordpress.org/changeset?old=7", None),
        ] {
            assert_eq!(wordpress_slug(url), expected);
        }
    }
}
