//! Every name here resolves to the test's own server, so a rule that failed would reach nothing else.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::tool::ToolErrorKind::{Failed, Forbidden, InvalidInput, Timeout};
use agent_core::tools;
use agent_tools::web::Web;
use serde_json::{Value, json};

use crate::{eventually, ok, refused, text};

pub(crate) struct Server {
    pub(crate) host: String,
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn new(answer: impl Fn(&str, &mut TcpStream) + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(&stream);
                let mut request = String::new();
                while reader.read_line(&mut request).unwrap() > 2 {}
                let length =
                    request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
                reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
                seen.lock().unwrap().push(request.clone());
                answer(&request, &mut stream);
            }
        });
        Self { url: format!("http://{host}/"), host, requests }
    }

    pub(crate) fn answering(head: impl Into<String>, body: impl Into<Vec<u8>>) -> Self {
        let head = head.into();
        let body = body.into();
        Self::new(move |_, stream| reply(stream, &head, &body))
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    fn fetch(&self) -> Value {
        ok(&tools![Web = Web::allow([&self.host])], "web_fetch", json!({"url": self.url}))
    }
}

fn reply(stream: &mut TcpStream, head: &str, body: &[u8]) {
    let head = format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
    let _ = stream.write_all(&[head.as_bytes(), body].concat());
}

#[test]
fn a_name_is_judged_by_its_address_at_every_hop() {
    let inner = Server::answering("200 OK", "inside");
    let named = inner.url.replace("127.0.0.1", "inner.test");
    let outer = Server::answering(format!("302 Found\r\nlocation: {named}"), "");
    let web =
        Web::allow([&outer.host, "inner.test"]).resolver(|_| async { Ok(vec![Ipv4Addr::LOCALHOST.into()]) });
    for url in [&named, &outer.url] {
        refused(&tools![Web = web.clone()], "web_fetch", json!({"url": url}), Forbidden, "loopback");
    }
    refused(&tools![Web = Web::allow(["*"])], "web_fetch", json!({"url": inner.url}), Forbidden, "loopback");
    assert!(inner.requests().is_empty());
    let web = tools![read_only; Web::{web_fetch} = web.allow_network("127.0.0.0/8").unwrap()];
    assert_eq!(ok(&web, "web_fetch", json!({"url": outer.url}))["body"], "inside");
}

#[test]
fn a_redirect_obeys_the_list_and_a_loop_stops() {
    let second = Server::answering("200 OK", "");
    let first = Server::answering(format!("307 Go\r\nlocation: {}", second.url), "");
    let circle = Server::answering("302 Go\r\nlocation: /again", "");
    let web = tools![Web = Web::allow([&first.host, &circle.host])];
    refused(&web, "http_request", json!({"url": first.url}), Forbidden, "redirect");
    refused(&web, "http_request", json!({"url": second.url}), Forbidden, "not an allowed host");
    refused(&web, "web_fetch", json!({"url": circle.url}), Failed, "10 redirects");
    assert_eq!((second.requests().len(), circle.requests().len()), (0, 11));
    for headers in [json!({"Host": "other"}), json!({"a": "b\r\nc: d"})] {
        refused(&web, "http_request", json!({"url": first.url, "headers": headers}), InvalidInput, "header");
    }
}

#[test]
#[should_panic = "\"https://example.com/\", which is not a host"]
fn an_entry_that_is_no_host_is_refused_with_its_catalog() {
    let _ = tools![Web = Web::allow(["https://example.com/"])];
}

