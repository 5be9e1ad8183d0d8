//! `--format` and `--output`: which documents a scan writes, and where.

use std::{fs, path::Path, process::ExitCode};

use clap::Args;
use itertools::Itertools;

use super::{real_path_of, table};
use crate::{
    cli::{
        output::{print_line, print_lines},
        values::one_of,
    },
    host::progress::Progress::Terminal,
    inventory::has_lock_file_name,
    report::formats::{OutputFormat, RenderContext},
    text::terminal::plain_text,
};

#[derive(Args)]
pub struct OutputFlags {
    #[arg(long, default_value = "table", ignore_case = true)]
    #[arg(value_parser = one_of(ScanOutput::all(), ScanOutput::name))]
    format: ScanOutput,

    /// Write to this file instead of stdout. FORMAT=FILE writes a further document, and may be repeated
    #[arg(long, short, value_name = "[FORMAT=]FILE", value_parser = parse_output)]
    output: Vec<Output>,
}

/// A value of `--format`.
#[derive(Clone, Copy)]
enum ScanOutput {
    Table,
    Document(OutputFormat),
}

/// A value of `--output`.
#[derive(Clone)]
struct Output {
    /// This is `None` for the format that would otherwise go to stdout.
    format: Option<ScanOutput>,
    file: String,
}

#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error("{0} is not one of {names}. Write ./ before a file's name that has = in it", names = ScanOutput::all().map(ScanOutput::name).join(", "))]
    UnknownFormat(String),
    #[error("name a file, such as sarif=findings.sarif. --format chooses what goes to stdout")]
    NoFile,
    #[error("--output names {0} twice. Give each document a file of its own.")]
    Repeated(String),
    #[error("--output would overwrite {0}, which the scan reads. Name another file.")]
    IsInput(String),
}

impl ScanOutput {
    fn all() -> impl Iterator<Item = Self> {
        let documents = OutputFormat::all().map(Self::Document);
        [Self::Table].into_iter().chain(documents)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Document(format) => format.flag(),
        }
    }

    fn text(self, context: &RenderContext) -> String {
        match self {
            Self::Table => {
                let lines = table::lines(context.report, context.findings);
                lines
                    .iter()
                    .map(|line| plain_text(line.trim_end()))
                    .join("\n")
            }
            Self::Document(format) => format.write(context),
        }
    }
}

fn parse_output(typed: &str) -> Result<Output, OutputError> {
    let (format, file) = match typed.split_once('=') {
        Some((name, file)) if !name.contains(['/', '\\', '.']) => {
            let format =
                ScanOutput::all().find(|format| format.name().eq_ignore_ascii_case(name.trim()));
            (
                Some(format.ok_or(OutputError::UnknownFormat(name.to_owned()))?),
                file,
            )
        }
        _ => (None, typed),
    };
    if file.is_empty() || file == "-" {
        return Err(OutputError::NoFile);
    }
    Ok(Output {
        format,
        file: file.to_owned(),
    })
}

impl OutputFlags {
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.output.iter().map(|output| output.file.as_str())
    }

    /// Fails if a document would take the place of another, or of one of the `inputs`, or of a lock file.
    pub fn check<'a>(&self, inputs: impl Iterator<Item = &'a String>) -> Result<(), OutputError> {
        if let Some(file) = self.files().duplicates_by(|file| real_path_of(file)).next() {
            return Err(OutputError::Repeated(file.to_owned()));
        }
        let inputs = inputs.map(real_path_of).collect_vec();
        let is_input = |file: &&str| {
            inputs.contains(&real_path_of(file)) || has_lock_file_name(Path::new(file))
        };
        match self.files().find(is_input) {
            Some(file) => Err(OutputError::IsInput(file.to_owned())),
            None => Ok(()),
        }
    }

    /// Writes every document. A file that cannot be written does not keep the others from being written.
    pub fn write(&self, context: &RenderContext) -> ExitCode {
        let is_redirected = self.output.iter().any(|output| output.format.is_none());
        let mut code = match self.format {
            _ if is_redirected => {
                table::summary(context.report)
                    .iter()
                    .for_each(|line| Terminal.say(line));
                ExitCode::SUCCESS
            }
            ScanOutput::Table => print_lines(&table::lines(context.report, context.findings)),
            ScanOutput::Document(format) => {
                // The document may go straight into a file, so the gaps are also shown on stderr.
                context
                    .report
                    .caveats()
                    .iter()
                    .for_each(|line| Terminal.say(line));
                print_line(&format.write(context))
            }
        };
        for Output { format, file } in &self.output {
            let text = format.unwrap_or(self.format).text(context) + "\n";
            let folder = Path::new(file).parent().unwrap_or(Path::new(""));
            if let Err(error) = fs::create_dir_all(folder).and_then(|()| fs::write(file, text)) {
                Terminal.fail(&format!(
                    "{file} cannot be written ({error}). Check --output."
                ));
                code = ExitCode::FAILURE;
            }
        }
        code
    }
}
