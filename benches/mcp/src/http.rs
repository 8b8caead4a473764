//! The least of a client over HTTP: a thread and a blocking connection for each call in flight.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use crate::session::{INITIALIZE, INITIALIZED, Reply, Result};

const STATELESS: &str = "mcp-protocol-version: 2026-07-28\r\nmcp-method: tools/call\r\nmcp-name: add\r\n";
const META: &str = r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}"#;

pub struct Endpoint {
    server: Child,
    address: String,
    headers: String,
    meta: &'static str,
    last_id: AtomicU32,
}

struct Connection(BufReader<TcpStream>);

impl Endpoint {
    /// Starts a server, which prints its address when it is given the argument `http`.
    pub fn start(command: &[String], has_session: bool) -> Result<Self> {
        let mut server = Command::new(&command[0]).arg("http").stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(server.stdout.take().ok_or("stdout is not piped")?);
        let address = output.lines().next().ok_or("the server gave no address")??;
        let mut endpoint = Self { server, address, headers: STATELESS.into(), meta: META, last_id: 1.into() };
        if has_session {
            let mut connection = Connection::open(&endpoint.address)?;
            let (head, _) = connection.post("", INITIALIZE)?;
            let session = head.lines().find(|line| line.starts_with("mcp-session-id")).ok_or("no session")?;
            endpoint.headers = format!("{session}\r\nmcp-protocol-version: 2025-11-25\r\n");
            endpoint.meta = "";
            connection.post(&endpoint.headers, INITIALIZED)?;
        }
        Ok(endpoint)
    }

    /// Keeps `in_flight` calls going for `time`, checks every answer, and gives the calls a second.
    pub fn rate(&self, in_flight: usize, time: Duration) -> Result<f64> {
        let connections: Vec<_> =
            (0..in_flight).map(|_| Connection::open(&self.address)).collect::<Result<_>>()?;
        let before = self.last_id.load(Ordering::Relaxed);
        let began = Instant::now();
        std::thread::scope(|scope| {
            let spawn = |it| scope.spawn(move || self.call_until(it, began + time));
            let threads: Vec<_> = connections.into_iter().map(spawn).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("a caller panicked"))
        })?;
        Ok(f64::from(self.last_id.load(Ordering::Relaxed) - before) / began.elapsed().as_secs_f64())
    }

    fn call_until(&self, mut connection: Connection, end: Instant) -> Result<()> {
        while Instant::now() < end {
            let id = self.last_id.fetch_add(1, Ordering::Relaxed);
            let params = format!(r#"{{"name":"add","arguments":{{"a":{id},"b":7}}{}}}"#, self.meta);
            let call = format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#);
            let (_, body) = connection.post(&self.headers, &call)?;
            let json =
                body.lines().map(|line| line.trim_start_matches("data: ")).find(|it| it.starts_with('{'));
            if !serde_json::from_str(json.unwrap_or_default())
                .is_ok_and(|it: Reply| it.id == id && it.is_right())
            {
                return Err(format!("a wrong answer: {body:?}").into());
            }
        }
        Ok(())
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let _ = (self.server.kill(), self.server.wait());
    }
}

impl Connection {
    fn open(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::new(stream)))
    }

    /// Gives the head and the body of the response.
    fn post(&mut self, headers: &str, body: &str) -> Result<(String, String)> {
        let request = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\naccept: application/json, text/event-stream\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n{headers}\r\n{body}",
            body.len()
        );
        self.0.get_mut().write_all(request.as_bytes())?;
        let mut head = String::new();
        while self.0.read_line(&mut head)? > 2 {}
        let mut body = String::new();
        if let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: ")) {
            (&mut self.0).take(length.parse()?).read_to_string(&mut body)?;
            return Ok((head, body));
        }
        loop {
            let mut size = String::new();
            self.0.read_line(&mut size)?;
            let size = u64::from_str_radix(size.trim(), 16)?;
            (&mut self.0).take(size).read_to_string(&mut body)?;
            self.0.read_exact(&mut [0; 2])?;
            if size == 0 {
                return Ok((head, body));
            }
        }
    }
}
