//! `nvd-mcp setup`: the entry that makes an MCP client start this program.

mod clients;
mod merge;

use std::{
    env, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Arg, ArgMatches, Command, builder::PossibleValuesParser, value_parser};
use clients::{CLIENTS, Client};
use merge::Entry;

use super::{
    output::{done, print_line},
    plain_name, switch,
};
use crate::{
    host::{
        config::{Setting, default_folder, dotenv, expanded},
        progress::Progress::Terminal,
        secret_file::create_private,
        store::with_suffix,
    },
    text::encoding::decoded,
};

pub fn command() -> Command {
    let names = PossibleValuesParser::new(CLIENTS.map(|client| client.name));
    Command::new("setup")
        .about("Print an MCP client's configuration for this program, or add it to the client's file")
        .after_help("--demo, --offline, --env-file and --toolsets go into the entry.\n\nExamples:\n  nvd-mcp setup claude-desktop --write\n  nvd-mcp setup vscode --write --file .vscode/mcp.json")
        .arg(Arg::new("client").value_name("CLIENT").required(true).ignore_case(true).value_parser(names))
        .arg(switch("write", "Merge it into the file, after making a backup"))
        .arg(Arg::new("file").long("file").value_name("FILE").value_parser(value_parser!(PathBuf)).help("In place of the client's file for your user, such as a project's"))
        .arg(Arg::new("name").long("name").value_name("NAME").default_value("nvd").value_parser(plain_name).help("The entry's"))
}

fn utf8(path: PathBuf) -> Result<String, String> {
    path.into_os_string().into_string().map_err(|path| {
        format!(
            "{} is not UTF-8, which clients need. Rename it.",
            path.display()
        )
    })
}

/// The link that the user ran stays valid when a package manager replaces what it points to.
fn own_path() -> io::Result<PathBuf> {
    let (real, typed) = (
        env::current_exe()?,
        PathBuf::from(env::args_os().next().unwrap_or_default()),
    );
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(&typed))
        .collect::<Vec<_>>();
    let is_it = |path: &PathBuf| {
        path.is_absolute() && path.canonicalize().is_ok_and(|target| target == real)
    };
    Ok(on_path.into_iter().find(is_it).unwrap_or(real))
}

fn entry(given: &ArgMatches) -> Result<Entry, String> {
    let switches = ["demo", "offline"]
        .into_iter()
        .filter(|name| given.get_flag(name))
        .map(|name| format!("--{name}"));
    let toolsets = given
        .get_one::<Vec<&str>>("toolsets")
        .map(|chosen| format!("--toolsets={}", chosen.join(",")));
    let mut args: Vec<String> = switches.chain(toolsets).collect();
    let mut file_names_folder = false;
    if let Some(file) = given.get_one::<PathBuf>("env-file") {
        let settings = dotenv::read_named(file)?;
        file_names_folder = settings
            .get(Setting::DataDirectory.name())
            .is_some_and(|text| !text.trim().is_empty());
        // A client may start the server in any folder.
        let file = std::path::absolute(file)
            .map_err(|error| format!("{} has no path: {error}.", file.display()))?;
        args.push(format!("--env-file={}", utf8(file)?));
    }
    // Clients pass on few variables, so the server would look for its mirror elsewhere.
    let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let folder = variable(Setting::DataDirectory.name()).map(|text| expanded(text.trim()));
    let folder = folder.or_else(|| {
        variable("XDG_DATA_HOME")
            .and(default_folder())
            .filter(|_| !file_names_folder)
    });
    Ok(Entry {
        name: given.get_one::<String>("name").cloned().unwrap_or_default(),
        command: utf8(
            own_path().map_err(|error| format!("This program's path is not known: {error}."))?,
        )?,
        args,
        data_directory: folder.map(utf8).transpose()?,
    })
}

pub fn run(given: &ArgMatches) -> Result<ExitCode, String> {
    let typed = given.get_one::<String>("client").map_or("", String::as_str);
    let client = CLIENTS
        .iter()
        .find(|client| client.name.eq_ignore_ascii_case(typed))
        .ok_or("Name a client.")?;
    let (entry, file) = (
        entry(given)?,
        given
            .get_one::<PathBuf>("file")
            .cloned()
            .or_else(|| client.file()),
    );
    let key_hint = "For ten times the requests, put NVD_API_KEY in the entry's env.";
    if !given.get_flag("write") {
        let printed = print_line(merge::merged("", client, &entry)?.trim_end());
        file.iter().for_each(|file| {
            Terminal.say(&format!(
                "This belongs in {}; --write adds it.",
                file.display()
            ))
        });
        Terminal.say(key_hint);
        return Ok(printed);
    }
    let file = file.ok_or("There is no home directory. Name the client's file with --file.")?;
    let outcome = write(&file, client, &entry).map_err(|problem| {
        format!(
            "{} was not changed: {problem}. Without --write, this prints the entry to add by hand.",
            file.display()
        )
    })?;
    done(&format!(
        "{} {outcome}. Restart the client. {key_hint}",
        file.display()
    ))
}

fn write(file: &Path, client: &Client, entry: &Entry) -> Result<String, String> {
    let unusable = |error: io::Error| format!("{error}. Check it and its folder");
    // Through a link, which is often into a repository of dotfiles.
    let file = &match file.is_symlink() {
        true => file.canonicalize(),
        false => std::path::absolute(file),
    }
    .map_err(unusable)?;
    let held = file
        .try_exists()
        .and_then(|exists| exists.then(|| fs::read(file)).transpose())
        .map_err(unusable)?;
    let text = String::from_utf8(decoded(held.as_deref().unwrap_or_default()).into_owned());
    let text = text.map_err(|_| "it is not UTF-8. Save it as that, and try again")?;
    let merged = merge::merged(&text, client, entry)?;
    if merged == text {
        return Ok("has the entry already".to_owned());
    }
    let backup = held
        .map(|bytes| back_up(file, &bytes))
        .transpose()
        .map_err(unusable)?;
    replace(file, &merged).map_err(unusable)?;
    Ok(backup.map_or("was made".to_owned(), |backup| {
        format!("has the entry now, and its backup is {}", backup.display())
    }))
}

/// Never over an earlier one. It is private, as these files hold keys.
fn back_up(file: &Path, bytes: &[u8]) -> io::Result<PathBuf> {
    let names = [".bak".to_owned()]
        .into_iter()
        .chain((2..).map(|number| format!(".bak{number}")));
    let backup = names
        .map(|suffix| with_suffix(file, &suffix))
        .find(|backup| !backup.exists())
        .unwrap_or_default();
    let mut copy = create_private(&backup)?;
    copy.write_all(bytes)
        .and_then(|()| copy.sync_all())
        .map(|()| backup)
}

fn replace(file: &Path, text: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    if let Ok(held) = fs::metadata(file) {
        draft.as_file().set_permissions(held.permissions())?;
    }
    draft.as_file().sync_all()?;
    Ok(draft.persist(file).map(drop)?)
}
