//! NVD on a loopback port. It applies id and date filters, records all the others, and serves files.

use std::{
    collections::{HashMap, VecDeque},
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use super::{text, wait_until};

#[derive(Clone)]
pub enum Fault {
    /// Answers properly: lets a later fault in the queue strike a later request.
    None,
    Reply(u16, Vec<(&'static str, String)>, Vec<u8>),
    /// Half of the right body, then the connection closes.
    Cut,
    HangUp,
    /// Answers properly, but only after [`Mock::release`].
    Hold,
    Endless,
    /// The right body, a hundredth every tenth of a second, and the rest after [`Mock::release`].
    Trickle,
}

impl Fault {
    pub fn status(status: u16, body: &str) -> Self {
        Self::Reply(status, Vec::new(), body.into())
    }

    pub fn header(status: u16, name: &'static str, value: &str) -> Self {
        Self::Reply(status, vec![(name, value.to_owned())], Vec::new())
    }

    pub fn page(total: usize, records: &[Value]) -> Self {
        let items: Vec<_> = records
            .iter()
            .map(|record| json!({"cve": record}))
            .collect();
        Self::status(
            200,
            &json!({"totalResults": total, "vulnerabilities": items}).to_string(),
        )
    }
}

#[derive(Clone, Debug)]
pub struct Seen {
    pub target: String,
    pub headers: HashMap<String, String>,
    pub at: Instant,
}

impl Seen {
    /// Decoded; a flag has an empty value.
    pub fn parameters(&self) -> HashMap<String, String> {
        url::form_urlencoded::parse(
            self.target
                .split_once('?')
                .map_or("", |(_, query)| query)
                .as_bytes(),
        )
        .into_owned()
        .collect()
    }
}

/// A file that the mock serves.
struct Served {
    body: Vec<u8>,
    etag: String,
}

#[derive(Default)]
struct State {
    tables: HashMap<&'static str, Vec<Value>>,
    files: HashMap<String, Served>,
    /// Each with the text that a request must have to meet it.
    faults: VecDeque<(&'static str, Fault)>,
    /// Likewise, but these are never used up.
    standing_faults: Vec<(&'static str, Fault)>,
    /// The bytes of all bodies that have been sent.
    bytes_sent: usize,
    seen: Vec<Seen>,
    is_released: bool,
}

pub struct Mock {
    pub url: String,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Mock {
    pub fn start(cves: Vec<Value>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            shared: Arc::default(),
        };
        mock.set("cves", cves);
        let shared = mock.shared.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || serve(stream, &shared));
            }
        });
        mock
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    /// `endpoint` as in the URL: cves, cvehistory, cpes or cpematch.
    pub fn set(&self, endpoint: &'static str, mut records: Vec<Value>) {
        records.sort_by_cached_key(|record| record["published"].to_string());
        self.state().tables.insert(endpoint, records);
    }

    pub fn fail_next(&self, faults: impl IntoIterator<Item = Fault>) {
        self.fail_next_for("", faults);
    }

    pub fn fail_next_for(
        &self,
        part_of_target: &'static str,
        faults: impl IntoIterator<Item = Fault>,
    ) {
        self.state()
            .faults
            .extend(faults.into_iter().map(|fault| (part_of_target, fault)));
    }

    /// With an ETag, and resumable.
    pub fn serve(&self, path: &str, body: Vec<u8>) {
        let etag = format!("\"{}\"", super::sha256(&body));
        let file = Served { body, etag };
        self.state().files.insert(path.to_owned(), file);
    }

    /// The bytes of the bodies that were sent since this was last called.
    pub fn take_bytes_sent(&self) -> usize {
        std::mem::take(&mut self.state().bytes_sent)
    }

    /// The requests since this was last called.
    pub fn take_seen(&self) -> Vec<Seen> {
        std::mem::take(&mut self.state().seen)
    }

    pub fn fail_always(&self, fault: Fault) {
        self.fail_always_for("", fault);
    }

    pub fn fail_always_for(&self, part_of_target: &'static str, fault: Fault) {
        let faults = &mut self.state().standing_faults;
        faults.insert(0, (part_of_target, fault));
    }

    /// Ends all faults.
    pub fn recover(&self) {
        let mut state = self.state();
        state.faults.clear();
        state.standing_faults.clear();
    }

    pub fn release(&self) {
        self.state().is_released = true;
        self.shared.1.notify_all();
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.state().seen.clone()
    }

    pub fn count(&self) -> usize {
        self.state().seen.len()
    }

    pub fn wait_for(&self, count: usize) {
        wait_until("a request to the mock", || self.count() >= count);
    }
}

fn serve(mut stream: TcpStream, (shared, released): &(Mutex<State>, Condvar)) -> Option<()> {
    let mut lines = BufReader::new(Read::by_ref(&mut stream))
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty());
    let target = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers = lines
        .filter_map(|line| {
            line.split_once(": ")
                .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        })
        .collect();
    let seen = Seen {
        target,
        headers,
        at: Instant::now(),
    };
    let mut state = shared.lock().unwrap();
    state.seen.push(seen.clone());
    let due = state
        .faults
        .iter()
        .position(|(part, _)| seen.target.contains(part));
    let fault = due
        .and_then(|index| state.faults.remove(index))
        .or_else(|| {
            let mut standing = state.standing_faults.iter();
            standing
                .find(|(part, _)| seen.target.contains(part))
                .cloned()
        })
        .map_or(Fault::None, |(_, fault)| fault);
    let mut state = released
        .wait_while(state, |state| {
            matches!(fault, Fault::Hold) && !state.is_released
        })
        .unwrap();
    let (status, headers, body) = match &fault {
        Fault::Reply(status, headers, body) => (*status, headers.clone(), body.clone()),
        Fault::HangUp => return None,
        _ if state.files.contains_key(&seen.target) => file(&state.files[&seen.target], &seen),
        _ => answer(&state, &seen).map_or((404, Vec::new(), Vec::new()), |body| {
            (200, Vec::new(), body.into())
        }),
    };
    let sent = if let Fault::Cut = fault {
        body.len() / 2
    } else {
        body.len()
    };
    state.bytes_sent += sent;
    drop(state);
    if let Fault::Endless = fault {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").ok()?;
        loop {
            stream.write_all(&[b' '; 1 << 16]).ok()?;
        }
    }
    let headers: String = headers
        .iter()
        .map(|(name, value)| format!("{name}: {value}\r\n"))
        .collect();
    let head = format!(
        "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {}\r\n{headers}\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes()).ok()?;
    if !matches!(fault, Fault::Trickle) {
        return stream.write_all(&body[..sent]).ok();
    }
    for piece in body.chunks(body.len().div_ceil(100)) {
        stream.write_all(piece).ok()?;
        if !shared.lock().unwrap().is_released {
            thread::sleep(Duration::from_millis(100));
        }
    }
    Some(())
}

fn file(file: &Served, seen: &Seen) -> (u16, Vec<(&'static str, String)>, Vec<u8>) {
    let Served { body, etag } = file;
    let length = body.len();
    let is_same_edition = seen.headers.get("if-range").is_none_or(|tag| tag == etag);
    let range = seen.headers.get("range").and_then(|range| {
        let (first, last) = range.strip_prefix("bytes=")?.split_once('-')?;
        let end = last
            .parse()
            .map_or(length, |last: usize| length.min(last + 1));
        Some(first.parse().ok()?..end)
    });
    let etag_header = ("ETag", etag.clone());
    match range.filter(|_| is_same_edition) {
        _ if seen.headers.get("if-none-match") == Some(etag) => (304, Vec::new(), Vec::new()),
        Some(range) if range.is_empty() => {
            let stated = ("Content-Range", format!("bytes */{length}"));
            (416, vec![stated], Vec::new())
        }
        Some(range) => {
            let stated = format!("bytes {}-{}/{length}", range.start, range.end - 1);
            let headers = vec![("Content-Range", stated), etag_header];
            (206, headers, body[range].into())
        }
        None => (200, vec![etag_header], body.clone()),
    }
}

fn answer(state: &State, seen: &Seen) -> Option<String> {
    let endpoint = seen.target.split('/').nth(1)?;
    let (list, item) = match endpoint {
        "cves" => ("vulnerabilities", "cve"),
        "cvehistory" => ("cveChanges", "change"),
        "cpes" => ("products", "cpe"),
        "cpematch" => ("matchStrings", "matchString"),
        _ => return None,
    };
    let parameters = seen.parameters();
    let passes = |record: &&Value| {
        parameters.iter().all(|(name, value)| match name.as_str() {
            "cveIds" => value.split(',').any(|id| record["id"] == id),
            "cpeNameId" => record["cpeNameId"] == *value,
            _ if endpoint != "cves" => true,
            "keywordSearch" => record["descriptions"].to_string().contains(value),
            "pubStartDate" => text(&record["published"]) >= value.trim_end_matches('Z'),
            "pubEndDate" => text(&record["published"]) <= value.trim_end_matches('Z'),
            "lastModStartDate" => text(&record["lastModified"]) >= value.trim_end_matches('Z'),
            "lastModEndDate" => text(&record["lastModified"]) <= value.trim_end_matches('Z'),
            _ => true,
        })
    };
    let found: Vec<&Value> = state
        .tables
        .get(endpoint)
        .into_iter()
        .flatten()
        .filter(passes)
        .collect();
    let (start, size) = (
        parameters["startIndex"].parse().ok()?,
        parameters["resultsPerPage"].parse().ok()?,
    );
    let items: Vec<Value> = found
        .iter()
        .skip(start)
        .take(size)
        .map(|record| json!({item: record}))
        .collect();
    Some(
        json!({"resultsPerPage": items.len(), "startIndex": start, "totalResults": found.len(), list: items})
            .to_string(),
    )
}
