//! Finds and merges the configuration files.
//!
//! Plugins and JavaScript configuration are code, so they run only from a file that the user names.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::SettingsError;
use crate::{
    files,
    verify::plugins::{self, Plugin},
};

/// The first of these in the working directory is read, unless the user names a JSON file.
const DEFAULT_JSON_FILES: [&str; 2] = ["mcp-verify.json", ".mcp-verify.json"];
/// These are never loaded unasked, but a run says so if it finds one.
const DEFAULT_SCRIPTS: [&str; 3] = [
    "mcp-verify.config.js",
    "mcp-verify.config.mjs",
    "mcp-verify.config.cjs",
];

/// What all the configuration files say together.
#[derive(Default)]
pub struct Configuration {
    /// Every setting but `plugins`. A later file outranks an earlier one.
    pub values: Map<String, Value>,
    /// The plugins of all the files that the user named.
    pub plugins: Vec<Plugin>,
    /// A sentence for each piece of code that was found and will not be run.
    pub unapplied: Vec<String>,
}

impl Configuration {
    /// Reads the default JSON file if that applies, and then the files that the user named.
    pub async fn read(named_files: &[PathBuf]) -> Result<Self, SettingsError> {
        let names_a_script = named_files.iter().any(|file| is_script(file));
        let names_a_json_file = named_files.iter().any(|file| !is_script(file));
        let default_file = if names_a_json_file {
            None
        } else {
            first_existing(&DEFAULT_JSON_FILES)
        };

        let mut configuration = Self::default();
        for file in default_file.iter().chain(named_files) {
            let mut values = read_object(file).await?;
            if let Some(list) = values.shift_remove("plugins") {
                if named_files.contains(file) {
                    configuration.add_plugins(&list, file)?;
                } else {
                    configuration.refuse_plugins(&list, file);
                }
            }
            configuration.values.extend(values);
        }
        if !names_a_script && let Some(script) = first_existing(&DEFAULT_SCRIPTS) {
            configuration.unapplied.push(format!(
                "{0} is code, so it was not loaded. If you trust it, pass --config {0}.",
                script.display()
            ));
        }
        Ok(configuration)
    }

    fn add_plugins(&mut self, list: &Value, file: &Path) -> Result<(), SettingsError> {
        let plugins = Plugin::parse_list(list, file)
            .map_err(|cause| SettingsError::InvalidPlugins(file.to_owned(), cause))?;
        self.plugins.extend(plugins);
        Ok(())
    }

    /// Notes that the plugins in a file will not be run, unless it lists none.
    fn refuse_plugins(&mut self, list: &Value, file: &Path) {
        if !list.as_array().is_some_and(Vec::is_empty) {
            self.unapplied.push(format!(
                "The plugins in {0} were not run. If you trust them, pass --config {0}.",
                file.display()
            ));
        }
    }
}

fn first_existing(names: &[&str]) -> Option<PathBuf> {
    names.iter().map(PathBuf::from).find(|file| file.exists())
}

fn is_script(file: &Path) -> bool {
    let extension = file.extension().and_then(|extension| extension.to_str());
    matches!(extension, Some("js" | "mjs" | "cjs" | "ts"))
}

/// Returns the object that a JSON file holds, or that a script exports.
async fn read_object(file: &Path) -> Result<Map<String, Value>, SettingsError> {
    let document = if is_script(file) {
        let exported = plugins::default_export(file).await;
        exported.map_err(|cause| SettingsError::Script(file.to_owned(), cause))?
    } else {
        files::read_json(file)?
    };
    match document {
        Value::Object(values) => Ok(values),
        _ => Err(SettingsError::NotAnObject(file.to_owned())),
    }
}
