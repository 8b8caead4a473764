//! The `mcpServers` file of desktop clients.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use agent_core::Catalog;
use futures_util::future::try_join_all;
use jsonc_parser::ast::{Object, Value};
use jsonc_parser::errors::ParseError;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::selection::Selection;
use super::{Error, Remote};

const LONGEST_PREFIX: usize = 64;

/// A slip in one of these would go unnoticed, and could offer tools that were meant to be left out.
const SERVER_KEYS: [&str; 10] = [
    "args",
    "cwd",
    "disabled",
    "disabledTools",
    "enabled",
    "enabledTools",
    "env",
    "excludeTools",
    "headers",
    "includeTools",
];

const INCLUDING: [&str; 4] = ["tools", "includeTools", "enabledTools", "allowedTools"];
const EXCLUDING: [&str; 5] =
    ["disabledTools", "excludeTools", "excludedTools", "blockedTools", "deniedTools"];
/// A key that has one of these and is not understood may be meant to hold something back.
const RESTRICTING: [&str; 12] = [
    "tool",
    "allow",
    "deny",
    "denied",
    "block",
    "include",
    "exclude",
    "whitelist",
    "blacklist",
    "readonly",
    "filter",
    "permission",
];
/// Such a key only spares a person a question, or sets a time.
const HARMLESS: [&str; 4] = ["approv", "always", "timeout", "auto"];

/// The servers that an `mcpServers` file names, but for those that it disables.
///
/// ```
/// use agent_tools::mcp::Config;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("mcp.json");
/// std::fs::write(&path, r#"{"mcpServers": {"harbour": {"command": "harbour-tools", "args": ["mcp"]}}}"#)?;
///
/// let config = Config::load(&path)?;
/// let names: Vec<&str> = config.servers().map(|(name, _remote)| name).collect();
/// assert_eq!(names, ["harbour"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Config {
    servers: Vec<Remote>,
}

impl Config {
    /// Reads the file. It starts nothing.
    ///
    /// # Errors
    ///
    /// [`Error::Config`] if the file cannot be read, is not JSON or has no list of servers. Also if an entry
    /// is incomplete, names a variable that is not set, or has a key or a transport that is refused.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let servers =
            std::fs::read_to_string(path).map_err(|error| error.to_string()).and_then(|text| parse(&text));
        servers
            .map(|servers| Self { servers })
            .map_err(|reason| Error::Config { path: path.to_owned(), reason })
    }

    /// Each server's name and how to reach it, in the file's order.
    pub fn servers(&self) -> impl ExactSizeIterator<Item = (&str, Remote)> {
        self.servers.iter().map(|remote| (remote.name.as_str(), remote.clone()))
    }

    /// Connects to all servers at once, and gives their tools, named `server_tool`.
    ///
    /// # Errors
    ///
    /// [`Error::Server`] if any server fails to [connect](Remote::connect). [`Error::Catalog`] if two tools
    /// would have one name.
    pub async fn catalog(self) -> Result<Catalog, Error> {
        let prefixed = |remote: Remote| async {
            let prefix = prefix(&remote.name);
            Ok::<_, Error>(remote.catalog().await?.prefixed(&prefix)?)
        };
        let catalogs = try_join_all(self.servers.into_iter().map(prefixed)).await?;
        Ok(catalogs.into_iter().try_fold(Catalog::new(), |all, more| all.merge(more))?)
    }
}

fn prefix(name: &str) -> String {
    let start = (!name.starts_with(|c: char| c.is_ascii_alphabetic())).then_some("mcp_");
    let rest = name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
    start.unwrap_or_default().chars().chain(rest).take(LONGEST_PREFIX).collect()
}