#[test]
fn a_credential_goes_to_its_origin_and_nowhere_else() {
    let other = Server::answering("200 OK", "");
    let away = format!("303 Go\r\nlocation: {}", other.url);
    let api = Server::new(move |request, stream| match request.contains("/away") {
        true => reply(stream, &away, b""),
        false => reply(stream, "201 Made\r\nx-key: k3y_9\r\nset-cookie: session=1", request.as_bytes()),
    });
    let web = Web::allow(["127.0.0.1"]).credential(&api.url, "Authorization", "Bearer k3y_9\n").unwrap();
    assert!(!format!("{web:?}").contains("k3y"));
    let web = tools![Web = web];
    let post =
        |url: &str| ok(&web, "http_request", json!({"method": "POST", "url": url, "body": "{\"a\":1}"}));
    let echo = post(&api.url);
    assert!(api.requests()[0].contains("authorization: Bearer k3y_9\r\n"));
    assert_eq!((&echo["status"], &echo["headers"]["x-key"]), (&json!(201), &json!("[hidden]")));
    assert!(text(&echo["body"]).contains("application/json") && text(&echo["body"]).ends_with("{\"a\":1}"));
    assert!(!echo.to_string().contains("k3y") && !echo.to_string().contains("session"));
    post(&format!("{}away", api.url));
    assert!(other.requests()[0].starts_with("GET") && !other.requests()[0].contains("k3y"));
}

#[test]
fn an_endless_body_is_cut_and_its_connection_closed() {
    static CLOSED: AtomicBool = AtomicBool::new(false);
    let server = Server::new(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n").unwrap();
        while stream.write_all(format!("1000\r\n{}\r\n", "a".repeat(4096)).as_bytes()).is_ok() {}
        CLOSED.store(true, Ordering::SeqCst);
    });
    let response = server.fetch();
    assert_eq!(text(&response["body"]).len(), 2 << 20);
    assert!(text(&response["cut"]).contains("limit"));
    eventually(|| CLOSED.load(Ordering::SeqCst));
}

#[test]
fn the_cap_holds_after_decompression() {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&[b'a'; 1 << 20]).unwrap();
    let response =
        Server::answering("200 OK\r\ncontent-encoding: gzip", packed.finish().unwrap().repeat(100)).fetch();
    assert!(text(&response["body"]) == "a".repeat(2 << 20) && response["cut"].is_string());
}

#[test]
fn a_slow_server_is_given_up() {
    let server = Server::new(|request, stream| {
        if request.contains("/body") {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nbegun").unwrap();
        }
        let _ = stream.read(&mut [0]);
    });
    let web = tools![Web = Web::allow([&server.host]).timeout(Duration::from_secs(2))];
    let response = ok(&web, "web_fetch", json!({"url": format!("{}body", server.url)}));
    assert!(response["body"] == "begun" && text(&response["cut"]).contains("2s"));
    refused(&web, "web_fetch", json!({"url": server.url}), Timeout, "2s");
}

#[test]
fn a_page_becomes_markdown_in_any_charset() {
    let page = |start: &[u8], word: &[u8]| {
        [
            start,
            b"<script>x()</script><h1>",
            word,
            b"</h1><a href=/a>go</a> <img alt=map src=data:image/png;base64,AAAA>",
        ]
        .concat()
    };
    let cases = [
        ("text/html", page(b"", "港".as_bytes())),
        ("Text/HTML; Charset=\"Shift_JIS\"", page(b"<meta charset=utf-8>", b"\x8d\x60")),
        (
            "text/html",
            page(b"<!-- <meta charset=gbk> --><META content='text/html; charset=euc-jp'>", b"\xb9\xc1"),
        ),
        ("text/html; charset=latin1", page(b"\xef\xbb\xbf", "港".as_bytes())),
    ];
    for (media_type, page) in cases {
        let response = Server::answering(format!("200 OK\r\ncontent-type: {media_type}"), page).fetch();
        assert_eq!(response["body"], "# 港\n\n[go](/a) ![map]()");
    }
    assert!(text(&Server::answering("200 OK", b"caf\xe9").fetch()["note"]).contains("not UTF-8"));
    let image = Server::answering("200 OK\r\ncontent-type: image/png", b"\x89PNG").fetch();
    assert_eq!(image["note"], "The body is not text: image/png, 4 bytes.");
}

#[test]
fn a_page_of_absurd_shape_is_refused() {
    let html = "200 OK\r\ncontent-type: text/html";
    assert!(
        text(&Server::answering(html, "<ul><li>".repeat(250) + "deep").fetch()["body"]).ends_with("deep")
    );
    let unclosed: String = (0..400).map(|n| format!("<b id={n}>")).collect();
    for page in ["<div>".repeat(300_000), format!("<p>{unclosed}{}", "<p>x".repeat(300_000))] {
        let server = Server::answering(html, page);
        refused(
            &tools![Web = Web::allow([&server.host])],
            "web_fetch",
            json!({"url": server.url}),
            Failed,
            "too",
        );
    }
}

