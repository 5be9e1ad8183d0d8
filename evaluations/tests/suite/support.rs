//! A folder that is both the home and the working directory of the programs under test.

mod flawed;
pub mod web;

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

pub use serde_json::{Value, json};
use tempfile::TempDir;
pub use web::Web;

pub const ONE_VERSION: &str = "--protocol-version=2025-11-25";
pub const MARKUP: &str = "<img src=x onerror=alert(1)> [a](http://a.invalid) | @all \u{1b}[2J";

pub struct Home(TempDir);

pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

/// Ended when it is dropped.
pub struct Running(pub Child);

/// `cargo test` builds it, as it does all examples.
pub fn flawed_server() -> String {
    let file = format!("examples/flawed_server{}", std::env::consts::EXE_SUFFIX);
    Path::new(env!("CARGO_BIN_EXE_mcp-verify"))
        .with_file_name(file)
        .display()
        .to_string()
}

pub fn stdio() -> String {
    format!("stdio://{}", flawed_server())
}

pub fn in_checkout(path: &str) -> String {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .join(path)
        .display()
        .to_string()
}

#[track_caller]
pub fn ran(code: i32, command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert_eq!(
        output.status.code(),
        Some(code),
        "{command:?}\n{stdout}{stderr}"
    );
    Ran { stdout, stderr }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// One member of each item.
pub fn each<'a>(items: &'a Value, key: &str) -> Vec<&'a str> {
    items
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item[key].as_str().unwrap())
        .collect()
}

impl Home {
    pub fn with(flaw: Value) -> Self {
        let home = Self(TempDir::new().unwrap());
        home.write("flaw.json", flaw);
        home
    }

    pub fn clean() -> Self {
        Self::with(Value::Null)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: impl ToString) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        fs::read_dir(self.path(folder))
            .into_iter()
            .flatten()
            .map(|entry| entry.unwrap().path())
            .collect()
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("HOME", self.0.path())
            .env("USERPROFILE", self.0.path());
        command.envs(
            std::env::vars().filter(|(name, _)| ["PATH", "SystemRoot"].contains(&name.as_str())),
        );
        command
    }

    pub fn verifier(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_mcp-verify"));
        command.args(arguments);
        command
    }

    #[track_caller]
    pub fn verify(&self, code: i32, arguments: &[&str]) -> Ran {
        ran(code, &mut self.verifier(arguments))
    }

    /// Whose exit code is the process's.
    #[track_caller]
    pub fn report(&self, arguments: &[&str]) -> Value {
        let output = self
            .verifier(arguments)
            .arg("--format=json")
            .output()
            .unwrap();
        let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| {
            panic!(
                "{}: {}",
                self.read("flaw.json"),
                String::from_utf8_lossy(&output.stderr)
            )
        });
        assert_eq!(report["summary"]["exitCode"], json!(output.status.code()));
        report
    }

    /// With its URL.
    pub fn dashboard(&self) -> (Running, String) {
        let mut dashboard = Running(
            self.verifier(&["serve", "--port=0"])
                .stdout(Stdio::piped())
                .spawn()
                .unwrap(),
        );
        let line = BufReader::new(dashboard.0.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        (dashboard, line.rsplit(' ').next().unwrap().to_owned())
    }

    #[track_caller]
    pub fn assert_no_process_is_left(&self) {
        let started = self.read("processes.log");
        assert!(!started.is_empty());
        for id in started.lines().filter(|_| cfg!(target_os = "linux")) {
            assert!(!Path::new("/proc").join(id).exists(), "{id} still runs");
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
