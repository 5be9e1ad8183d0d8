//! Reads the file of tool calls that `--call` names.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{
    files::{self, FileError},
    json::{items, members, str_or_empty},
};

/// Why a file gives no calls.
#[derive(Debug, thiserror::Error)]
pub enum CallFileError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(r#"{0} must map tools to their arguments, as in {{"search": {{"query": "a"}}}}."#)]
    WrongShape(PathBuf),
}

/// A call that the user wants made.
pub struct PlannedCall {
    pub tool: String,
    /// The arguments, which are an object.
    pub arguments: Value,
}

impl PlannedCall {
    fn new(tool: &str, arguments: &Value) -> Self {
        Self {
            tool: tool.to_owned(),
            arguments: arguments.clone(),
        }
    }

    fn is_valid(&self) -> bool {
        !self.tool.is_empty() && self.arguments.is_object()
    }
}

/// Returns the calls in a file, of which there is at least one.
///
/// The file is either `{NAME: ARGUMENTS}`, with a list of arguments for several calls of one tool,
/// or a list of `{"tool": NAME, "arguments": ARGUMENTS}`.
pub fn read_calls(file: &Path) -> Result<Vec<PlannedCall>, CallFileError> {
    let document = files::read_json(file)?;
    let calls = if document.is_object() {
        calls_by_tool(&document)
    } else {
        listed_calls(&document)
    };
    if calls.is_empty() || !calls.iter().all(PlannedCall::is_valid) {
        return Err(CallFileError::WrongShape(file.to_owned()));
    }
    Ok(calls)
}

fn calls_by_tool(document: &Value) -> Vec<PlannedCall> {
    let mut calls = Vec::new();
    for (tool, value) in members(document) {
        match value {
            Value::Array(list) => {
                calls.extend(
                    list.iter()
                        .map(|arguments| PlannedCall::new(tool, arguments)),
                );
            }
            arguments => calls.push(PlannedCall::new(tool, arguments)),
        }
    }
    calls
}

fn listed_calls(document: &Value) -> Vec<PlannedCall> {
    let no_arguments = json!({});
    let mut calls = Vec::new();
    for call in items(document) {
        let tool = call.get("tool").unwrap_or(&call["name"]);
        let arguments = call.get("arguments").unwrap_or(&no_arguments);
        calls.push(PlannedCall::new(str_or_empty(tool), arguments));
    }
    calls
}
