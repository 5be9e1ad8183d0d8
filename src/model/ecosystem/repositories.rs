//! The ecosystems without a registry, whose packages are named after their Git repositories.

use itertools::Itertools;

use super::Definition;

/// The purl type `github` stands for any repository, so it cannot be taken for an action.
pub(super) const GITHUB_ACTIONS: Definition =
    Definition::new("GitHub Actions", "githubactions").normalized_by(repository_of_action);

pub(super) const SWIFT: Definition =
    Definition::new("SwiftURL", "swift").normalized_by(repository_of_swift_package);

/// Returns `host/path` for a repository's URL in any of Git's forms, without a user or a password.
pub fn repository_address(url: &str) -> String {
    let without_scheme = url
        .trim()
        .split_once("://")
        .map_or(url.trim(), |(_, rest)| rest);
    let address = without_scheme.rsplit('@').next().unwrap_or_default();
    let address = address.split(['?', '#']).next().unwrap_or_default();
    let (host, path) = address.split_once([':', '/']).unwrap_or((address, ""));
    let path = match path.split_once('/') {
        Some((port, rest))
            if address[host.len()..].starts_with(':') && port.parse::<u16>().is_ok() =>
        {
            rest
        }
        _ => path,
    };
    let whole = format!("{}/{path}", host.trim_start_matches("www."));
    whole
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .to_owned()
}

/// Advisories nearly always name the repository, and a workflow may name a folder in it.
fn repository_of_action(name: String) -> String {
    let path = name
        .trim_start_matches("https://")
        .trim_start_matches("github.com/");
    path.split('/').take(2).join("/")
}

/// Syft writes the package's name after its repository.
fn repository_of_swift_package(name: String) -> String {
    let address = repository_address(name.split(".git/").next().unwrap_or_default());
    if address.starts_with("github.com/") {
        address.split('/').take(3).join("/")
    } else {
        address
    }
}

/// Returns whether an action's version is such as `v4` or `v4.1`, which its makers move to each
/// new release of that series.
pub fn is_floating_tag(version: &str) -> bool {
    let numbers = version.trim_start_matches('v').split('.').collect_vec();
    numbers.len() < 3 && numbers.iter().all(|number| number.parse::<u16>().is_ok())
}

#[cfg(test)]
mod tests {
    use crate::model::Ecosystem;

    #[test]
    fn every_spelling_of_a_repository_has_one_key() {
        for name in [
            "https://github.com/Us/Leaf.git",
            "https://robot:secret@www.github.com/us/leaf/",
            "git@github.com:us/leaf.git",
            "ssh://git@github.com:22/us/leaf",
            "github.com/us/leaf.git/Leaf",
            "github.com/us/leaf/leaf",
        ] {
            assert_eq!(Ecosystem::Swift.key(name), "github.com/us/leaf", "{name}");
        }
        for name in [
            "Us/Leaf",
            "us/leaf/init",
            "https://github.com/us/leaf/.github/a",
        ] {
            assert_eq!(Ecosystem::GitHubActions.key(name), "us/leaf", "{name}");
        }
    }
}
