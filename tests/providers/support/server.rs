//! A loopback HTTP server that says exactly what it is told to, chunk by chunk.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet};

#[derive(Clone, Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// One chunk of the body, which the client reads apart from the others.
    Send(Vec<u8>),
    Pause(Duration),
    /// Sends this again and again, until the client leaves.
    Repeat(Vec<u8>),
    /// Closes the connection without ending the body.
    Abort,
}

impl Answer {
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), steps: vec![Step::Send(body.into())] }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("content-type", "application/json")
    }

    pub fn steps(steps: impl IntoIterator<Item = Step>) -> Self {
        Self { status: 200, headers: Vec::new(), steps: steps.into_iter().collect() }
    }

    pub fn chunks(chunks: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        Self::steps(chunks.into_iter().map(|chunk| Step::Send(chunk.into())))
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Received {
    pub target: String,
    pub headers: HashMap<String, String>,
    pub text: String,
    pub body: Value,
    pub at: Instant,
    /// Counts from 0, in the order that connections were made.
    pub connection: usize,
}

#[derive(Default)]
struct State {
    answers: VecDeque<Answer>,
    received: Vec<Received>,
}

pub struct Server {
    pub url: String,
    state: Arc<Mutex<State>>,
    task: JoinHandle<()>,
}

impl Server {
    pub async fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state =
            Arc::new(Mutex::new(State { answers: answers.into_iter().collect(), received: Vec::new() }));
        let shared = state.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((socket, _)) = listener.accept().await {
                connections.spawn(serve(socket, connections.len(), shared.clone()));
            }
        });
        Self { url, state, task }
    }

    pub fn answer(&self, answer: Answer) {
        self.state.lock().unwrap().answers.push_back(answer);
    }

    pub fn received(&self) -> Vec<Received> {
        self.state.lock().unwrap().received.clone()
    }

    pub fn last(&self) -> Received {
        self.state.lock().unwrap().received.last().expect("a request").clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// An address on which nothing listens, for as long as the socket is kept.
pub fn closed_port() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    (format!("http://{}", socket.local_addr().unwrap()), socket)
}

async fn serve(socket: TcpStream, connection: usize, state: Arc<Mutex<State>>) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let mut socket = BufReader::new(socket);
    loop {
        let request = read_request(&mut socket, connection).await?;
        let answer = {
            let mut state = state.lock().unwrap();
            state.received.push(request);
            state.answers.pop_front().unwrap_or_else(|| Answer::new(418, "the test has no answer left"))
        };
        let headers: String =
            answer.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("HTTP/1.1 {} X\r\ntransfer-encoding: chunked\r\n{headers}\r\n", answer.status);
        socket.write_all(head.as_bytes()).await.ok()?;
        for step in answer.steps {
            match step {
                Step::Send(bytes) if bytes.is_empty() => {}
                Step::Send(bytes) => socket.write_all(&chunk(&bytes)).await.ok()?,
                Step::Pause(time) => tokio::time::sleep(time).await,
                Step::Repeat(bytes) => loop {
                    socket.write_all(&chunk(&bytes)).await.ok()?;
                    tokio::time::sleep(Duration::from_millis(5)).await;
                },
                Step::Abort => return None,
            }
        }
        socket.write_all(&chunk(b"")).await.ok()?;
    }
}

fn chunk(bytes: &[u8]) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}

async fn read_request(socket: &mut BufReader<TcpStream>, connection: usize) -> Option<Received> {
    let mut lines = (&mut *socket).lines();
    let target = lines.next_line().await.ok()??.split(' ').nth(1)?.to_owned();
    let mut headers = HashMap::new();
    while let Some((name, value)) = lines.next_line().await.ok()??.split_once(": ") {
        headers.insert(name.to_lowercase(), value.to_owned());
    }
    let mut bytes = vec![0; headers.get("content-length")?.parse().ok()?];
    socket.read_exact(&mut bytes).await.ok()?;
    let text = String::from_utf8(bytes).expect("a UTF-8 body");
    let body = serde_json::from_str(&text).expect("a JSON body");
    Some(Received { target, headers, text, body, at: Instant::now(), connection })
}
