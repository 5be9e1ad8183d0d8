//! Reads `Gemfile.lock`. A gem is indented by four spaces, and what it needs by six.

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory, Origin,
        error::ReadError,
        limits::Syntax,
        lines::{has_line, is_comment, numbered_lines},
        manifests::{Manifest, Requested},
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "Gemfile.lock";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::RubyGems),
        lists: Lists::Resolved,
        file_names: &[NAME, "gems.locked"],
        file_patterns: &["gemfile*.lock", "*.gemfile.lock"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[
            Manifest {
                patterns: &["gemfile", "gems.rb"],
                other_stand_ins: &[],
                parse: Some(requested),
                lock_command: "bundle lock",
            },
            Manifest::unparsed(&["*.gemspec"], &["Gemfile"], "bundle lock"),
        ],
        read,
        upgrade: None,
    }),
};

/// The section with the project's own dependencies. It follows all the gems.
const DEPENDENCIES: &str = "DEPENDENCIES";
/// Gems may need it, and it is never among them.
const BUNDLER: &str = "bundler";

fn sniff(text: &str) -> bool {
    has_line(text, "  specs:") && (has_line(text, "GEM") || has_line(text, DEPENDENCIES))
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    if !has_line(text, DEPENDENCIES) {
        return Err(ReadError::CutShort);
    }
    let mut inventory = Inventory::default();
    let project = inventory.add_root("");
    let mut section = "";
    let mut remote = "";
    let mut gem = project;
    let mut needed = Vec::new();
    for (number, line) in numbered_lines(text) {
        let entry = line.trim_start();
        let (name, in_brackets) = entry.split_once(" (").unwrap_or((entry, ""));
        let bad_line = || ReadError::BadLine {
            number,
            expected: "a gem with its version",
        };
        match (section, line.len() - entry.len()) {
            (_, 0) => section = entry,
            (DEPENDENCIES, _) => {
                let name = name.trim_end_matches('!');
                // A gem for other platforms is listed here, and nowhere else.
                inventory.other_names.insert(name.to_owned());
                inventory.add_dependency(project, name);
            }
            (_, 2) if entry.contains(':') => {
                remote = entry.strip_prefix("remote: ").unwrap_or(remote)
            }
            (_, 4) => {
                let with_platform = in_brackets.strip_suffix(')').ok_or_else(bad_line)?;
                let version = with_platform.split('-').next();
                let component = Component::package(Ecosystem::RubyGems, name, version)
                    .with_origin(origin_of(section, remote));
                // A gem is listed again for each platform that it is built for.
                gem = match inventory
                    .item_called(name)
                    .and_then(|item| item.as_component())
                {
                    Some(earlier) if *earlier == component => inventory.node(name),
                    _ => inventory.add(name, component),
                };
            }
            (_, 6) => {
                inventory.add_dependency(gem, name);
                needed.push(name);
            }
            ("GEM" | "GIT" | "PATH", _) => return Err(bad_line()),
            _ => {}
        }
    }
    needed.retain(|name| *name != BUNDLER && inventory.item_called(name).is_none());
    for name in needed {
        inventory.push(Component::not_locked(Ecosystem::RubyGems, name));
    }
    Ok(inventory)
}

/// Returns the gems that a Gemfile asks for outside any condition. It is Ruby, so it may ask for more.
fn requested(text: &str) -> Option<Requested> {
    let mut required = Vec::new();
    let mut is_in_group = false;
    for (_, line) in numbered_lines(text).filter(|(_, line)| !is_comment(line)) {
        if !line.starts_with([' ', '\t']) {
            is_in_group = line.starts_with("group ");
        }
        let statement = if is_in_group {
            line.strip_prefix("  ").unwrap_or(line)
        } else {
            line
        };
        let is_conditional =
            line.contains(" if ") || line.contains(" unless ") || line.contains("#{");
        if statement.starts_with("gem ") && !is_conditional {
            required.extend(statement.split(['"', '\'']).nth(1).map(str::to_owned));
        }
    }
    Some(Requested {
        required,
        ..Requested::default()
    })
}

/// The file does not tell a private server from a proxy of the public one, so any counts as public.
fn origin_of(section: &str, remote: &str) -> Origin {
    match section {
        "GIT" => Origin::Git,
        "PLUGIN SOURCE" => Origin::OtherRegistry,
        "PATH" if remote.contains("vendor/") => Origin::Copy,
        "PATH" => Origin::Own,
        _ => Origin::Registry,
    }
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    const LOCK: &str = "\
GIT
  remote: https://git.example/fork.git
  specs:
    fork (0.5.1)

PATH
  remote: vendor/gems/copied
  specs:
    copied (2.0)

GEM
  remote: https://gems.example/
  specs:
    leaf (1.0.0-aarch64-linux-gnu)
    leaf (1.0.0)
    top (2.0.0.rc1)
      bundler
      leaf (~> 1.0, >= 1.0.0)

DEPENDENCIES
  fork!
  top (~> 2)
  only-on-windows

CHECKSUMS
  leaf (1.0.0) sha256=0a
";

    #[test]
    fn a_gem_is_listed_once_without_its_platform() {
        check(
            "Gemfile.lock",
            LOCK,
            &[
                "fork 0.5.1 Git",
                "copied 2.0 Copy",
                "leaf 1.0.0",
                "top 2.0.0.rc1",
            ],
        );
        check_direct("Gemfile.lock", LOCK, &["fork 0.5.1 Git", "top 2.0.0.rc1"]);
        check_sniffed(LOCK, "Gemfile.lock");
    }

    #[test]
    fn a_file_that_has_lost_a_gem_is_refused_or_has_a_gap() {
        check_refused("Gemfile.lock", &LOCK[..200], "it is cut short");
        check_refused(
            "Gemfile.lock",
            &LOCK.replace("    top", "\ttop"),
            "line 16 is not a gem",
        );
        let text = "GEM\n  specs:\n    top (1)\n      leaf\nDEPENDENCIES\n";
        check("Gemfile.lock", text, &["top 1", "leaf NotLocked"]);
    }
}
