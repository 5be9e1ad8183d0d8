//! Reads a version with what a program prints around it: its own name before, and remarks after.

use crate::matching::{InstalledVersion, letters_of, name_key};

/// These may stand before a version, besides the product's name.
const LEADING_WORDS: [&str; 5] = ["v", "ver", "version", "release", "build"];
/// These start what is no part of the version.
const REMARK_STARTS: [&str; 2] = [" (", ",build"];
/// Windows's `winver` and `ver` have the version after these.
const BEFORE_WINDOWS_BUILD: [&str; 2] = ["OS Build ", "[Version "];
/// With these after it, a version stands for many.
const RANGE_WORDS: [&str; 8] = ["or", "and", "to", "through", "-", "later", "earlier", "x"];

/// Returns the one release in `printed`, or `None` if it has none or several.
pub fn parse(printed: &str, product: &str) -> Option<InstalledVersion> {
    let printed = printed.trim_start_matches('=').trim_matches('"');
    let in_vendors_form = in_vendors_form(printed, product);
    let version = without_name(in_vendors_form.as_deref().unwrap_or(printed), product);

    let whole = InstalledVersion::parse(version);
    if whole
        .as_ref()
        .is_some_and(|installed| installed.is_packaged)
    {
        return whole;
    }
    let remark_at = REMARK_STARTS
        .iter()
        .filter_map(|start| version.find(start))
        .min();
    let version = version[..remark_at.unwrap_or(version.len())].trim_end();
    let version = version.trim_end_matches([',', '"']);
    InstalledVersion::parse(version).or_else(|| {
        // A date, a code name or the system that it was built for may follow.
        let (first_word, rest) = version.split_once(' ')?;
        let second_word = rest.split_whitespace().next()?;
        let is_range = RANGE_WORDS.contains(&second_word.to_lowercase().as_str())
            || (second_word.contains('.') && InstalledVersion::parse(second_word).is_some());
        InstalledVersion::parse(first_word.trim_end_matches([',', '"'])).filter(|_| !is_range)
    })
}

/// Returns the `1.21.5` of `go1.21.5` or `Version 1.21.5`. A `v` alone stays.
fn without_name<'a>(printed: &'a str, product: &str) -> &'a str {
    let product: String = letters_of(product).collect();
    let is_name = |word: &str| LEADING_WORDS.contains(&word) || product.contains(word);
    let mut numbers = printed.match_indices(|c: char| c.is_ascii_digit());
    // A name may have digits of its own, as "7-Zip" and "log4j" do.
    let is_start_of_version = |&(position, _): &(usize, &str)| {
        let rest = printed[position..].trim_start_matches(|c: char| c.is_ascii_digit());
        !rest.starts_with(char::is_alphabetic) || printed[..position].ends_with(' ')
    };
    let Some((number_at, _)) = numbers.find(is_start_of_version) else {
        return printed;
    };
    let before = name_key(&printed[..number_at]);
    // SonicWall's firewalls print "SonicOS 7.0.1". No ordinary word has a capital inside it.
    let is_other_name = !before.contains('_')
        && printed[..number_at].ends_with(' ')
        && printed[..number_at].chars().skip(1).any(char::is_uppercase)
        && printed[..number_at].contains(char::is_lowercase);
    let has_name = before.len() > 1
        && printed.starts_with(char::is_alphabetic)
        && !printed[..number_at].contains(['<', '>', '~', '^'])
        && (before.split('_').all(is_name) || before.contains("_version") || is_other_name);
    if has_name {
        &printed[number_at..]
    } else {
        printed
    }
}

/// Rewrites the versions that some products print in another form than their records have.
fn in_vendors_form(printed: &str, product: &str) -> Option<String> {
    if let Some((_, build)) = BEFORE_WINDOWS_BUILD
        .iter()
        .find_map(|start| printed.split_once(start))
    {
        return Some(build.trim_end_matches([')', ']']).to_owned());
    }
    // NetScaler's `NS13.1: Build 49.15.nc` is 13.1-49.15.
    if let Some((release, build)) = printed.split_once(": Build ") {
        let release = release.trim_start_matches(|c: char| !c.is_ascii_digit());
        let build = build.split(',').next()?.trim_end_matches(".nc");
        return Some(format!("{release}-{build}"));
    }
    // The last number of Junos's `21.4R3-S5.4` counts its builds, which advisories do not tell apart.
    let (release, _build) = printed.rsplit_once('.')?;
    let is_junos = name_key(product).contains("junos");
    (is_junos && release.contains('R')).then(|| release.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_read_as_its_program_prints_it() {
        for (product, printed, expected) in [
            ("Go", "go1.21.5", "1.21.5"),
            ("Go", "go version go1.21.5 linux/amd64", "1.21.5"),
            ("Java", "openjdk version \"17.0.9\" 2023-10-17", "17.0.9"),
            ("nginx", "nginx/1.18.0", "1.18.0"),
            ("SonicWall", "SonicOS 7.0.1-5145", "7.0.1-5145"),
            ("PuTTY", "Release 0.80", "0.80"),
            (
                "Chrome",
                "Version 120.0.6099.109 (Official Build) (64-bit)",
                "120.0.6099.109",
            ),
            ("FortiOS", "v7.2.4,build1396,230131 (GA.F)", "v7.2.4"),
            ("OpenSSL", "1.1.1k  FIPS 25 Mar 2021", "1.1.1k"),
            ("macOS", "14.1 (23B74)", "14.1"),
            ("vCenter", "7.0 Update 3", "7.0 Update 3"),
            (
                "Windows 11",
                "Version 23H2 (OS Build 22631.3155)",
                "22631.3155",
            ),
            ("NetScaler", "NS13.1: Build 49.15.nc", "13.1-49.15"),
            ("Junos", "21.4R3-S5.4", "21.4R3-S5"),
            ("Junos OS", "21.4R3.15", "21.4R3"),
            ("Connect Secure", "22.4R2.2", "22.4R2.2"),
            ("nginx", "1.2 or later", ""),
            ("nginx", "1.2 - 1.4", ""),
            ("nginx", "1.2, 1.4", ""),
            ("nginx", "before 1.2", ""),
        ] {
            let installed = parse(printed, product).map(|installed| installed.text);
            assert_eq!(installed.unwrap_or_default(), expected, "{printed}");
        }
    }
}
