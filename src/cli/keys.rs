//! `nvd-mcp keys`. All of it blocks.

mod terms;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Arg, ArgMatches, Command, value_parser};
use nvd_mcp_arguments::{Moment, nearest, quoted};
use serde_json::{Value, json};

use super::{
    output::{done, print_json, print_lines, table, text},
    plain_name,
    serve::DEFAULT_ADDRESS,
    switch,
};
use crate::{
    host::{progress::Progress::Terminal, state::StateFile},
    http::MCP_PATH,
    model::catalog::Effect,
    team::keys::{self, Key, Standing, activity},
};

pub fn command() -> Command {
    let (name, json) = (
        Arg::new("name").value_name("NAME").value_parser(name),
        switch("json", "As JSON"),
    );
    let required_name = name.clone().required(true);
    let url = Arg::new("url")
        .long("url")
        .value_name("URL")
        .value_parser(server_url)
        .help("The server's URL, for the client snippet");
    let limit = Arg::new("limit")
        .long("limit")
        .value_name("N")
        .default_value("50")
        .value_parser(value_parser!(u32));
    Command::new("keys")
        .about("Make, list and revoke the keys of nvd-mcp serve. Changes take effect at once")
        .after_help(
            "Examples:\n  nvd-mcp keys create ci --scopes nvd:read\n  nvd-mcp keys activity",
        )
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            Command::new("create")
                .about("Print a new key, this once")
                .arg(&required_name)
                .args(terms::flags(true))
                .arg(url),
            Command::new("list")
                .about("Show every key, and what it has used today")
                .arg(&json),
            Command::new("update")
                .about("Change a key's scopes, limits or expiry")
                .arg(&required_name)
                .args(terms::flags(false))
                .group(terms::any_flag()),
            Command::new("revoke")
                .about("End a key for good. Its name can be used again")
                .arg(&required_name),
            Command::new("activity")
                .about("Show the latest calls of one key or of all, newest first")
                .args([name, limit.help("How many to show"), json]),
        ])
}

fn name(typed: &str) -> Result<String, String> {
    if typed.trim().starts_with(keys::PREFIX) {
        Err("that is a key; give its name, from `nvd-mcp keys list`".to_owned())
    } else {
        plain_name(typed)
    }
}

fn server_url(typed: &str) -> Result<String, &'static str> {
    let url = url::Url::parse(typed.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("give a URL such as https://nvd.example.org")?;
    Ok(url
        .as_str()
        .trim_end_matches('/')
        .trim_end_matches(MCP_PATH)
        .to_owned())
}

pub fn run(state: &mut StateFile, given: &ArgMatches) -> Result<ExitCode, String> {
    let Some((action, given)) = given.subcommand() else {
        return Ok(ExitCode::FAILURE);
    };
    let name = given
        .try_get_one::<String>("name")
        .ok()
        .flatten()
        .map(String::as_str);
    let all = state.read(|state| keys::all(state))?;
    let named = |name| newest_named(&all, name, &state.place());
    match (action, name) {
        ("create", Some(name)) => create(state, name, given),
        ("update" | "revoke", Some(name)) => match (named(name)?, action) {
            (
                Key {
                    revoked_at: Some(at),
                    ..
                },
                "revoke",
            ) => done(&format!("{name} was already revoked, at {at}.")),
            (
                Key {
                    revoked_at: Some(at),
                    ..
                },
                _,
            ) => Err(format!("{name} was revoked at {at}. Create a new key.")),
            (_, "revoke") => state
                .revoke_key(name)
                .and_then(|()| done(&format!("Revoked {name}."))),
            (key, _) => {
                let terms = terms::changed(key.terms.clone(), given);
                state.write(|state| keys::update(state, key.id, &terms))?;
                done(&format!("Updated {name}: {}.", terms::described(&terms)))
            }
        },
        ("activity", _) => {
            name.map(named).transpose()?;
            show_activity(state, &all, name, given)
        }
        _ => list(state, &all, given.get_flag("json")),
    }
}

fn newest_named<'a>(all: &'a [Key], name: &str, place: &str) -> Result<&'a Key, String> {
    all.iter()
        .rfind(|key| key.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let remedy = match nearest(name, all.iter().map(|key| key.name.as_str())) {
                Some(other) => format!("Did you mean {other}?"),
                None => {
                    "It has no keys at all: check that DATA_DIRECTORY is the server's.".to_owned()
                }
            };
            format!(
                "There is no key named {} in {place}. {remedy}",
                quoted(name)
            )
        })
}

