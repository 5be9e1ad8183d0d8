//! The computed fields of one change in a CVE's history.

use super::as_text;
use crate::model::generated::models::history::Detail;

/// Returns `Added` or `Removed` if NVD says so, and `Changed` for anything else.
pub fn action(detail: &Detail) -> String {
    match detail.action.as_deref() {
        Some(action @ ("Added" | "Removed")) => action.to_owned(),
        _ => "Changed".to_owned(),
    }
}

/// Returns the value before the change. NVD sends some values as JSON, which become text.
pub fn old_value(detail: &Detail) -> Option<String> {
    detail.old_value.as_ref().map(as_text)
}

/// Returns the value after the change, as text.
pub fn new_value(detail: &Detail) -> Option<String> {
    detail.new_value.as_ref().map(as_text)
}
