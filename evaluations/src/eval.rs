//! `mcp-eval`: a model answers questions with a server's tools.

mod agent;
mod grading;
mod model;
mod questions;
mod report;

use std::{path::PathBuf, time::Duration};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use model::Model;
use serde_json::Value;

use crate::{
    Fatal,
    client::{Client, STATELESS, Target, VERSIONS},
    put, tell,
};

fn command() -> Command {
    let option = |name: &'static str, short: Option<char>, help: &'static str| {
        Arg::new(name).long(name).short(short).help(help)
    };
    let list = |name, short, help| {
        option(name, Some(short), help)
            .num_args(1..)
            .action(ArgAction::Append)
    };
    let switch = |name, help| option(name, None, help).action(ArgAction::SetTrue);
    let number = |name, default: &'static str, help| {
        option(name, None, help)
            .value_name("N")
            .default_value(default)
            .value_parser(value_parser!(u32).range(1..))
    };
    Command::new("mcp-eval")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Has an OpenAI-compatible model answer questions with an MCP server's tools, and grades it")
        .after_help("Exits with 1 if the model's endpoint failed or a replay missed its answer, not for a low score.\n\nExample:\n  mcp-eval questions.xml -c 'nvd-mcp --demo' --base-url http://127.0.0.1:8080/v1 -m MODEL")
        .args([
            Arg::new("file").value_name("FILE").required(true).value_parser(value_parser!(PathBuf)).help("The questions, as XML"),
            option("model", Some('m'), "The model's name at the endpoint").required_unless_present("replay"),
            option("base-url", None, "Up to /chat/completions").required_unless_present("replay"),
            option("api-key-env", None, "The variable that holds the endpoint's key").default_value("OPENAI_API_KEY"),
            option("transport", Some('t'), "How the server is reached").default_value("stdio").value_parser(["stdio", "sse", "http"]),
            option("command", Some('c'), "The server, for stdio"),
            list("args", 'a', "Its arguments. Write one that starts with a hyphen as --args=--flag"),
            list("env", 'e', "Its variables, each NAME=VALUE"),
            option("url", Some('u'), "The server, for sse and http"),
            list("header", 'H', "Each \"Name: value\""),
            option("output", Some('o'), "Write the Markdown report to this file, not to stdout"),
            option("reasoning-effort", None, "Without it, the temperature is 0").value_parser(["minimal", "low", "medium", "high"]),
            switch("strict-match", "Pass only a response that equals the answer"),
            number("max-turns", "15", "The most replies of the model to one question"),
            number("timeout", "300000", "Milliseconds for each reply of the model or the server"),
            switch("replay", "Use no model: make each question's reference calls, and look for the answer").conflicts_with_all(["model", "base-url"]),
        ])
}

fn target(given: &ArgMatches, key_variable: &str) -> Result<Target, Fatal> {
    let (one, many) = (
        |name| given.get_one::<String>(name),
        |name| {
            given
                .get_many::<String>(name)
                .into_iter()
                .flatten()
                .cloned()
                .collect::<Vec<_>>()
        },
    );
    if one("transport").is_some_and(|transport| transport != "stdio") {
        return Target::url(
            one("url").ok_or("This transport needs --url.")?,
            &many("header"),
        );
    }
    let variable = |pair: &String| {
        pair.split_once('=')
            .map(|(name, value)| (name.to_owned(), Some(value.to_owned())))
            .ok_or("Write each --env as NAME=VALUE.")
    };
    let variables = [Ok((key_variable.to_owned(), None))]
        .into_iter()
        .chain(many("env").iter().map(variable).collect::<Vec<_>>())
        .collect::<Result<_, _>>()?;
    Target::command(
        one("command")
            .ok_or("Name the server with --command, or with --transport http and --url.")?,
        &many("args"),
        variables,
    )
}

/// On the newest version with a handshake, or else the stateless one. With the server's instructions.
async fn connect(target: &Target, timeout: Duration) -> Result<(Client, Value), Fatal> {
    for version in [VERSIONS[VERSIONS.len() - 2], STATELESS] {
        let mut client = Client::connect(target, version, timeout)?;
        if let Some(result) = client.open().await?.get("result") {
            return Ok((client, result["instructions"].clone()));
        }
    }
    Err("The server refuses the handshake. Check it with mcp-verify.".to_owned())
}

pub async fn main() -> Result<bool, Fatal> {
    let given = command().get_matches();
    let (text, number) = (
        |name| given.get_one::<String>(name),
        |name| given.get_one::<u32>(name).copied().unwrap_or_default(),
    );
    let (key_variable, timeout) = (
        text("api-key-env").map_or("", String::as_str),
        Duration::from_millis(number("timeout").into()),
    );
    let questions = questions::read(
        given
            .get_one::<PathBuf>("file")
            .ok_or("Name the file of questions.")?,
    )?;
    let model = text("model")
        .zip(text("base-url"))
        .map(|(name, url)| Model::new(name, url, key_variable, text("reasoning-effort"), timeout))
        .transpose()?;
    let target = target(&given, key_variable)?;
    // Before the model is paid for.
    text("output")
        .map(|file| {
            std::fs::File::options()
                .append(true)
                .create(true)
                .open(file)
                .map_err(|error| format!("{file} cannot be written: {error}."))
        })
        .transpose()?;
    let (mut client, instructions) = connect(&target, timeout).await?;
    let tools = client.list("tools").await?;
    if tools.items.is_empty()
        || tools
            .replies
            .iter()
            .any(|reply| reply.get("error").is_some())
    {
        return Err(
            "The server gives no whole list of tools. Check it with mcp-verify.".to_owned(),
        );
    }
    let tools = tools.items;
    let mut tasks = Vec::new();
    for (index, question) in questions.iter().enumerate() {
        let task = match &model {
            Some(model) => {
                agent::attempt(
                    model,
                    &mut client,
                    &tools,
                    &instructions,
                    question,
                    number("max-turns"),
                    given.get_flag("strict-match"),
                )
                .await
            }
            None => agent::replay(&mut client, question).await,
        };
        tell(&format!(
            "Task {} of {}: {}",
            index + 1,
            questions.len(),
            task.verdict()
        ));
        if task.has_lost_the_server {
            client = connect(&target, timeout)
                .await
                .map_or(client, |(fresh, _)| fresh);
        }
        tasks.push(task);
    }
    client.close().await;
    put(text("output"), &report::render(text("model"), &tasks))?;
    Ok(tasks
        .iter()
        .all(|task| task.error.is_none() && (model.is_some() || task.matched.is_some())))
}
