//! Which product a typed name means.

use itertools::Itertools;

use super::{
    memory::{MemoryIndex, name},
    records::{below, by_assigner, by_nvd, merged, with_matches},
};
use crate::matching::resolve::resolve;

/// Checks what a name resolves to. `expected` has the product's names, or else `ambiguous` or
/// `unknown`, and then any candidates in brackets.
fn check(index: &MemoryIndex, typed: &str, expected: &str) {
    let resolution = resolve(index, &name(typed), &[]).unwrap();
    let mut found = if resolution.is_ambiguous {
        "ambiguous".to_owned()
    } else if resolution.names.is_empty() {
        "unknown".to_owned()
    } else {
        resolution.names.iter().join(" ")
    };
    if !resolution.candidates.is_empty() {
        let candidates = resolution
            .candidates
            .iter()
            .map(|other| &other.name)
            .join(" ");
        found += &format!(" [{candidates}]");
    }
    assert_eq!(found, expected, "{typed}");
}

/// Makes an index in which NVD has each name in this many CVEs.
fn index_of(names: &[(&str, usize)]) -> MemoryIndex {
    MemoryIndex::of(
        names
            .iter()
            .flat_map(|&(name, count)| vec![by_nvd(name); count]),
    )
}

#[test]
fn a_name_is_found_however_it_is_typed() {
    let index = index_of(&[("acme:rocket_sled", 1)]);
    for typed in [
        "Rocket Sled",
        "rocketsled",
        "Acme Rocket-Sled",
        "acme:rocket_sled",
        "Acme Corporation:Acme Rocket Sled",
    ] {
        check(&index, typed, "acme:rocket_sled");
    }
    check(&index, "globex:rocket_sled", "unknown [acme:rocket_sled]");
}

#[test]
fn a_shared_name_needs_four_times_the_cves_to_decide() {
    let close = index_of(&[("acme:anvil", 3), ("globex:anvil", 1)]);
    check(&close, "anvil", "ambiguous [acme:anvil globex:anvil]");
    check(&close, "globex:anvil", "globex:anvil");
    let clear = index_of(&[("acme:anvil", 4), ("globex:anvil", 1)]);
    check(&clear, "anvil", "acme:anvil [globex:anvil]");
}

#[test]
fn an_assigners_name_does_not_make_nvds_ambiguous() {
    let mut records = vec![by_assigner("coyote", "anvil"); 2];
    records.push(by_nvd("acme:anvil"));
    check(
        &MemoryIndex::of(records),
        "anvil",
        "acme:anvil [coyote:anvil]",
    );
}

#[test]
fn a_vendors_name_stands_for_the_product_that_has_nearly_all_its_cves() {
    check(
        &index_of(&[("acme:webmail", 4), ("acme:anvil", 1)]),
        "Acme",
        "acme:webmail",
    );
}

#[test]
fn a_project_that_changed_hands_is_merged_or_offered() {
    let index = index_of(&[
        ("anvil:anvil", 1),
        ("anvil_cache:anvil", 2),
        ("globex:anvil", 1),
    ]);
    check(
        &index,
        "anvil:anvil",
        "anvil_cache:anvil anvil:anvil [globex:anvil]",
    );
}

#[test]
fn a_vendors_name_is_not_taken_for_a_small_product() {
    let index = index_of(&[("acme:anvil", 3), ("acme:magnet", 2), ("globex:acme", 1)]);
    check(
        &index,
        "acme",
        "ambiguous [globex:acme acme:anvil acme:magnet]",
    );
}

#[test]
fn a_longer_name_of_the_same_vendor_is_only_a_candidate() {
    let index = index_of(&[("acme:anvil", 1), ("acme:anvil_pro", 1), ("acme:anvils", 1)]);
    check(&index, "anvil", "acme:anvil [acme:anvil_pro]");
}

#[test]
fn a_name_lands_with_a_word_too_few_or_too_many() {
    let index = index_of(&[
        ("acme:anvil", 1),
        ("acme:anvil_server", 2),
        ("acme:av10_firmware", 1),
        ("acme:rocket_sled_manager", 1),
    ]);
    check(&index, "anvil", "acme:anvil_server acme:anvil");
    check(&index, "acme:anvil", "acme:anvil [acme:anvil_server]");
    check(&index, "Anvil Server 2019", "acme:anvil_server");
    check(&index, "Acme AV10", "acme:av10_firmware");
    check(&index, "Acme RSM", "acme:rocket_sled_manager");
    let rare = index_of(&[
        ("acme:sled", 1),
        ("acme:sled_media_player", 4),
        ("globex:magnet3", 1),
        ("acme:magnet", 4),
    ]);
    check(&rare, "sled", "acme:sled_media_player acme:sled");
    check(&rare, "magnet3", "acme:magnet [globex:magnet3]");
    check(&rare, "Sled SMP", "acme:sled_media_player");
    check(
        &index,
        "Rocket Sled Manager Jammy LTS",
        "acme:rocket_sled_manager",
    );
}

#[test]
fn a_misspelling_is_only_suggested_but_a_title_decides() {
    let mut index = index_of(&[("acme:anvil", 1)]);
    index.add_entry("acme:anvil", "Heavy Falling Object 2.0");
    check(&index, "anvel", "unknown [acme:anvil]");
    check(&index, "heavy falling object", "acme:anvil");
    check(&index, "falling object", "unknown [acme:anvil]");
}

#[test]
fn a_rename_counts_in_both_directions_if_most_entries_moved() {
    let mut index = index_of(&[("acme:anvil", 1), ("globex:forge", 1)]);
    index.add_entry("acme:anvil", "Anvil 1");
    index.add_rename("acme:anvil", "globex:forge");
    check(&index, "anvil", "globex:forge acme:anvil");
    check(&index, "forge", "globex:forge acme:anvil");
    index.add_entry("acme:anvil", "Anvil 2");
    check(&index, "anvil", "acme:anvil");
}

#[test]
fn vendors_that_share_a_cve_share_a_product_unless_its_name_is_generic() {
    let index = MemoryIndex::of([
        with_matches(&[below("acme:anvil", "2"), below("globex:anvil", "2")]),
        with_matches(&[
            below("acme:web_server", "2"),
            below("globex:web_server", "2"),
        ]),
    ]);
    check(&index, "globex:anvil", "acme:anvil globex:anvil");
    check(&index, "globex:web_server", "globex:web_server");
}

#[test]
fn an_assigners_name_means_what_nvd_made_of_it() {
    let index = MemoryIndex::of([
        merged(
            by_nvd("acme:anvil"),
            by_assigner("Roadrunner Labs", "Anvil Core"),
        ),
        by_assigner("n/a", "Anvil"),
    ]);
    check(
        &index,
        "anvil",
        "acme:anvil anvil roadrunner_labs:anvil_core",
    );
}
