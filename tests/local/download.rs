//! Downloads from a mock Hub. Each runs in a child process, which has an environment of its own.

use std::collections::VecDeque;
use std::fs;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use agent_core::provider::IntoModel;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Command;

use crate::support::Chat;
use crate::tiny;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &str = "model.safetensors";
const TOKEN: &str = "hf_marker";

/// Also what the children run, on the model that their parent names.
#[tokio::test]
async fn a_checkpoint_answers() {
    let folder = tiny::folder();
    let model = std::env::var("LOCAL_TEST_MODEL").unwrap_or_else(|_| tiny::model_string(&folder));
    match Chat::new("hi", 3).ask(&model.into_model().unwrap()).await {
        Ok(reply) => assert_eq!(reply.text(), "aaa"),
        Err(error) => panic!("{:?}: {error}", error.kind()),
    }
}

#[derive(Clone, Copy, Debug)]
enum Fault {
    CutOff,
    CutOffWithoutLength,
    ErrorPage,
    Stall,
}

#[derive(Default)]
struct State {
    /// What goes wrong with the body of the weights.
    fault: Option<Fault>,
    /// Answers to give first, whatever is asked. Each is a status and any headers.
    answers: VecDeque<String>,
    /// The server that has the weights, as a content delivery network has for the real Hub.
    storage: Option<String>,
    requests: Vec<String>,
    /// The number of requests that had the token.
    signed: usize,
}

struct Hub {
    url: String,
    home: TempDir,
    state: Arc<Mutex<State>>,
}

impl Hub {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                tokio::spawn(serve(stream, shared.clone()));
            }
        });
        Self { url, home: TempDir::new().unwrap(), state }
    }

    fn child(&self, model: &str) -> Command {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", "download::a_checkpoint_answers", "--nocapture"]).kill_on_drop(true);
        let inherited = std::env::vars_os().map(|(name, _)| name);
        for name in inherited.filter(|name| name.to_str().is_some_and(is_hub_setting)) {
            child.env_remove(name);
        }
        child.env("LOCAL_TEST_MODEL", model).env("HF_ENDPOINT", &self.url).env("HF_HOME", self.home.path());
        child
    }

    fn answer_first(&self, answers: &[&str]) {
        self.state.lock().unwrap().answers = answers.iter().map(ToString::to_string).collect();
    }

    fn cached(&self, path: &str) -> std::path::PathBuf {
        self.home.path().join("hub/models--team--tiny").join(path)
    }

    fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

fn is_hub_setting(name: &str) -> bool {
    name.starts_with("HF_") || name.starts_with("HUGGINGFACE_") || name.to_lowercase().ends_with("_proxy")
}

/// The child's stderr when it answered, and its line of error when it did not.
async fn run(child: &mut Command) -> Result<String, String> {
    let output = child.stdin(Stdio::null()).output().await.unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    if String::from_utf8_lossy(&output.stdout).contains("1 passed") {
        return Ok(stderr);
    }
    Err(stderr.lines().find(|line| line.contains("cannot download")).expect(&stderr).into())
}

async fn serve(stream: TcpStream, state: Arc<Mutex<State>>) -> std::io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut head = String::new();
    while stream.read_line(&mut head).await? > 2 {}
    let request = head.split(" HTTP/").next().unwrap_or_default().to_owned();
    state.lock().unwrap().requests.push(request.clone());
    state.lock().unwrap().signed += usize::from(head.contains(&format!("Bearer {TOKEN}\r\n")));
    let bare = |answer: &str| format!("HTTP/1.1 {answer}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    let prepared = state.lock().unwrap().answers.pop_front();
    if let Some(answer) = prepared {
        return stream.write_all(bare(&answer).as_bytes()).await;
    }

    let is_asked = |name: &str| request.contains(" /team/tiny/resolve/") && request.ends_with(name);
    let Some((name, bytes)) = tiny::files().into_iter().find(|(name, _)| is_asked(name)) else {
        return stream.write_all(b"HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n").await;
    };
    let storage = state.lock().unwrap().storage.clone().filter(|_| name == WEIGHTS);
    if let Some(storage) = storage {
        let answer = format!(
            "302 Found\r\nlocation: {storage}/team/tiny/resolve/signed/{name}\r\netag: W/\"page\"\r\n\
             x-linked-etag: \"linked\"\r\nx-linked-size: {}\r\nx-repo-commit: {COMMIT}",
            bytes.len()
        );
        return stream.write_all(bare(&answer).as_bytes()).await;
    }
    let is_get = request.starts_with("GET");
    let fault = state.lock().unwrap().fault.filter(|_| is_get && name == WEIGHTS);
    let length = format!("content-length: {}\r\n", bytes.len());
    let half = &bytes[..bytes.len() / 2];
    let (status, length, body): (_, &str, &[u8]) = match fault {
        None => ("200 OK", &length, if is_get { &bytes } else { &[] }),
        Some(Fault::CutOff | Fault::Stall) => ("200 OK", &length, half),
        Some(Fault::CutOffWithoutLength) => ("200 OK", "", half),
        Some(Fault::ErrorPage) => ("403 Forbidden", "content-length: 7\r\n", b"expired"),
    };
    let head = format!(
        "HTTP/1.1 {status}\r\n{length}etag: \"{name}\"\r\nx-repo-commit: {COMMIT}\r\nconnection: close\r\n\r\n"
    );
    stream.write_all(&[head.as_bytes(), body].concat()).await?;
    if matches!(fault, Some(Fault::Stall)) {
        std::future::pending::<()>().await;
    }
    Ok(())
}

