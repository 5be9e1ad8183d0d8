//! `cargo spec` keeps the generated docs and the NVD's schemas up to date.

mod edition;

use std::{
    error::Error,
    fmt::Display,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::{Args, Parser, Subcommand};
use edition::Edition;
use nvd_mcp_codegen::{
    Mistake, Spec, SpecFile, check, drift, emit,
    schema::{Folder, NIST_URL, Schemas, file_name},
};

const SPEC: &str = "spec/index.yaml";
const SCHEMAS: &str = "spec/nvd";
const THIS_CHECKOUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[derive(Parser)]
#[command(name = "cargo spec", bin_name = "cargo spec")]
struct CommandLine {
    /// The project's folder
    #[arg(long, global = true, default_value = THIS_CHECKOUT, hide_default_value = true)]
    root: PathBuf,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write the generated docs and .env.example
    Docs,
    /// List the fields that another edition of NVD's schemas adds, removes or retypes; exit 1 if any
    Drift(OtherEdition),
    /// Copy another edition into spec/nvd, if the spec fits it
    Adopt(OtherEdition),
}

#[derive(Args)]
struct OtherEdition {
    /// Where the other edition is
    #[arg(value_name = "FOLDER_OR_URL", default_value = NIST_URL)]
    from: String,
}

type Outcome = Result<ExitCode, Box<dyn Error>>;

fn main() -> ExitCode {
    let CommandLine { root, command } = CommandLine::parse();
    let outcome = match command {
        Command::Docs => write_docs(&root),
        Command::Drift(other) => show_drift(&root, &other.from),
        Command::Adopt(other) => adopt(&root, &other.from),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

/// Prints a line. Unlike `println!` it survives a closed pipe, which would otherwise stop a command
/// between two files.
fn say(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}

/// Checks the project's spec against these schemas.
fn load(root: &Path, schemas: &mut dyn Schemas) -> Result<Spec, Mistake> {
    check(&SpecFile::read(root, SPEC)?, schemas, None)
}

fn write_docs(root: &Path) -> Outcome {
    let spec = load(root, &mut Folder(root.join(SCHEMAS)))?;
    for (path, text) in emit::documents(&spec) {
        let file = root.join(path);
        fs::create_dir_all(file.parent().unwrap_or(root))?;
        fs::write(file, text)?;
        say(format!("wrote {path}"));
    }
    Ok(ExitCode::SUCCESS)
}

fn show_drift(root: &Path, folder_or_url: &str) -> Outcome {
    let mut edition = Edition::new(folder_or_url, root.join(SCHEMAS))?;
    let spec = load(root, &mut Folder(root.join(SCHEMAS)))?;
    let changes = drift::compare(&spec, &mut edition)?;
    edition.report_missing_files()?;
    if changes.is_empty() {
        say(format!("No drift in {} files.", edition.files().len()));
        return Ok(ExitCode::SUCCESS);
    }
    for change in &changes {
        say(change);
    }
    say(format!(
        "Changes: {}. `cargo spec adopt` takes this edition.",
        changes.len()
    ));
    Ok(ExitCode::FAILURE)
}

/// Replaces the project's schemas, but only after the spec has been checked against the new ones.
fn adopt(root: &Path, folder_or_url: &str) -> Outcome {
    let mut edition = Edition::new(folder_or_url, root.join(SCHEMAS))?;
    if let Err(mistake) = load(root, &mut edition) {
        let remedy = "Nothing was changed. If the spec no longer fits, edit it and adopt again.";
        return Err(format!("{mistake}\n{remedy}").into());
    }
    edition.report_missing_files()?;
    for (address, file) in edition.files() {
        let name = file_name(address);
        fs::write(root.join(SCHEMAS).join(name), &file.bytes)?;
        say(format!("wrote {SCHEMAS}/{name}"));
    }
    Ok(ExitCode::SUCCESS)
}
