//! `gradle.lockfile`.

use super::{Component, Inventory, Read, bad_line, numbered_lines};
use crate::model::Ecosystem::Maven;

const HEADER: &str = "# This is a Gradle generated file";

pub fn read(text: &str, file_name: &str) -> Read {
    let mut inventory = Inventory::default();
    for (number, line) in
        numbered_lines(text).filter(|(_, line)| !line.trim_start().starts_with('#'))
    {
        match line
            .split('=')
            .next()
            .unwrap_or(line)
            .trim()
            .rsplit_once(':')
        {
            Some((name, version)) if name.contains(':') => inventory
                .components
                .push(Component::package(Maven, name, Some(version))),
            _ if line.trim_start().starts_with("empty=") => {}
            _ => return Err(bad_line(number, "group:artifact:version=configurations")),
        }
    }
    // Gradle ends the file with this line. Its older files, one for each configuration, have other names and no `=`.
    let is_generated = text.contains(HEADER) || HEADER.starts_with(text.trim());
    if is_generated
        && (text.contains('=') || file_name.ends_with("gradle.lockfile"))
        && !text.contains("empty=")
    {
        return Err("it is cut short. Make it again".to_owned());
    }
    Ok(inventory)
}
