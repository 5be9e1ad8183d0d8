//! Finds the runtimes that images install without a package manager, by the files that state their
//! versions. They are matched as NVD's products, but for Go, which OSV has.

use std::io::BufRead;

use itertools::Itertools;

use super::{InstalledFile, Reader, read_text, value_of};
use crate::{
    inventory::{Component, InstalledDoubt, InventoryGap, Item, error::ReadError},
    matching::Name,
    model::{
        Ecosystem,
        go_release::{STDLIB, TOOLCHAIN},
    },
};

pub(super) const READER: Reader = Reader {
    wants: |file| is_of_go(file) || RUNTIMES.iter().any(|runtime| runtime.is_stated_by(file)),
    read,
};

/// One runtime, and the file that states its version.
struct Runtime {
    /// The name of its program, without a version after it.
    program: &'static str,
    /// NVD's vendors and products for it.
    products: &'static [(&'static str, &'static str)],
    /// The end of that file's path.
    file: &'static str,
    /// Returns `None` if the text is of another file with that name.
    version_in: fn(&str) -> Option<String>,
}

const RUNTIMES: [Runtime; 4] = [
    Runtime {
        program: "python",
        products: &[("python", "python")],
        file: "patchlevel.h",
        version_in: |text| defined(text, "PY_VERSION").map(str::to_owned),
    },
    Runtime {
        program: "node",
        products: &[("nodejs", "node.js")],
        file: "include/node/node_version.h",
        version_in: |text| {
            let number = |part| defined(text, &format!("NODE_{part}_VERSION"));
            Some([number("MAJOR")?, number("MINOR")?, number("PATCH")?].join("."))
        },
    },
    Runtime {
        program: "java",
        products: &[("oracle", "openjdk"), ("oracle", "jdk")],
        file: "release",
        version_in: |text| {
            Some(
                value_of(text, "JAVA_VERSION", '=')?
                    .trim_matches('"')
                    .to_owned(),
            )
        },
    },
    Runtime {
        program: "php",
        products: &[("php", "php")],
        file: "main/php_version.h",
        version_in: |text| defined(text, "PHP_VERSION").map(str::to_owned),
    },
];

/// Official images build or unpack these too. No file that is read states their versions.
const OTHER_PROGRAMS: [&str; 18] = [
    "bun",
    "busybox",
    "deno",
    "envoy",
    "erl",
    "haproxy",
    "httpd",
    "memcached",
    "mongod",
    "mysqld",
    "nginx",
    "openssl",
    "perl",
    "postgres",
    "pypy",
    "redis-server",
    "ruby",
    "valkey-server",
];

impl Runtime {
    /// Tools download the headers of runtimes that are not installed into their caches.
    fn is_stated_by(&self, file: &InstalledFile) -> bool {
        file.ends_with(self.file) && !file.folders().any(|name| name.ends_with("node-gyp"))
    }
}

/// Returns the value that a C header defines for a name, without quotes.
fn defined<'t>(header: &'t str, name: &str) -> Option<&'t str> {
    header.lines().find_map(|line| {
        let (directive, defined, value) = line.split_whitespace().next_tuple()?;
        (directive == "#define" && defined == name).then(|| value.trim_matches('"'))
    })
}

fn is_of_go(file: &InstalledFile) -> bool {
    file.ends_with("go/VERSION")
}

/// Returns the program that a file in `bin` or `sbin` is, such as `python` for `python3.12`.
fn program_of<'a>(file: &InstalledFile<'a>) -> Option<&'a str> {
    let is_in_bin = matches!(file.folders().next(), Some("bin" | "sbin"));
    is_in_bin.then(|| {
        file.name
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
    })
}

pub(super) fn is_well_known_program(file: &InstalledFile) -> bool {
    let runtimes = RUNTIMES.iter().map(|runtime| runtime.program);
    program_of(file).is_some_and(|program| runtimes.chain(OTHER_PROGRAMS).contains(&program))
}

fn read(file: &InstalledFile, content: &mut dyn BufRead) -> Result<Vec<Item>, ReadError> {
    // Any program may have a file called `release`, which need not be text.
    let text = read_text(content).unwrap_or_default();
    if is_of_go(file) {
        let version = text.lines().next().filter(|line| line.starts_with("go1"));
        let parts = [STDLIB, TOOLCHAIN]
            .into_iter()
            .filter(|_| version.is_some());
        return Ok(parts
            .map(|name| Component::package(Ecosystem::Go, name, version).into())
            .collect());
    }
    let component_of = |runtime: &Runtime| {
        let version = (runtime.version_in)(&text)?;
        let mut component = Component::new(runtime.program, Some(&version), None);
        let products = runtime.products.iter();
        component.products = products
            .map(|(vendor, product)| Name::of_cpe(vendor, product))
            .collect();
        Some(component.into())
    };
    let runtimes = RUNTIMES.iter().filter(|runtime| runtime.is_stated_by(file));
    Ok(runtimes.filter_map(component_of).collect())
}

/// Drops the gap of each program whose version a file of the same installation has stated.
pub fn drop_explained_programs(items: &mut Vec<Item>) {
    let components = items.iter().filter_map(Item::as_component);
    let stated: Vec<(String, String)> = components
        .filter(|component| !component.products.is_empty())
        .filter_map(|component| {
            Some((
                component.name.clone(),
                component.place.as_ref()?.path.clone(),
            ))
        })
        .collect();
    items.retain(|item| {
        let Item::Gap(InventoryGap::Installed {
            path,
            doubt: InstalledDoubt::UnknownVersion,
        }) = item
        else {
            return true;
        };
        let file = InstalledFile::new(path);
        let installation = InstalledFile::new(file.folder)
            .folder
            .trim_end_matches("/jre");
        let is_its_statement = |(program, stated_in): &(String, String)| {
            let below = stated_in.strip_prefix(installation).unwrap_or_default();
            program_of(&file) == Some(program)
                && (below.starts_with("/include/") || below == "/release")
        };
        !stated.iter().any(is_its_statement)
    });
}
