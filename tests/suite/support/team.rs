//! `nvd-mcp serve`, and an HTTP client that sends exactly what it is told.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::{PATIENCE, Server, Setup, text, wait_until};

impl Setup {
    pub fn key(&self, name: &str, flags: &[&str]) -> String {
        let output = self.run(&[&["keys", "create", name], flags].concat());
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout)
            .unwrap()
            .strip_suffix('\n')
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        let output = self.run(arguments);
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }

    pub fn serve(&self, flags: &[&str]) -> Team {
        let mut command = self.command(Self::binary());
        command.args(["serve", "--listen", "0"]).args(flags);
        let mut process = Server::spawn(command);
        wait_until("the start", || {
            process.log().contains("/v1/mcp") || process.child.try_wait().unwrap().is_some()
        });
        let log = process.log();
        let address = log
            .split_once(r#""url":"http://"#)
            .and_then(|(_, url)| url.split_once('/'));
        Team {
            address: address.unwrap_or_else(|| panic!("{log}")).0.to_owned(),
            process,
        }
    }
}

pub struct Team {
    pub address: String,
    pub process: Server,
}

impl Team {
    pub fn connect(&self) -> Connection {
        Connection::to(&self.address)
    }

    pub fn send(&self, request: Ask) -> Answer {
        self.connect().send(&request)
    }

    pub fn rest(&self, key: &str, tool: &str, arguments: &Value) -> Answer {
        self.send(Ask::rest(tool, arguments).key(key))
    }

    pub fn mcp(&self, key: &str, method: &str, params: Value) -> Answer {
        self.send(Ask::mcp(method, params).key(key))
    }

    pub fn call(&self, key: &str, tool: &str, arguments: &Value) -> Answer {
        self.mcp(
            key,
            "tools/call",
            json!({"name": tool, "arguments": arguments}),
        )
    }
}

#[derive(Clone)]
pub struct Ask {
    line: String,
    headers: HashMap<&'static str, String>,
    body: Vec<u8>,
}

impl Ask {
    /// Such as `GET /healthz`.
    pub fn new(line: &str) -> Self {
        Self {
            line: line.to_owned(),
            headers: HashMap::new(),
            body: Vec::new(),
        }
    }

    pub fn rest(tool: &str, arguments: &Value) -> Self {
        Self::new(&format!("POST /v1/tools/{tool}")).body(arguments.to_string())
    }

    pub fn mcp(method: &str, params: Value) -> Self {
        Self::new("POST /v1/mcp")
            .header("Content-Type", "application/json")
            .header("Accept", "application/json, text/event-stream")
            .body(
                json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
            )
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.insert(name, value.to_owned());
        self
    }

    /// None, if it is empty.
    pub fn key(self, key: &str) -> Self {
        if key.is_empty() {
            self
        } else {
            self.header("Authorization", &format!("Bearer {key}"))
        }
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self {
            body: body.into(),
            ..self
        }
    }

    pub fn bytes(&self, host: &str) -> Vec<u8> {
        let mut headers = HashMap::from([
            ("Host", host.to_owned()),
            ("Content-Length", self.body.len().to_string()),
        ]);
        headers.extend(self.headers.clone());
        let headers: String = headers
            .iter()
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        [
            format!("{} HTTP/1.1\r\n{headers}\r\n", self.line).as_bytes(),
            &self.body,
        ]
        .concat()
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Answer {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(
            (self.status, &*self.headers["content-type"]),
            (status, "application/json"),
            "{}",
            self.body
        );
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn error(&self, status: u16, code: &str) -> Value {
        let error = self.json(status);
        assert_eq!(error["code"], code, "{error}");
        error
    }

    /// What is in the text of an MCP result.
    #[track_caller]
    pub fn payload(&self) -> Value {
        serde_json::from_str(text(&self.json(200)["result"]["content"][0]["text"])).unwrap()
    }
}

pub struct Connection {
    stream: BufReader<TcpStream>,
    host: String,
}

impl Connection {
    pub fn to(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self {
            stream: BufReader::new(stream),
            host: address.to_owned(),
        }
    }

    pub fn write(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).unwrap();
    }

    pub fn begin(mut self, request: &Ask) -> Self {
        self.write(&request.bytes(&self.host));
        self
    }

    pub fn send(&mut self, request: &Ask) -> Answer {
        self.write(&request.bytes(&self.host));
        self.read()
    }

    /// The status and the headers, with the body left unread.
    pub fn read_head(&mut self) -> Answer {
        let mut lines = self
            .stream
            .by_ref()
            .lines()
            .map(Result::unwrap)
            .take_while(|line| !line.is_empty());
        let status = lines
            .next()
            .expect("an answer")
            .split(' ')
            .nth(1)
            .unwrap()
            .parse()
            .unwrap();
        let header = |line: String| {
            line.split_once(": ")
                .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        };
        Answer {
            status,
            headers: lines.filter_map(header).collect(),
            body: String::new(),
        }
    }

    pub fn read(&mut self) -> Answer {
        let head = self.read_head();
        let length = head.headers.get("content-length");
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        self.stream.read_exact(&mut body).unwrap();
        Answer {
            body: String::from_utf8(body).unwrap(),
            ..head
        }
    }

    /// Returns once the server has closed it.
    pub fn wait_for_close(mut self) {
        if let Err(error) = self.stream.read_to_end(&mut Vec::new()) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
    }
}