fn parse(text: &str) -> Result<Vec<Remote>, String> {
    // A missing comma between two arguments is a slip, and so is a Windows path with single backslashes.
    let options = ParseOptions {
        allow_missing_commas: false,
        allow_extended_string_escapes: false,
        ..ParseOptions::default()
    };
    let text = text.trim_start_matches('\u{feff}');
    let parsed = parse_to_ast(text, &CollectOptions::default(), &options);
    let root = parsed.map_err(|error| not_json(text, &error))?.value;
    let missing = "it has no object named `mcpServers` or `servers`";
    let root = Fields::of(root.as_ref().and_then(Value::as_object).ok_or(missing)?)?;
    let chosen = chosen_servers(root)?;
    // VS Code's settings have them one level down.
    let root = root.object(&["mcp"])?.filter(|_| root.get(&["mcpServers"]).is_none()).unwrap_or(root);
    let lists = [root.object(&["mcpServers", "mcp_servers"])?, root.object(&["servers"])?];
    if lists.iter().all(Option::is_none) {
        return Err(missing.into());
    }
    let mut servers = Vec::new();
    for entry in lists.iter().flatten().flat_map(|list| &list.0.properties) {
        let name = entry.name.as_str();
        if !chosen.offers(name) {
            continue;
        }
        let fields =
            entry.value.as_object().ok_or_else(|| "it is not an object".to_owned()).and_then(Fields::of);
        let remote = fields.and_then(server).map_err(|reason| format!("server {name:?}: {reason}"))?;
        servers.extend(remote.map(|remote| Remote { name: name.to_owned(), ..remote }));
    }
    Ok(servers)
}

/// The lists of servers that some clients keep beside the servers themselves.
fn chosen_servers(root: Fields<'_>) -> Result<Selection, String> {
    let mut chosen = root.selection(&["allowMCPServers"], &["excludeMCPServers", "disabledMcpServers"])?;
    if let Some(settings) = root.object(&["mcp"])? {
        let more = settings.selection(&["allowed"], &["excluded"])?;
        chosen.included.extend(more.included);
        chosen.excluded.extend(more.excluded);
    }
    Ok(chosen)
}

/// One comma may end a list or an object. The parser's words for any other do not say that it is a comma.
fn not_json(text: &str, error: &ParseError) -> String {
    if text.as_bytes().get(error.range().start) != Some(&b',') {
        return format!("it is not JSON: {error}");
    }
    let line = error.line_display();
    let column = error.column_display();
    format!(
        "it is not JSON: a trailing comma, or one with no value before it, on line {line} column {column}"
    )
}

fn server(fields: Fields<'_>) -> Result<Option<Remote>, String> {
    if fields.flag("disabled")? == Some(true)
        || [fields.flag("enabled")?, fields.flag("isActive")?].contains(&Some(false))
    {
        return Ok(None);
    }
    fields.refuse_misspelt(&SERVER_KEYS)?;
    fields.refuse_unknown_restriction()?;
    if fields.get(&["envFile"]).is_some() {
        return Err("`envFile` is not supported: name the variables in `env`".into());
    }
    let kind = fields
        .text(&["type", "transport", "transportType"])?
        .map(|kind| kind.to_lowercase().replace(['-', '_'], ""));
    let mut remote =
        match (kind.as_deref(), fields.text(&["command"])?, fields.text(&["url", "serverUrl", "httpUrl"])?) {
            (None, Some(_), Some(_)) => {
                return Err("it has both a `command` and a `url`, and no `type`".into());
            }
            (None | Some("stdio" | "local"), Some(command), _) => {
                let mut remote =
                    Remote::command(home(command.trim())).args(fields.texts(&["args"])?.unwrap_or_default());
                remote.cwd =
                    fields.text(&["cwd"])?.filter(|folder| !folder.is_empty()).map(|folder| home(&folder));
                fields.pairs("env")?.into_iter().fold(remote, |remote, (name, value)| remote.env(name, value))
            }
            (None | Some("http" | "streamablehttp" | "remote"), _, Some(url)) => {
                Remote { headers: fields.pairs("headers")?, ..Remote::url(url.trim()) }
            }
            (Some("sse"), ..) => {
                return Err(
                    "the old `sse` transport is not supported: use the server's `http` endpoint".into()
                );
            }
            _ => return Err("it needs a `command` (type `stdio`) or a `url` (type `http`)".into()),
        };
    remote.selection = fields.selection(&INCLUDING, &EXCLUDING)?;
    Ok(Some(remote))
}

/// An object of the file. No message quotes a value, which may be a secret.
#[derive(Clone, Copy)]
struct Fields<'a>(&'a Object<'a>);

impl<'a> Fields<'a> {
    fn of(object: &'a Object<'a>) -> Result<Self, String> {
        let mut seen = HashSet::new();
        let repeated =
            object.properties.iter().map(|field| field.name.as_str()).find(|name| !seen.insert(*name));
        repeated.map_or(Ok(Self(object)), |name| Err(format!("{name:?} is there twice")))
    }

    fn get(self, names: &[&str]) -> Option<&'a Value<'a>> {
        let is_named = |key: &str| names.iter().any(|name| name.eq_ignore_ascii_case(key.trim()));
        let named = self.0.properties.iter().filter(|field| is_named(field.name.as_str()));
        named.map(|field| &field.value).find(|value| value.as_null_keyword().is_none())
    }