#[tokio::test]
async fn files_are_downloaded_once_and_then_the_hub_is_left_alone() {
    let hub = Hub::start().await;
    let mut one = hub.child("local/team/tiny");
    let mut other = hub.child("local/team/tiny");
    let (one, other) = tokio::join!(run(&mut one), run(&mut other));
    assert!((one.unwrap() + &other.unwrap()).contains("Downloading tiny/model.safetensors"));
    let downloads: Vec<_> = hub.take_requests().into_iter().filter(|line| line.starts_with("GET")).collect();
    assert_eq!(downloads.len(), 4, "{downloads:?}");
    assert_eq!(downloads[3], format!("GET /team/tiny/resolve/{COMMIT}/{WEIGHTS}"));

    for model in ["local/team/tiny".into(), format!("local/team/tiny@{COMMIT}")] {
        assert_eq!(run(&mut hub.child(&model)).await.unwrap(), "");
        run(hub.child(&model).env("HF_HUB_OFFLINE", "1")).await.unwrap();
    }
    assert_eq!(hub.take_requests(), [""; 0]);
}

#[tokio::test]
async fn an_interrupted_download_is_never_taken_for_a_whole_one() {
    for fault in [Fault::CutOff, Fault::CutOffWithoutLength, Fault::ErrorPage, Fault::Stall] {
        let hub = Hub::start().await;
        hub.state.lock().unwrap().fault = Some(fault);
        let patience = if matches!(fault, Fault::Stall) { "2" } else { "60" };
        let error =
            run(hub.child("local/team/tiny").env("HF_HUB_DOWNLOAD_TIMEOUT", patience)).await.unwrap_err();
        assert!(error.starts_with("Unavailable") && error.contains(WEIGHTS), "{fault:?}: {error}");

        let error = run(hub.child("local/team/tiny").env("HF_HUB_OFFLINE", "TRUE")).await.unwrap_err();
        assert!(error.contains(WEIGHTS) && error.contains("HF_HUB_OFFLINE"), "{fault:?}: {error}");

        hub.state.lock().unwrap().fault = None;
        run(&mut hub.child("local/team/tiny")).await.unwrap();
    }
}

#[tokio::test]
async fn each_failure_is_one_line_that_says_what_to_do() {
    let hub = Hub::start().await;
    let error = run(hub.child("local").env("HF_HUB_OFFLINE", "1")).await.unwrap_err();
    assert!(error.ends_with("run once without HF_HUB_OFFLINE"), "{error}");
    assert_eq!(hub.take_requests(), [""; 0]);

    let error = run(&mut hub.child("local")).await.unwrap_err();
    assert!(error.ends_with("check the repository's name and revision"), "{error}");
    assert!(hub.take_requests()[0].contains("/ibm-granite/granite-4.0-350m/resolve/bd8a1497"));

    // Bound but not listening: connections are refused, and nobody else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let endpoint = format!("http://{}", closed.local_addr().unwrap());
    let error = run(hub.child("local").env("HF_ENDPOINT", endpoint)).await.unwrap_err();
    assert!(error.starts_with("Unavailable") && error.contains("check the network"), "{error}");
}

