use super::as_text;
use crate::model::generated::models::history::Detail;

pub fn action(detail: &Detail) -> String {
    detail
        .action
        .as_deref()
        .filter(|action| matches!(*action, "Added" | "Removed"))
        .unwrap_or("Changed")
        .to_owned()
}

pub fn old_value(detail: &Detail) -> Option<String> {
    detail.old_value.as_ref().map(as_text)
}

pub fn new_value(detail: &Detail) -> Option<String> {
    detail.new_value.as_ref().map(as_text)
}
