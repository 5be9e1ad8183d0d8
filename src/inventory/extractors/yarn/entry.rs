//! Parses the entries of a `yarn.lock`, and tells which package each one installs.

use percent_encoding::percent_decode_str;

use crate::inventory::{
    Component, Origin,
    error::{FormatError, ReadError},
    extractors::npm_source::{self, Descriptor, is_own_folder, is_source},
    lines::{is_comment, numbered_lines},
};

#[derive(Debug, thiserror::Error)]
pub enum YarnError {
    #[error("the entry at line {line} has its {key} twice. Run yarn install again")]
    RepeatedKey { line: usize, key: String },
    #[error("the entry at line {line} has no version")]
    NoVersion { line: usize },
}

impl FormatError for YarnError {}

/// One package, with all the ranges that resolve to it.
#[derive(Default)]
pub struct LockEntry<'a> {
    /// The number of the line that the entry starts at.
    pub line: usize,
    /// The descriptors in the entry's head, such as `left-pad@^1.0.0`.
    head: Vec<&'a str>,
    pub version: Option<&'a str>,
    /// The URL that the package was downloaded from, which version 1 gives.
    resolved: Option<&'a str>,
    /// The real name, followed by a version or a source, which later versions give.
    resolution: Option<&'a str>,
    pub dependencies: Vec<Descriptor<'a>>,
}

/// Parses a file of any version.
pub fn parse_entries(text: &str) -> Result<Vec<LockEntry<'_>>, ReadError> {
    let mut entries: Vec<LockEntry> = Vec::new();
    // The first indented line shows how far the fields of an entry are indented.
    let mut field_indent = None;
    let mut current_field = "";
    for (number, line) in numbered_lines(text).filter(|(_, line)| !is_comment(line)) {
        let stray_line = || ReadError::BadLine {
            number,
            expected: "part of an entry",
        };
        let indent = line.len() - line.trim_start().len();
        if indent == 0 {
            // YAML writes a key of over 1,024 characters after `?`, and its colon on the next line.
            let head = line.strip_prefix("? ").or(line.strip_suffix(':'));
            let head = head.ok_or_else(stray_line)?;
            if !head.is_empty() || entries.is_empty() {
                entries.push(LockEntry::new(number, head));
            }
            continue;
        }
        let entry = entries.last_mut().ok_or_else(stray_line)?;
        if indent <= *field_indent.get_or_insert(indent) {
            let (key, value) = key_and_value(line);
            current_field = key;
            entry.set_field(key, value)?;
        } else if matches!(current_field, "dependencies" | "optionalDependencies") {
            let (name, range) = key_and_value(line);
            entry.dependencies.push(Descriptor { name, range });
        }
    }
    Ok(entries)
}

/// Splits a line such as `key "value"` or `key: value`.
fn key_and_value(line: &str) -> (&str, &str) {
    let line = line.trim();
    let (key, value) = line.split_once(' ').unwrap_or((line, ""));
    let key = key.trim_end_matches(':').trim_matches('"');
    (key, value.trim().trim_matches('"'))
}

impl<'a> LockEntry<'a> {
    fn new(line: usize, head: &'a str) -> Self {
        let descriptors = head.split(',');
        Self {
            line,
            head: descriptors
                .map(|text| text.trim().trim_matches('"'))
                .collect(),
            ..Self::default()
        }
    }

    fn set_field(&mut self, key: &str, value: &'a str) -> Result<(), YarnError> {
        let field = match key {
            "version" => &mut self.version,
            "resolved" => &mut self.resolved,
            "resolution" => &mut self.resolution,
            _ => return Ok(()),
        };
        if field.replace(value).is_some() {
            return Err(YarnError::RepeatedKey {
                line: self.line,
                key: key.to_owned(),
            });
        }
        Ok(())
    }

    /// Returns whether this is the entry about the file itself, which version 1 does not have.
    pub fn is_metadata(&self) -> bool {
        self.head == ["__metadata"]
    }

    pub fn descriptors(&self) -> impl Iterator<Item = Descriptor<'a>> {
        self.head
            .iter()
            .map(|&name| Descriptor::parse(name).unwrap_or(Descriptor { name, range: "" }))
    }

    /// Returns the folder, from that of the lock file, if the entry is a project of the workspace.
    pub fn workspace_folder(&self) -> Option<&'a str> {
        let resolution = self.resolution.and_then(Descriptor::parse);
        resolution
            .into_iter()
            .chain(self.descriptors())
            .find_map(|descriptor| descriptor.range.strip_prefix("workspace:"))
    }

    /// Returns the descriptor that says best what is installed.
    fn deciding_descriptor(&self) -> Descriptor<'a> {
        // A resolution in package.json adds a descriptor, which says what is installed in the first
        // one's place.
        let redirection = self.descriptors().find(|Descriptor { range, .. }| {
            Descriptor::of_alias(range).is_some() || is_own_folder(range)
        });
        self.resolution
            .and_then(Descriptor::parse)
            .or(redirection)
            .or(self.descriptors().next())
            .unwrap_or_default()
    }

    /// Returns the package that the entry installs in `version`.
    pub fn component(&self, version: &str) -> Component {
        let descriptor = self.deciding_descriptor();
        let patch = descriptor.range.strip_prefix("patch:");
        let patched = patch.map(|encoded| percent_decode_str(encoded).decode_utf8_lossy());
        let Descriptor { name, range } = patched
            .as_deref()
            .and_then(Descriptor::parse)
            .unwrap_or(descriptor);

        let name = Descriptor::of_alias(range).map_or(name, |real| real.name);
        let range_is_source =
            is_source(range) && !range.starts_with("npm:") && !range.starts_with("patch:");
        let source = self.resolved.or(range_is_source.then_some(range));
        let mut component = npm_source::component(Some(name), Some(version), source);
        // Yarn gives a linked folder a version that no package has.
        if component.origin == Origin::Own {
            component.version = None;
        }
        component
    }
}
