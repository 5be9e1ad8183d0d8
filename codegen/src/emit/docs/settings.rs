//! Writes `docs/settings.md` and `.env.example`.

use super::{NOTICE, table};
use crate::{Spec, model::Setting};

pub(super) fn page(spec: &Spec) -> String {
    let head = ["Variable", "Default", "Range", "Found `.env`", "Meaning"];
    let table = table(head, spec.settings.iter().map(row));
    format!(
        "# Settings\n\n{NOTICE}\n\
         All are optional. [Configuration](configuration.md) says where they are read from.\n\
         A `.env` that was only found in the working directory sets those with \"yes\". The \
         environment, and a file named by `--env-file`, set all.\n\n{table}"
    )
}

fn row(setting: &Setting) -> [String; 5] {
    [
        format!("`{}`", setting.name),
        setting.unset.clone(),
        range(setting).unwrap_or_default(),
        if setting.any_env_file { "yes" } else { "no" }.to_owned(),
        setting.description.clone(),
    ]
}

fn range(setting: &Setting) -> Option<String> {
    let range = setting.range.as_ref()?;
    Some(format!("{} to {}", range.start(), range.end()))
}

pub(super) fn env_example(spec: &Spec) -> String {
    let entries: String = spec.settings.iter().map(env_entry).collect();
    format!(
        "# {NOTICE}\n\
         # Copy it to .env and uncomment what you need. Real environment variables win.\n\
         # A setting marked \"Needs --env-file\" counts only if you name the file: \
         nvd-mcp --env-file .env\n{entries}"
    )
}

/// Writes a setting's comment lines, and its assignment as a comment too.
fn env_entry(setting: &Setting) -> String {
    let mut text = format!("\n# {}", setting.description);
    if let Some(range) = range(setting) {
        text += &format!(" From {range}.");
    }
    if setting.default.is_none() {
        text += &format!("\n# Unset: {}", setting.unset);
    }
    if !setting.any_env_file {
        text += "\n# Needs --env-file.";
    }
    let value = setting
        .default
        .map(|number| number.to_string())
        .unwrap_or_default();
    text + &format!("\n#{}={value}\n", setting.name)
}
