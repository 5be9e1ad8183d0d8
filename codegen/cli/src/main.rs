//! `cargo spec`: keeps the generated docs and the NVD's schemas up to date.

/// Unlike `println!`, it survives a closed pipe, which would stop a command between two files.
macro_rules! say {
    ($($text:tt)*) => {
        drop(std::io::Write::write_fmt(&mut std::io::stdout(), format_args!("{}\n", format_args!($($text)*))))
    };
}

mod edition;

use std::{
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Arg, ArgMatches, Command, value_parser};
use edition::Edition;
use nvd_mcp_codegen::{
    Mistake, Spec, SpecFile, check, drift, emit,
    schema::{Folder, NIST_URL, Schemas, file_name},
};

const SPEC: &str = "spec/index.yaml";
const SCHEMAS: &str = "spec/nvd";

type Outcome = Result<ExitCode, Box<dyn Error>>;

fn main() -> ExitCode {
    let from = Arg::new("from")
        .value_name("FOLDER_OR_URL")
        .default_value(NIST_URL)
        .help("Where the other edition is");
    let root = Arg::new("root")
        .long("root")
        .global(true)
        .value_parser(value_parser!(PathBuf));
    let command = Command::new("cargo spec")
        .bin_name("cargo spec")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .arg(
            root.default_value(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
                .hide_default_value(true)
                .help("The project's folder"),
        )
        .subcommand(Command::new("docs").about("Write the generated docs and .env.example"))
        .subcommand(
            Command::new("drift")
                .about("List the fields that another edition of NVD's schemas adds, removes or retypes; exit 1 if any")
                .arg(&from),
        )
        .subcommand(Command::new("adopt").about("Copy another edition into spec/nvd, if the spec fits it").arg(&from));
    run(&command.get_matches()).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

fn run(matches: &ArgMatches) -> Outcome {
    let (name, options) = matches.subcommand().ok_or("no command")?;
    let root: &PathBuf = options.get_one("root").ok_or("no root")?;
    let edition = || {
        Edition::new(
            options
                .get_one::<String>("from")
                .map_or(NIST_URL, String::as_str),
            root.join(SCHEMAS),
        )
    };
    match name {
        "docs" => docs(root),
        "drift" => show_drift(root, edition()?),
        _ => adopt(root, edition()?),
    }
}

fn load(root: &Path, schemas: &mut dyn Schemas) -> Result<Spec, Mistake> {
    check(&SpecFile::read(root, SPEC)?, schemas, None)
}

fn docs(root: &Path) -> Outcome {
    for (path, text) in emit::documents(&load(root, &mut Folder(root.join(SCHEMAS)))?) {
        let file = root.join(path);
        fs::create_dir_all(file.parent().unwrap_or(root))?;
        fs::write(file, text)?;
        say!("wrote {path}");
    }
    Ok(ExitCode::SUCCESS)
}

fn show_drift(root: &Path, mut edition: Edition) -> Outcome {
    let changes = drift::compare(&load(root, &mut Folder(root.join(SCHEMAS)))?, &mut edition)?;
    edition.report_gaps()?;
    changes.iter().for_each(|change| say!("{change}"));
    if changes.is_empty() {
        say!("No drift in {} files.", edition.files().len());
        return Ok(ExitCode::SUCCESS);
    }
    say!(
        "Changes: {}. `cargo spec adopt` takes this edition.",
        changes.len()
    );
    Ok(ExitCode::FAILURE)
}

fn adopt(root: &Path, mut edition: Edition) -> Outcome {
    load(root, &mut edition).map_err(|mistake| {
        format!(
            "{mistake}\nNothing was changed. If the spec no longer fits, edit it and adopt again."
        )
    })?;
    edition.report_gaps()?;
    for (address, file) in edition.files() {
        fs::write(root.join(SCHEMAS).join(file_name(address)), &file.bytes)?;
        say!("wrote {SCHEMAS}/{}", file_name(address));
    }
    Ok(ExitCode::SUCCESS)
}
