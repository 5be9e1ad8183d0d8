//! The test suite's server, over stdio. Its flaw is in `flaw.json`, and it logs what it reads to `received.log`.

#[path = "../tests/suite/support/flawed.rs"]
mod flawed;

use std::{
    fs::{self, File},
    io::{self, Write},
    process::{self, Command},
    thread,
};

use serde_json::{Value, json};

fn note(file: &str, line: &str) -> io::Result<()> {
    File::options()
        .append(true)
        .create(true)
        .open(file)?
        .write_all(format!("{line}\n").as_bytes())
}

fn hang() -> ! {
    loop {
        thread::park();
    }
}

fn main() -> io::Result<()> {
    if std::env::args().any(|argument| argument == "--hang") {
        hang();
    }
    let flaw: Value = serde_json::from_str(&fs::read_to_string("flaw.json")?)?;
    note("processes.log", &process::id().to_string())?;
    if flaw.get("act").is_some() {
        let mut helper = Command::new(std::env::current_exe()?);
        // As a daemon does.
        #[cfg(target_os = "linux")]
        std::os::unix::process::CommandExt::process_group(&mut helper, 0);
        let helper = helper
            .arg("--hang")
            .stdout(process::Stdio::null())
            .stderr(process::Stdio::null())
            .spawn()?;
        note("processes.log", &helper.id().to_string())?;
    }
    for line in io::stdin().lines() {
        let line = line?;
        note("received.log", &line)?;
        let (lines, flaw) = flawed::answer(&line, &flaw);
        match flaw["act"].as_str() {
            Some("hang") => hang(),
            Some("die") => {
                eprintln!("out of coffee");
                process::exit(7)
            }
            Some("chatter") => loop {
                writeln!(
                    io::stdout(),
                    "{}",
                    json!({"jsonrpc": "2.0", "method": "notifications/message"})
                )?;
            },
            Some("ramble") => loop {
                io::stdout().write_all(&[b'a'; 1 << 16])?;
            },
            _ => lines
                .iter()
                .try_for_each(|line| writeln!(io::stdout(), "{line}"))?,
        }
    }
    Ok(())
}
