//! Reads what people have at hand when they are asked what they run: sentences, lists, tables, the
//! output of a few commands, or a lock file or an SBOM. docs/stack.md lists the forms.
//!
//! Every line ends up as something to check, as text that was not understood, or in the count of
//! the lines that cannot name anything, such as prompts and headers.

mod documents;
mod lines;
mod listings;
mod nmap;
mod prose;
mod system_listings;
mod table;
#[cfg(test)]
mod tests;
mod words;

use anstream::adapter::strip_str;
use itertools::Itertools;
use nvd_mcp_arguments::tidy_document;

use super::{Component, Inventory, Item};
use crate::{
    model::{Gap, Purl, PurlKind, System, UnknownSystem},
    text::words::excerpt,
};

const EXCERPT_CHARACTERS: usize = 80;

/// What a pasted text names.
#[derive(Default)]
pub struct Pasted {
    /// The lock files and SBOMs in it.
    documents: Vec<Inventory>,
    /// The packages whose ecosystem the way of writing tells.
    packages: Inventory,
    /// Everything else that has a name and may be software.
    pub products: Vec<NamedProduct>,
    pub unread: Vec<UnreadText>,
    /// The words beside products that were taken for remarks, such as "load balancer".
    pub remarks: Vec<String>,
    /// How many lines name nothing, such as prompts and headers. Blank lines are not counted.
    pub skipped_lines: usize,
}

/// A product or a package by the name that a person gave it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct NamedProduct {
    /// The number of its line from 1, if it is from a text.
    pub line: Option<usize>,
    pub product: String,
    pub version: Option<String>,
    pub vendor: Option<String>,
    pub platform: Option<String>,
    /// Whether it was written `name@version`, which makes it likely to be npm's.
    pub is_written_as_in_npm: bool,
}

/// A line, or a part of one, that may name something which was not checked.
pub struct UnreadText {
    pub line: usize,
    pub text: String,
    pub reason: Gap,
    /// The cause and the remedy, as sentences.
    pub detail: String,
}

/// A line with its number from 1.
type NumberedLine<'a> = (usize, &'a str);

impl Pasted {
    /// Reads a text as a terminal or an editor has left it. Maven and npm colour their output.
    pub fn read_as_typed(text: &str) -> Self {
        Self::read(&strip_str(&tidy_document(text)).to_string())
    }

    /// Reads a text whose lines end in line feeds.
    pub fn read(text: &str) -> Self {
        let mut pasted = Self::default();
        let numbered: Vec<NumberedLine> = (1..).zip(text.lines()).collect();
        let is_fence = |(_, line): &NumberedLine| line.trim_start().starts_with("```");
        pasted.skipped_lines = numbered.iter().filter(|line| is_fence(line)).count();
        for block in numbered.split(is_fence) {
            documents::read_block(block, &mut pasted);
        }
        pasted
    }

    /// Adds a product, or a package if its name is a package URL.
    pub fn add_product(&mut self, named: NamedProduct) {
        if let Ok(purl) = Purl::parse(&named.product)
            && let PurlKind::Package(ecosystem) = purl.kind
        {
            let version = named.version.or(purl.version);
            self.add_package(Component::package(
                ecosystem,
                &purl.name,
                version.as_deref(),
            ));
        } else {
            self.products.push(named);
        }
    }

    /// Notes what everything runs on that does not say so itself.
    pub fn set_platform(&mut self, platform: &str) {
        for product in &mut self.products {
            product.platform.get_or_insert_with(|| platform.to_owned());
        }
        let system = System::of_typed(platform);
        let inventories = self.documents.iter_mut().chain([&mut self.packages]);
        let components = inventories
            .flat_map(|inventory| &mut inventory.items)
            .filter_map(Item::as_component_mut);
        for package in components.filter_map(|component| component.system_package.as_mut()) {
            if matches!(
                package.system,
                Err(UnknownSystem::NotStated | UnknownSystem::NoRelease(_))
            ) {
                package.set_system(&system);
            }
        }
    }

    /// Takes out everything that is checked as a scan checks it.
    pub fn take_inventories(&mut self) -> Vec<Inventory> {
        let mut inventories = std::mem::take(&mut self.documents);
        inventories.push(std::mem::take(&mut self.packages));
        inventories
            .retain(|inventory| !inventory.items.is_empty() || !inventory.subjects.is_empty());
        inventories
    }

    /// A name that no registry allows has been misread. It becomes a gap, as it would otherwise have no
    /// advisories and so be clean.
    fn add_package(&mut self, mut component: Component) {
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.@/:~+".contains(c);
        if !component.name.chars().all(is_in_name) {
            component.kind = None;
            component.system_package = None;
        }
        self.packages.push(component);
    }

    fn add_unread(&mut self, line: usize, text: &str, reason: Gap, detail: impl Into<String>) {
        // A URL may hold a password, and what is reported here ends up in logs.
        let mut words = text
            .split_whitespace()
            .take(EXCERPT_CHARACTERS)
            .map(|word| if word.contains("://") { "(URL)" } else { word });
        self.unread.push(UnreadText {
            line,
            text: excerpt(&words.join(" "), EXCERPT_CHARACTERS),
            reason,
            detail: detail.into(),
        });
    }

    /// Returns a number that grows whenever anything but a skipped line is added.
    fn entry_count(&self) -> usize {
        self.packages.items.len() + self.products.len() + self.unread.len()
    }
}
