//! Who runs the program.

use std::env;

/// Returns the user's name. Containers and service managers often set no variable for it, so the account is asked last.
pub fn user_name() -> Option<String> {
    let named = env::var("USER").or_else(|_| env::var("USERNAME")).ok();
    named.filter(|name| !name.is_empty()).or_else(account_name)
}

#[cfg(unix)]
fn account_name() -> Option<String> {
    use nix::unistd::{User, getuid};
    Some(User::from_uid(getuid()).ok()??.name)
}

#[cfg(not(unix))]
fn account_name() -> Option<String> {
    None
}
