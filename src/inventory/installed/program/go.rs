//! Reads the build information of a Go program, which `go version -m` prints.

use memchr::memmem;

use crate::{
    inventory::{
        Component, InstalledDoubt, Item, Origin, installed::InstalledFile, limits::MAX_COMPONENTS,
    },
    model::{Ecosystem, go_release::STDLIB},
};

const HEADER_MARK: &[u8] = b"\xff Go buildinf:";
const HEADER_ALIGNMENT: usize = 16;
const HEADER_BYTES: usize = 32;
/// From Go 1.18 on this flag is set, and Go's version follows the header with its length before it.
const HAS_INLINE_VERSION: u8 = 2;
/// The list of modules stands between these two marks, and starts with the program's path.
const MODULES_START: &[u8] =
    b"\x30\x77\xaf\x0c\x92\x74\x08\x02\x41\xe1\xc1\x07\xe6\xd6\x18\xe6path\t";
const MODULES_END: &[u8] = b"\xf9\x32\x43\x31\x86\x18\x20\x72\x00\x82\x42\x10\x41\x16\xd8\xf2";

/// What has been found so far in one program. A program may embed others, so there may be several
/// of each.
#[derive(Default)]
pub(super) struct BuildInfo {
    /// A program from before Go 1.18 has only a pointer to its version, and that is `None`.
    go_versions: Vec<Option<String>>,
    modules: Vec<Component>,
    has_unended_list: bool,
}

impl BuildInfo {
    /// Reads what starts in the first `searched` bytes of `window`.
    pub fn search(&mut self, window: &[u8], searched: usize) {
        for start in memmem::find_iter(window, HEADER_MARK).take_while(|start| *start < searched) {
            // Tools that read Go programs have the bare mark among their strings.
            if start % HEADER_ALIGNMENT == 0
                && let Some(version) = version_after_header(&window[start..])
                && !self.go_versions.contains(&version)
            {
                self.go_versions.push(version);
            }
        }
        let mut position = 0;
        while let Some(offset) = memmem::find(&window[position..], MODULES_START)
            && position + offset < searched
        {
            let list = &window[position + offset + MODULES_START.len()..];
            let Some(length) = memmem::find(list, MODULES_END) else {
                self.has_unended_list |= memmem::find(list, b"\ndep\t").is_some();
                return;
            };
            if self.modules.len() <= MAX_COMPONENTS {
                read_modules(&String::from_utf8_lossy(&list[..length]), &mut self.modules);
            }
            position += offset + MODULES_START.len() + length;
        }
    }

    pub fn into_items(self, file: &InstalledFile) -> Vec<Item> {
        // Without the header, the marks are only text in some other program.
        if self.go_versions.is_empty() {
            return Vec::new();
        }
        let versions = self.go_versions.iter();
        let libraries =
            versions.map(|version| Component::package(Ecosystem::Go, STDLIB, version.as_deref()));
        let mut items: Vec<Item> = libraries.chain(self.modules).map(Item::from).collect();
        if self.has_unended_list {
            let reason = "its list of Go modules is cut short".to_owned();
            items.push(file.gap(InstalledDoubt::Unreadable(reason)));
        }
        items
    }
}

/// Returns `None` unless `bytes` start with a header, and otherwise the version if that follows it.
fn version_after_header(bytes: &[u8]) -> Option<Option<String>> {
    let &[pointer_size, flags] = bytes.get(HEADER_MARK.len()..HEADER_ALIGNMENT)? else {
        return None;
    };
    if !matches!(pointer_size, 4 | 8) || flags > 3 {
        return None;
    }
    if flags & HAS_INLINE_VERSION == 0 {
        return Some(None);
    }
    // The length is a variable-length number, which for a version has one byte.
    let (&length, rest) = bytes.get(HEADER_BYTES..)?.split_first()?;
    let version = rest
        .get(..usize::from(length))
        .and_then(|bytes| str::from_utf8(bytes).ok());
    Some(version.map(str::to_owned))
}

/// Reads lines such as `dep⇥golang.org/x/net⇥v0.1.0⇥h1:…`.
fn read_modules(list: &str, modules: &mut Vec<Component>) {
    for line in list.lines() {
        let mut fields = line.split('\t');
        let (Some(kind), Some(path)) = (fields.next(), fields.next()) else {
            continue;
        };
        // What was built from a folder has no version.
        let version = fields.next().filter(|version| version.starts_with('v'));
        let module = Component::package(Ecosystem::Go, path, version);
        match kind {
            "mod" if version.is_none() => {}
            "mod" | "dep" => modules.push(module),
            // This replaces the module of the line before.
            "=>" => {
                let Some(replaced) = modules.pop() else {
                    continue;
                };
                if version.is_none() || replaced.name != module.name {
                    modules.push(replaced.with_origin(Origin::Copy));
                }
                modules.extend(version.map(|_| module));
            }
            _ => {}
        }
    }
}
