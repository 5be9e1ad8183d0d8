//! Two programs that judge any MCP server from outside. Their flags and reports are the interface.

mod client;
mod eval;
mod process;
mod secrets;
mod text;
mod verify;

use std::{io::Write, process::ExitCode};

/// The cause, then the remedy. It ends the program with exit code 2.
type Fatal = String;

/// Runs `mcp-verify` with the process's arguments.
#[doc(hidden)]
pub fn verify() -> ExitCode {
    run(verify::main())
}

/// Runs `mcp-eval` with the process's arguments.
#[doc(hidden)]
pub fn eval() -> ExitCode {
    run(eval::main())
}

/// `program` gives whether all is well.
fn run(program: impl Future<Output = Result<bool, Fatal>>) -> ExitCode {
    let orphanage = process::Orphanage::open();
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| error.to_string())
        .and_then(|runtime| {
            let outcome = runtime.block_on(async {
                tokio::select! {
                    biased;
                    () = process::stop_requested() => Err("Interrupted.".to_owned()),
                    outcome = program => outcome,
                }
            });
            runtime.shutdown_background();
            outcome
        });
    drop(orphanage);
    ExitCode::from(
        outcome
            .inspect_err(|problem| tell(&format!("Error: {problem}")))
            .map_or(2, |is_well| u8::from(!is_well)),
    )
}

fn tell(message: &str) {
    message
        .lines()
        .for_each(|line| drop(writeln!(std::io::stderr(), "{}", text::one_line(line))));
}

/// To the file, or else to stdout.
fn put(file: Option<&String>, text: &str) -> Result<(), Fatal> {
    let written = file.map_or_else(
        || writeln!(std::io::stdout(), "{text}"),
        |file| std::fs::write(file, format!("{text}\n")),
    );
    match written {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(format!(
            "{} cannot be written: {error}. Check its folder.",
            file.map_or("The output", String::as_str)
        )),
        _ => Ok(()),
    }
}

fn now() -> String {
    format!("{:.3}", jiff::Timestamp::now())
}