#[tokio::test]
async fn redirects_are_followed_and_the_token_stays_with_the_hub() {
    let hub = Hub::start().await;
    let storage = Hub::start().await;
    hub.state.lock().unwrap().storage = Some(storage.url.clone());
    hub.answer_first(&["307 Temporary Redirect\r\nlocation: /team/tiny/resolve/moved/config.json"]);
    run(hub.child("local/team/tiny").env("HF_TOKEN", TOKEN)).await.unwrap();

    assert_eq!(storage.take_requests(), [format!("GET /team/tiny/resolve/signed/{WEIGHTS}")]);
    assert_eq!(storage.state.lock().unwrap().signed, 0);
    let requests = hub.take_requests();
    assert_eq!(hub.state.lock().unwrap().signed, requests.len());
    assert!(hub.cached("blobs/linked").is_file());
}

#[cfg(unix)]
#[tokio::test]
async fn the_cache_has_the_layout_that_other_clients_read_and_write() {
    let hub = Hub::start().await;
    // As another client leaves it that has fetched the same weights for another commit.
    let [.., (_, weights)] = tiny::files();
    fs::create_dir_all(hub.cached("blobs")).unwrap();
    fs::write(hub.cached(&format!("blobs/{WEIGHTS}")), weights).unwrap();

    run(&mut hub.child("local/team/tiny@refs/pr/1")).await.unwrap();
    let requests = hub.take_requests();
    assert_eq!(requests[0], "HEAD /team/tiny/resolve/refs%2Fpr%2F1/config.json");
    assert_eq!(requests.iter().filter(|line| line.starts_with("GET")).count(), 3, "{requests:?}");
    assert_eq!(fs::read_to_string(hub.cached("refs/refs/pr/1")).unwrap(), COMMIT);
    for (name, bytes) in tiny::files() {
        let link = hub.cached(&format!("snapshots/{COMMIT}/{name}"));
        assert_eq!(fs::read_link(&link).unwrap().to_str().unwrap(), format!("../../blobs/{name}"));
        assert_eq!(fs::read(link).unwrap(), bytes);
    }

    fs::remove_file(hub.cached("blobs/config.json")).unwrap();
    run(&mut hub.child("local/team/tiny@refs/pr/1")).await.unwrap();
    assert_eq!(hub.take_requests().len(), 2);
}

#[tokio::test]
async fn a_passing_failure_is_retried_and_a_refusal_is_not() {
    let hub = Hub::start().await;
    hub.answer_first(&["401 Unauthorized"]);
    let error = run(&mut hub.child("local/team/tiny")).await.unwrap_err();
    assert!(error.starts_with("Authentication") && error.contains("HF_TOKEN"), "{error}");

    hub.answer_first(&["503 Service Unavailable", "429 Too Many Requests"]);
    run(&mut hub.child("local/team/tiny")).await.unwrap();
}

#[tokio::test]
async fn an_answer_that_is_not_a_hubs_writes_nothing() {
    let hub = Hub::start().await;
    let odd_tag = format!("200 OK\r\nx-repo-commit: {COMMIT}\r\netag: \"../../../outside\"");
    for answers in [
        &["200 OK"][..],
        &["200 OK\r\nx-repo-commit: ../../outside\r\netag: \"tag\""],
        &[&odd_tag],
        &["302 Found"],
        &["302 Found\r\nlocation: /again"; 11],
    ] {
        hub.answer_first(answers);
        let error = run(&mut hub.child("local/team/tiny")).await.unwrap_err();
        assert!(error.contains("the answer is not a Hub's"), "{answers:?}: {error}");
        assert_eq!(fs::read_dir(hub.home.path()).unwrap().count(), 0, "{answers:?}");
    }
}

#[tokio::test]
async fn a_variable_that_cannot_be_used_is_named_and_not_quoted() {
    let hub = Hub::start().await;
    for (name, value) in [("HF_TOKEN", "hf_marker\nsecond line"), ("HF_ENDPOINT", "user:hf_marker@mirror")] {
        let error = run(hub.child("local/team/tiny").env(name, value)).await.unwrap_err();
        assert!(error.starts_with("Configuration") && error.contains(name), "{error}");
        assert!(!error.contains("marker"), "{error}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn an_empty_variable_does_not_put_the_cache_in_the_working_folder() {
    let hub = Hub::start().await;
    let working = TempDir::new().unwrap();
    let mut child = hub.child("local/team/tiny");
    child.envs([("HF_HOME", ""), ("HF_HUB_CACHE", ""), ("XDG_CACHE_HOME", "")]);
    run(child.env("HOME", hub.home.path()).current_dir(&working)).await.unwrap();
    assert_eq!(fs::read_dir(working).unwrap().count(), 0);
    assert!(hub.home.path().join(".cache/huggingface/hub/models--team--tiny").is_dir());
}
