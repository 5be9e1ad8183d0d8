//! Reads the constraints of a Cabal freeze file, among which are those that only set flags.

use super::{Extractor, Lists, LockFile, Reads, Sniff};
use crate::{
    inventory::{
        Component, Inventory,
        error::ReadError,
        limits::Syntax,
        lines::{has_line, numbered_lines},
        manifests::Manifest,
        neighbours::Neighbours,
    },
    model::Ecosystem,
};

const NAME: &str = "cabal.project.freeze";

pub const EXTRACTOR: Extractor = Extractor {
    name: NAME,
    reads: Reads::LockFile(LockFile {
        ecosystem: Some(Ecosystem::Hackage),
        lists: Lists::Resolved,
        file_names: &[NAME, STACK_FREEZE],
        file_patterns: &["cabal.*.freeze"],
        sniff: Sniff::Text(sniff),
        syntax: Syntax::Lines,
        may_be_empty: false,
        manifests: &[Manifest::unparsed(
            &["*.cabal"],
            &[
                "stack.yaml.lock",
                "../stack.yaml.lock",
                "../cabal.project.freeze",
            ],
            "cabal freeze",
        )],
        read,
        upgrade: None,
    }),
};

/// The name that the gap of a Stack project suggests for the list of its dependencies.
pub(super) const STACK_FREEZE: &str = "stack.freeze";
const CONSTRAINTS: &str = "constraints:";

fn sniff(text: &str) -> bool {
    has_line(text, CONSTRAINTS) && text.contains(" ==")
}

fn read(text: &str, _: &mut Neighbours) -> Result<Inventory, ReadError> {
    if !has_line(text, CONSTRAINTS) || text.trim_end().ends_with([',', ':']) {
        return Err(ReadError::CutShort);
    }
    let mut inventory = Inventory::default();
    let mut is_in_constraints = false;
    for (_, line) in numbered_lines(text) {
        let line = line.split("--").next().unwrap_or_default();
        if line.starts_with(char::is_alphabetic)
            && line
                .split(' ')
                .next()
                .is_some_and(|word| word.contains(':'))
        {
            is_in_constraints = line.starts_with(CONSTRAINTS);
        }
        if is_in_constraints {
            let constraints = line.trim_start_matches(CONSTRAINTS).split(',');
            inventory
                .items
                .extend(constraints.flat_map(packages_of).map(Into::into));
        }
    }
    Ok(inventory)
}

/// Reads a constraint such as `any.aeson ==1.5`. One that only sets flags has no package, and
/// `==1.5 || ==1.6` has two, as build tools may need another version than the project.
fn packages_of(constraint: &str) -> Vec<Component> {
    let constraint = constraint.trim();
    let name_end = constraint.find([' ', '=', '<', '>', '^']);
    let (qualified, condition) = constraint.split_at(name_end.unwrap_or(constraint.len()));
    let name = qualified.rsplit('.').next().unwrap_or_default();
    let condition = condition.trim();
    if name.is_empty()
        || condition.starts_with(['+', '-'])
        || matches!(condition, "test" | "bench" | "source")
    {
        return Vec::new();
    }
    let remedy = match condition {
        "installed" => "it comes with the compiler; write the version that `ghc-pkg list` shows",
        _ => "run `cabal freeze`",
    };
    let package = |alternative: &str| {
        let version = alternative.trim().strip_prefix("==");
        Component::package(Ecosystem::Hackage, name, version).pinned_by(remedy)
    };
    condition.split("||").map(package).collect()
}

#[cfg(test)]
mod tests {
    use crate::inventory::extractors::tests::*;

    #[test]
    fn versions_are_read_and_flags_are_not() {
        let freeze = "\
active-repositories: hackage.example:merge
constraints: any.Leaf ==1.0.0.1,
             Leaf +fast -debug,
             -- any.gone ==1,
             top:setup.Cabal==3.2 || ==3.4,
             any.base installed
index-state: hackage.example 2024-01-01T00:00:00Z
";
        check(
            "cabal.project.freeze",
            freeze,
            &["Leaf 1.0.0.1", "Cabal 3.2", "Cabal 3.4", "base"],
        );
        check_sniffed(freeze, "cabal.project.freeze");
        check(
            "stack.freeze",
            "constraints:\n, leaf ==1.0\n",
            &["leaf 1.0"],
        );
        check_refused(
            "cabal.project.freeze",
            "constraints: any.a ==1,\n",
            "cut short",
        );
    }
}