    /// Each client has keys of its own, so only one that is nearly one of `known` is a mistake.
    fn refuse_misspelt(self, known: &[&str]) -> Result<(), String> {
        for key in self.0.properties.iter().map(|field| field.name.as_str().trim()) {
            // `tools` and `headersHelper` are other clients' keys, and no slips.
            let as_long = known.iter().copied().filter(|name| name.len().abs_diff(key.len()) <= 2);
            match agent_text::nearest(key, as_long) {
                Some(meant) if !meant.eq_ignore_ascii_case(key) => {
                    return Err(format!("{key:?} is not a key: did you mean `{meant}`?"));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn refuse_unknown_restriction(self) -> Result<(), String> {
        for field in &self.0.properties {
            let key = field.name.as_str().trim();
            let folded = key.to_lowercase().replace(['_', '-'], "");
            let has = |parts: &[&str]| parts.iter().any(|part| folded.contains(part));
            let is_known = INCLUDING.iter().chain(&EXCLUDING).any(|known| known.eq_ignore_ascii_case(key));
            let is_off = field.value.as_null_keyword().is_some()
                || field.value.as_boolean_lit().is_some_and(|flag| !flag.value);
            if has(&RESTRICTING) && !(has(&HARMLESS) || is_known || is_off) {
                return Err(format!(
                    "{key:?} seems to restrict the server, and is not supported: use `includeTools` or `excludeTools`"
                ));
            }
        }
        Ok(())
    }

    fn selection(self, including: &[&str], excluding: &[&str]) -> Result<Selection, String> {
        let lists = |keys: &[&str]| -> Result<Vec<Vec<String>>, String> {
            keys.iter().filter_map(|key| self.texts(&[key]).transpose()).collect()
        };
        Ok(Selection { included: lists(including)?, excluded: lists(excluding)?.concat() })
    }

    fn object(self, names: &[&str]) -> Result<Option<Self>, String> {
        let wrong = || format!("`{}` is not an object", names[0]);
        self.get(names).map(|value| value.as_object().ok_or_else(wrong).and_then(Self::of)).transpose()
    }

    fn text(self, names: &[&str]) -> Result<Option<String>, String> {
        self.get(names).map(|value| text(value, names[0])).transpose()
    }

    fn flag(self, name: &str) -> Result<Option<bool>, String> {
        let flag = self.text(&[name])?.map(|text| text.to_lowercase().parse()).transpose();
        flag.map_err(|_| format!("`{name}` is neither true nor false"))
    }

    fn texts(self, names: &[&str]) -> Result<Option<Vec<String>>, String> {
        let Some(list) = self.get(names) else { return Ok(None) };
        let list = list.as_array().ok_or_else(|| format!("`{}` is not a list", names[0]))?;
        list.elements.iter().map(|item| text(item, names[0])).collect::<Result<_, _>>().map(Some)
    }

    fn pairs(self, name: &str) -> Result<Vec<(String, String)>, String> {
        let fields = self.object(&[name])?.into_iter().flat_map(|object| &object.0.properties);
        let set = fields.filter(|field| field.value.as_null_keyword().is_none());
        set.map(|field| Ok((field.name.as_str().to_owned(), text(&field.value, field.name.as_str())?)))
            .collect()
    }
}

fn text(value: &Value<'_>, name: &str) -> Result<String, String> {
    match value {
        Value::StringLit(text) => expand(&text.value),
        Value::NumberLit(number) => Ok(number.value.to_owned()),
        Value::BooleanLit(flag) => Ok(flag.value.to_string()),
        _ => Err(format!("`{name}` has something other than text")),
    }
}

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
fn expand(mut rest: &str) -> Result<String, String> {
    let mut filled = String::new();
    while let Some((before, after)) = rest.split_once("${")
        && let Some((inside, after)) = after.split_once('}')
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
        let value = std::env::var(name.trim_start_matches("env:"))
            .ok()
            .filter(|it| !it.is_empty() || default.is_none());
        let unset = || format!("`${{{name}}}` is not a variable that is set");
        filled += before;
        filled += value.as_deref().or(default).ok_or_else(unset)?;
        rest = after;
    }
    Ok(filled + rest)
}

fn home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .and_then(|rest| Some(std::env::home_dir()?.join(rest)))
        .unwrap_or_else(|| path.into())
}
