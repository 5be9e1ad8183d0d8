//! A receiver of webhooks on loopback.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::Value;
use sha2::Sha256;

use super::{rows, wait_until};

pub struct Receiver {
    /// Its path and its query stand for the secret that a chat's address has.
    pub url: String,
    state: Arc<Mutex<State>>,
}

struct State {
    status: u16,
    messages: Vec<Message>,
}

#[derive(Clone)]
pub struct Message {
    /// By their names in lower case.
    pub headers: HashMap<String, String>,
    pub body: String,
    /// What the receiver has answered.
    status: u16,
}

impl Receiver {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!(
            "http://{}/hook/hush?sig=hush",
            listener.local_addr().unwrap()
        );
        let state = Arc::new(Mutex::new(State {
            status: 204,
            messages: Vec::new(),
        }));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                take(stream, &shared);
            }
        });
        Self { url, state }
    }

    pub fn answer_with(&self, status: u16) {
        self.state.lock().unwrap().status = status;
    }

    fn answered(&self, was_taken: bool) -> Vec<Message> {
        let mut messages = self.state.lock().unwrap().messages.clone();
        messages.retain(|message| (message.status == 204) == was_taken);
        messages
    }

    pub fn taken(&self) -> Vec<Message> {
        self.answered(true)
    }

    pub fn refused(&self) -> Vec<Message> {
        self.answered(false)
    }

    /// Waits for the message with this number, counted from 1 among those that were taken.
    pub fn wait_for(&self, number: usize) -> Message {
        wait_until("a notification", || self.taken().len() >= number);
        self.taken().swap_remove(number - 1)
    }
}

/// Records one request and answers it. A sender that was killed leaves none.
fn take(stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let lines = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let header = |line: String| {
        line.split_once(": ")
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
    };
    let headers: HashMap<String, String> = lines.filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    let mut state = state.lock().unwrap();
    let status = state.status;
    state.messages.push(Message {
        headers,
        body: String::from_utf8(body).ok()?,
        status,
    });
    let reply =
        format!("HTTP/1.1 {status} Status\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    reader.get_mut().write_all(reply.as_bytes()).ok()
}

impl Message {
    pub fn json(&self) -> Value {
        self.body.parse().unwrap()
    }

    /// Gives each notice as its kind and its id.
    pub fn notices(&self) -> Vec<String> {
        rows(&self.json()["data"]["notices"], &["kind", "id"])
    }

    /// Checks the signature as Standard Webhooks tells a receiver to.
    pub fn is_signed_with(&self, secret: &str) -> bool {
        let key = BASE64
            .decode(secret.strip_prefix("whsec_").unwrap())
            .unwrap();
        let mut mac = Hmac::<Sha256>::new_from_slice(&key).unwrap();
        mac.update(
            [
                &*self.headers["webhook-id"],
                &self.headers["webhook-timestamp"],
                &self.body,
            ]
            .join(".")
            .as_bytes(),
        );
        let age = jiff::Timestamp::now().as_second()
            - self.headers["webhook-timestamp"].parse::<i64>().unwrap();
        let signature = self.headers["webhook-signature"]
            .strip_prefix("v1,")
            .unwrap();
        age.abs() < 300 && mac.verify_slice(&BASE64.decode(signature).unwrap()).is_ok()
    }
}
