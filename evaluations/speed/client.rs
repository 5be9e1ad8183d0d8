//! An MCP client over stdio that does as little as it can: it writes a line and reads one.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    time::Instant,
};

use serde_json::{Value, json};

use crate::measuring::resident_megabytes;

const INITIALIZE_PARAMS: &str = concat!(
    r#"{"protocolVersion":"2025-06-18","capabilities":{},"#,
    r#""clientInfo":{"name":"bench","version":"1"}}"#
);

/// A running server with a client on its pipes. The server is killed when this is dropped.
pub struct StdioClient {
    server: Child,
    output: BufReader<ChildStdout>,
    last_id: usize,
    /// The latest reply, with its line break.
    pub last_reply: String,
    /// The time from the start of the process to its list of tools, or 0 without a handshake.
    pub startup_millis: f64,
}

impl StdioClient {
    /// Starts a server, shakes hands and lists its tools.
    pub fn start(command: &mut Command) -> Self {
        let start = Instant::now();
        let mut client = Self::start_without_handshake(command);
        client.request("initialize", INITIALIZE_PARAMS, "serverInfo");
        client.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n");
        client.request("tools/list", "{}", "inputSchema");
        client.startup_millis = start.elapsed().as_secs_f64() * 1e3;
        client
    }

    /// Starts a process that answers each line with a line, and sends it nothing yet.
    pub fn start_without_handshake(command: &mut Command) -> Self {
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::with_capacity(1 << 17, server.stdout.take().unwrap()),
            server,
            last_id: 0,
            last_reply: String::new(),
            startup_millis: 0.0,
        }
    }

    /// Calls a tool once with each of `arguments`, and returns the mean microseconds of a call.
    ///
    /// Each reply must have the text `expected`. The requests are built before the clock starts.
    pub fn mean_call_micros(
        &mut self,
        tool: &str,
        arguments: impl IntoIterator<Item = Value>,
        expected: &str,
    ) -> f64 {
        let calls = arguments
            .into_iter()
            .map(|arguments| json!({"name": tool, "arguments": arguments}));
        self.mean_micros_of_calls(calls, expected)
    }

    /// Does what [`Self::mean_call_micros`] does, given the whole `params` of each call.
    pub fn mean_micros_of_calls(
        &mut self,
        calls: impl Iterator<Item = Value>,
        expected: &str,
    ) -> f64 {
        let all_params: Vec<String> = calls.map(|params| params.to_string()).collect();
        let start = Instant::now();
        for params in &all_params {
            self.request("tools/call", params, expected);
        }
        start.elapsed().as_secs_f64() * 1e6 / all_params.len() as f64
    }

    /// Returns the memory that the server has now.
    pub fn server_megabytes(&self) -> f64 {
        resident_megabytes(&self.server)
    }

    fn request(&mut self, method: &str, params: &str, expected: &str) {
        self.last_id += 1;
        self.send(&format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{},\"method\":\"{method}\",\"params\":{params}}}\n",
            self.last_id
        ));
        self.last_reply.clear();
        self.output.read_line(&mut self.last_reply).unwrap();
        assert!(self.last_reply.contains(expected), "{}", self.last_reply);
    }

    fn send(&mut self, line: &str) {
        let stdin = self.server.stdin.as_mut().unwrap();
        stdin.write_all(line.as_bytes()).unwrap();
    }
}

impl Drop for StdioClient {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