fn create(state: &mut StateFile, name: &str, given: &ArgMatches) -> Result<ExitCode, String> {
    let secret = keys::new_secret()
        .map_err(|error| format!("The system gave no random bytes for a key: {error}."))?;
    let terms = terms::changed(Default::default(), given);
    if !state.write(|state| keys::create(state, name, &secret, &terms))? {
        return Err(format!(
            "There is already a key named {name}, active or expired. Revoke it first, or choose another name."
        ));
    }
    if let Err(error) = writeln!(io::stdout(), "{secret}").and_then(|()| io::stdout().flush()) {
        state.revoke_key(name)?;
        return Err(format!(
            "The key could not be printed ({error}), so it was revoked. Create it again."
        ));
    }
    let url = given
        .get_one("url")
        .cloned()
        .unwrap_or(format!("http://{DEFAULT_ADDRESS}"))
        + MCP_PATH;
    let entry =
        json!({"type": "http", "url": url, "headers": {"Authorization": "Bearer ${NVD_MCP_KEY}"}});
    let advice = format!(
        "Created {name} in {}: {}.\nOnly its hash is kept, so it cannot be shown again. Put it in the variable NVD_MCP_KEY, and \
         this in the client's configuration:\n\n{:#}\n\nCursor and Windsurf write the variable as ${{env:NVD_MCP_KEY}}.",
        state.place(),
        terms::described(&terms),
        json!({"mcpServers": {"nvd": entry}})
    );
    advice.lines().for_each(|line| Terminal.say(line));
    Ok(ExitCode::SUCCESS)
}

fn list(state: &mut StateFile, all: &[Key], as_json: bool) -> Result<ExitCode, String> {
    let now = Moment::now();
    let usage = state.read(|state| activity::usage(state, now))?;
    let last_uses: Vec<_> = state.read(|state| {
        all.iter()
            .map(|key| activity::last_used(state, key.id))
            .collect()
    })?;
    let described = |(key, last_use): (&Key, Option<Moment>)| {
        let status = match key.standing(now) {
            Standing::Active => "active",
            Standing::Expired(_) => "expired",
            Standing::Revoked(_) => "revoked",
        };
        let (time, used) = (
            |at: Option<Moment>| at.map(|at| at.to_string()),
            usage.get(&key.id).copied().unwrap_or_default(),
        );
        let mut described = json!({
            "name": key.name, "status": status, "scopes": key.terms.scopes, "createdAt": key.created_at.to_string(),
            "expiresAt": time(key.terms.expires_at), "revokedAt": time(key.revoked_at), "lastUsedAt": time(last_use),
        });
        for effect in Effect::ALL {
            described[effect.plural()] = json!({"today": used[effect as usize], "perDay": key.terms.limits[effect as usize]});
        }
        described
    };
    let keys: Vec<Value> = all.iter().zip(last_uses).map(described).collect();
    match (as_json, keys.is_empty()) {
        (true, _) => return Ok(print_json(&keys.into())),
        (_, true) => {
            return done(&format!(
                "There are no keys in {}. Make one with `nvd-mcp keys create NAME`.",
                state.place()
            ));
        }
        _ => {}
    }
    let row = |(key, stored): (&Value, &Key)| {
        let [reads, writes, runs] = Effect::ALL.map(|effect| match &key[effect.plural()] {
            count if count["perDay"].is_null() => count["today"].to_string(),
            count => format!("{}/{}", count["today"], count["perDay"]),
        });
        let [name, status, expires, used] = ["name", "status", "expiresAt", "lastUsedAt"]
            .map(|column| key[column].as_str().unwrap_or("never").to_owned());
        [
            name,
            status,
            reads,
            writes,
            runs,
            expires,
            used,
            stored.terms.scopes.join(","),
        ]
    };
    let head = [
        "Name",
        "Status",
        "Reads today",
        "Writes",
        "Runs",
        "Expires",
        "Last used",
        "Scopes",
    ];
    Ok(print_lines(&table(head, keys.iter().zip(all).map(row))))
}

fn show_activity(
    state: &mut StateFile,
    all: &[Key],
    name: Option<&str>,
    given: &ArgMatches,
) -> Result<ExitCode, String> {
    let count = given.get_one("limit").copied().unwrap_or_default();
    let described = |entry: activity::Entry| {
        json!({
            "at": entry.at.to_string(), "key": all.iter().find(|key| key.id == entry.key).map(|key| &key.name),
            "via": entry.via, "tool": entry.tool, "outcome": entry.outcome, "ms": entry.millis, "arguments": entry.arguments,
        })
    };
    let calls: Vec<Value> = state
        .read(|state| activity::latest(state, name, count))?
        .into_iter()
        .map(described)
        .collect();
    let row = |call: &Value| {
        let [at, key, via, tool, outcome, arguments] =
            ["at", "key", "via", "tool", "outcome", "arguments"]
                .map(|column| text(&call[column]).to_owned());
        [
            at,
            key,
            via,
            tool,
            outcome,
            call["ms"].to_string(),
            arguments,
        ]
    };
    match (given.get_flag("json"), calls.is_empty()) {
        (true, _) => Ok(print_json(&calls.into())),
        (_, true) => done("No calls are on record."),
        _ => Ok(print_lines(&table(
            ["Time", "Key", "Via", "Tool", "Outcome", "ms", "Arguments"],
            calls.iter().map(row),
        ))),
    }
}