const HTML: &str = "200 OK\r\ncontent-type: text/html";

#[test]
fn every_cell_stays_in_its_row_and_its_column() {
    let cases = [
        (
            "<table><tr><td>a<td>b<tr><td>c<td>d<td>e</table>",
            "| | | |\n| --- | --- | --- |\n| a | b |\n| c | d | e |",
        ),
        (
            "<table><caption>T</caption><tr><th>h<tr><th>r<td><p>x|y<p><b>z</b><tfoot><tr><td>f</table>",
            "T\n\n| h | |\n| --- | --- |\n| r | x\\|y<br>**z** |\n| f |",
        ),
        (
            "<table><tr><th colspan=2>h<th>i<tr><td rowspan=2>a<td>b<td>c<tr><td>d<td>e</table>",
            "| h | | i |\n| --- | --- | --- |\n| a | b | c |\n| | d | e |",
        ),
    ];
    for (page, markdown) in cases {
        assert_eq!(Server::answering(HTML, page).fetch()["body"], markdown);
    }
    let nested =
        Server::answering(HTML, "<table><tr><td>a<td><table><tr><td>b<td>c</table><td>d</table>").fetch();
    assert!(text(&nested["body"]).ends_with(r"<br>\| b \| c \| | d |"), "{nested}");
}

#[test]
fn a_link_is_resolved_against_the_pages_base() {
    let server = Server::answering(
        HTML,
        "<base href=/docs/v2/>See<a href='../a (1)'> this </a><img alt=map src=m.png>",
    );
    let url = &server.url;
    assert_eq!(
        server.fetch()["body"],
        format!(r"See [this]({url}docs/a%20\(1\)) ![map]({url}docs/v2/m.png)")
    );
}

/// The Markdown of `page`, which is at most four times as long, unless the page is refused.
fn bounded_markdown(page: &str) -> Option<String> {
    let server = Server::answering(HTML, page);
    let web = tools![Web = Web::allow([&server.host])];
    match agent_core::testing::call(&web, "web_fetch", json!({"url": server.url})) {
        Ok(response) => {
            let markdown = text(&response["body"]);
            assert!(
                markdown.len() <= (4 * page.len()).max(256 << 10),
                "{} of {}",
                markdown.len(),
                page.len()
            );
            Some(markdown.to_owned())
        }
        Err(error) => {
            assert!(error.kind() == Failed && error.message().contains("too complex"), "{error:?}");
            None
        }
    }
}

#[test]
fn the_markdown_of_any_page_is_bounded() {
    let wide = format!("<table><tr><th>{}{}", "a".repeat(50_000), "<tr><td>b".repeat(6000));
    assert_eq!(bounded_markdown(&wide).unwrap().matches("| b |").count(), 6000);
    assert_eq!(bounded_markdown(&("<blockquote>".repeat(500) + &"<p>a</p>".repeat(15_000))), None);

    let long = "w".repeat(3000);
    let mut parts: Vec<String> = "<table> <tr> <td> <th> </table> <blockquote> <ul><li> <li> <pre> <code> ` <p>a <br> <b> <h1> </p> <x-y> * \n"
        .split(' ')
        .map(String::from)
        .collect();
    parts.extend(
        ["<td colspan=1000 rowspan=0>", "<ol start=999999999><li>", "<a href=x>a</a>"].map(String::from),
    );
    parts.extend([format!("<a href={long}>"), format!("<base href=/{long}/>"), long]);
    let mut random = fastrand::Rng::with_seed(20);
    let pages = (0..60).map(|_| {
        let runs = (0..random.usize(2..8)).map(|_| {
            let part = &parts[random.usize(..parts.len())];
            part.repeat(random.choice([1, 3, 40, 1000]).unwrap().min(20_000 / part.len()))
        });
        runs.collect::<String>()
    });
    assert!(pages.filter_map(|page| bounded_markdown(&page)).count() > 20);
}
