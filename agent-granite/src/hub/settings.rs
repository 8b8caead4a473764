//! The environment variables of the Hub, with the meanings that its Python client gives them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Error, ErrorKind};

const DEFAULT_ENDPOINT: &str = "https://huggingface.co";
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;
/// A longer one could overflow the clock.
const MOST_TIMEOUT_SECONDS: u64 = 24 * 3600;

// No `Debug`: it holds the token, and the endpoint can hold a password.
pub(super) struct Settings {
    pub(super) cache: PathBuf,
    pub(super) endpoint: String,
    pub(super) token: Option<String>,
    pub(super) is_offline: bool,
    /// How long the Hub may send nothing.
    pub(super) timeout: Duration,
}

impl Settings {
    pub(super) fn from_environment() -> Result<Self, Error> {
        Self::read(&|name| std::env::var_os(name), std::env::home_dir())
    }

    fn read(environment: &dyn Fn(&str) -> Option<OsString>, home: Option<PathBuf>) -> Result<Self, Error> {
        // As a path, an empty variable or a `~` that no shell has expanded would be in the working folder.
        let home = home.filter(|home| home.is_absolute());
        let variable = |name: &str| environment(name).filter(|value| !value.is_empty());
        let path = |name: &str| {
            let path = PathBuf::from(variable(name)?);
            match path.strip_prefix("~") {
                Ok(rest) => Some(home.as_ref()?.join(rest)),
                Err(_) => Some(path),
            }
        };
        let text = |name: &str| trimmed(&variable(name)?.to_string_lossy());
        let is_on = |name: &str| {
            text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_ascii_lowercase()))
        };

        let user_cache = path("XDG_CACHE_HOME").filter(|path| path.is_absolute());
        let user_cache = user_cache.or_else(|| Some(home.as_ref()?.join(".cache")));
        let hub_home = path("HF_HOME").or_else(|| Some(user_cache?.join("huggingface")));
        let cache = path("HF_HUB_CACHE")
            .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(hub_home.as_ref()?.join("hub")));
        // In a temporary folder, another user could put a model of their own in its place.
        let Some(cache) = cache else {
            let message = "there is no home folder to keep the local model in: set HF_HOME";
            return Err(Error::new(ErrorKind::Configuration, message));
        };

        let token_file = path("HF_TOKEN_PATH").or_else(|| Some(hub_home?.join("token")));
        let token = text("HF_TOKEN").or_else(|| saved_token(&token_file?));
        let seconds = text("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|value| value.parse().ok());
        Ok(Self {
            cache,
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| DEFAULT_ENDPOINT.into()),
            token: token.filter(|_| !is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            is_offline: is_on("HF_HUB_OFFLINE"),
            timeout: Duration::from_secs(
                seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).clamp(1, MOST_TIMEOUT_SECONDS),
            ),
        })
    }
}

/// What `hf auth login` has saved.
fn saved_token(file: &Path) -> Option<String> {
    trimmed(std::fs::read_to_string(file).ok()?.trim_start_matches('\u{FEFF}'))
}

fn trimmed(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)], home: Option<&str>) -> Result<Settings, Error> {
        let environment = |name: &str| Some(variables.iter().find(|(key, _)| *key == name)?.1.into());
        Settings::read(&environment, home.map(PathBuf::from))
    }

    #[test]
    fn the_cache_is_where_other_clients_keep_it() {
        let usual = "/home/ada/.cache/huggingface/hub";
        for (variables, cache) in [
            (&[][..], usual),
            (&[("XDG_CACHE_HOME", "/xdg")], "/xdg/huggingface/hub"),
            (&[("XDG_CACHE_HOME", "/xdg"), ("HF_HOME", "/hf")], "/hf/hub"),
            (&[("HF_HOME", "/hf"), ("HUGGINGFACE_HUB_CACHE", "/older")], "/older"),
            (&[("HUGGINGFACE_HUB_CACHE", "/older"), ("HF_HUB_CACHE", "/models")], "/models"),
            (&[("HF_HOME", "~/hf")], "/home/ada/hf/hub"),
            (&[("HF_HOME", ""), ("HF_HUB_CACHE", ""), ("XDG_CACHE_HOME", "")], usual),
            (&[("XDG_CACHE_HOME", "relative")], usual),
        ] {
            assert_eq!(read(variables, Some("/home/ada")).unwrap().cache, Path::new(cache), "{variables:?}");
        }
    }

    #[test]
    fn without_a_home_no_folder_is_guessed() {
        for home in [None, Some(""), Some(".")] {
            for variables in [&[][..], &[("HF_HOME", "~/hf")], &[("TMPDIR", "/tmp")]] {
                assert!(read(variables, home).err().unwrap().to_string().ends_with("set HF_HOME"));
            }
            assert_eq!(read(&[("HF_HOME", "/hf")], home).unwrap().cache, Path::new("/hf/hub"));
        }
    }

    #[test]
    fn the_token_is_the_variable_or_else_the_saved_one() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("token"), "\u{FEFF}saved\r\n\r\n").unwrap();
        let home = ("HF_HOME", folder.path().to_str().unwrap());
        let token = |variable| read(&[home, variable], None).unwrap().token;
        assert_eq!(token(("HF_TOKEN", "given\n")).unwrap(), "given");
        assert_eq!(token(("HF_TOKEN", "")).unwrap(), "saved");
        assert_eq!(token(("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")), None);
    }
}
