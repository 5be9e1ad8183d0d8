//! The test suite's server, over stdio.
//!
//! It reads its flaw from `flaw.json`. It logs each line that it reads to `received.log`, and the
//! id of each of its processes to `processes.log`.

#[path = "../tests/suite/support/flawed.rs"]
mod flawed;

use std::{
    fs::{self, File},
    io::{self, Write},
    process::{self, Command, Stdio},
    thread,
};

use serde_json::{Value, json};

fn main() -> io::Result<()> {
    if std::env::args().any(|argument| argument == "--hang") {
        hang();
    }
    let flaw: Value = serde_json::from_str(&fs::read_to_string("flaw.json")?)?;
    append_line("processes.log", &process::id().to_string())?;
    if flaw.get("act").is_some() {
        start_daemon()?;
    }
    for line in io::stdin().lines() {
        let line = line?;
        append_line("received.log", &line)?;
        let (replies, active_flaw) = flawed::answer(&line, &flaw);
        respond(&replies, active_flaw["act"].as_str())?;
    }
    Ok(())
}

/// Prints the replies, unless `act` names a misbehaviour to show in their place.
fn respond(replies: &[String], act: Option<&str>) -> io::Result<()> {
    let mut stdout = io::stdout();
    match act {
        Some("hang") => hang(),
        Some("die") => {
            eprintln!("out of coffee");
            process::exit(7)
        }
        Some("chatter") => loop {
            let notification = json!({"jsonrpc": "2.0", "method": "notifications/message"});
            writeln!(stdout, "{notification}")?;
        },
        Some("ramble") => loop {
            stdout.write_all(&[b'a'; 1 << 16])?;
        },
        _ => {
            for reply in replies {
                writeln!(stdout, "{reply}")?;
            }
            Ok(())
        }
    }
}

/// Starts a process that never ends by itself, to show whether the verifier ends it.
fn start_daemon() -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    // It leaves the server's process group, as a daemon does.
    #[cfg(target_os = "linux")]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let daemon = command
        .arg("--hang")
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?;
    append_line("processes.log", &daemon.id().to_string())
}

fn append_line(file: &str, line: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(file)?;
    file.write_all(format!("{line}\n").as_bytes())
}

fn hang() -> ! {
    loop {
        thread::park();
    }
}
