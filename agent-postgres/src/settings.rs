//! Reads a URL. No error repeats any of it, since a mistake can put the password anywhere.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use agent_core::store::{StoreError, StoreErrorKind};
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

const DEFAULT_LEASE: Duration = Duration::from_secs(15);
/// How long a peer may be silent before its connection is probed, and then before it is given up.
const SILENCE: Duration = Duration::from_secs(10);
const ESCAPING: &str = "in a name or a password, write `@` as %40, `/` as %2F, `?` as %3F and `&` as %26";

pub(crate) struct Settings {
    pub(crate) config: Config,
    pub(crate) certificates: Certificates,
    /// In quotes, ready for a statement.
    pub(crate) schema: String,
    pub(crate) lease: Duration,
}

#[derive(Default)]
pub(crate) struct Certificates {
    /// The system's are trusted if there is none.
    pub(crate) roots: Option<PathBuf>,
    pub(crate) own: Option<PathBuf>,
    pub(crate) own_key: Option<PathBuf>,
}

impl Settings {
    /// `password` is for a URL that has none.
    pub(crate) fn parse(url: &str, password: Option<String>) -> Result<Self, StoreError> {
        Self::read(url.trim(), password).map_err(|fault| {
            StoreError::new(StoreErrorKind::Refused, format!("the Postgres URL is not valid: {fault}"))
        })
    }

    fn read(url: &str, password: Option<String>) -> Result<Self, String> {
        check_outline(url)?;
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let mut certificates = Certificates::default();
        let mut schema = "agent_core".to_owned();
        let mut lease = DEFAULT_LEASE;
        let mut wants_tls = None;
        let mut names_certificates = false;
        let mut others = Vec::new();
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (name, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            names_certificates |= matches!(name, "sslrootcert" | "sslcert");
            match name {
                "schema" => schema = value,
                "lease" => lease = lease_of(&value)?,
                "sslmode" => wants_tls = tls_choice(&value)?,
                "sslrootcert" => certificates.roots = (value != "system").then(|| value.into()),
                "sslcert" => certificates.own = Some(value.into()),
                "sslkey" => certificates.own_key = Some(value.into()),
                _ => others.push(parameter),
            }
        }
        let mut config: Config = format!("{address}?{}", others.join("&")).parse().map_err(|error| {
            // What follows a bare `&` in a password is taken for the name of a parameter.
            match std::error::Error::source(&error).filter(|_| !query.contains("password=")) {
                Some(cause) => cause.to_string(),
                None => format!("it has a parameter that is unknown or wrong ({ESCAPING})"),
            }
        })?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("it names no host".into());
        }
        let uses_tls = wants_tls.unwrap_or(names_certificates || !is_local(&config));
        config.ssl_mode(if uses_tls { SslMode::Require } else { SslMode::Disable });
        fill_in(&mut config, password);
        Ok(Self { config, certificates, schema: quoted(&schema)?, lease })
    }

    /// Which database is meant, for a message.
    pub(crate) fn place(&self) -> String {
        let host = match self.config.get_hosts().first() {
            Some(Host::Tcp(name)) => name.clone(),
            #[cfg(unix)]
            Some(Host::Unix(folder)) => folder.display().to_string(),
            None => self.config.get_hostaddrs().first().map(IpAddr::to_string).unwrap_or_default(),
        };
        let port = self.config.get_ports().first().unwrap_or(&5432);
        format!("{host}:{port}/{}", self.config.get_dbname().unwrap_or_default())
    }
}

/// The driver takes all before the first `@` for the user and the password. Where that is not what was meant, part of
/// the password would be looked up as a host.
fn check_outline(url: &str) -> Result<(), String> {
    let rest = url.strip_prefix("postgres://").or_else(|| url.strip_prefix("postgresql://"));
    match rest.ok_or("it has to begin with postgres://")?.split_once('@') {
        Some((user, rest)) if user.contains(['/', '?']) || rest.contains('@') => Err(ESCAPING.into()),
        _ => Ok(()),
    }
}

/// No mode encrypts without verifying the server, or goes on in plain text because the server says so.
fn tls_choice(mode: &str) -> Result<Option<bool>, String> {
    match mode {
        "disable" => Ok(Some(false)),
        "allow" | "prefer" => Ok(None),
        "require" | "verify-ca" | "verify-full" => Ok(Some(true)),
        _ => Err("`sslmode` has to be `verify-full` or `disable`".into()),
    }
}

fn is_local(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()),
        #[cfg(unix)]
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn fill_in(config: &mut Config, password: Option<String>) {
    if let Some(password) = password.filter(|_| config.get_password().is_none()) {
        config.password(password);
    }
    if config.get_application_name().is_none() {
        config.application_name("agent-postgres");
    }
    if config.get_tcp_user_timeout().is_none() {
        config.tcp_user_timeout(SILENCE);
    }
    if config.get_keepalives_idle() == Config::new().get_keepalives_idle() {
        config.keepalives_idle(SILENCE);
    }
    // So that the next of several hosts is tried in time.
    if config.get_connect_timeout().is_none() && config.get_hosts().len() > 1 {
        config.connect_timeout(Duration::from_secs(2));
    }
}

fn lease_of(seconds: &str) -> Result<Duration, String> {
    let seconds = seconds.parse().ok().filter(|seconds| (1..=3600).contains(seconds));
    Ok(Duration::from_secs(seconds.ok_or("`lease` has to be a number of seconds from 1 to 3600")?))
}

fn quoted(schema: &str) -> Result<String, String> {
    let is_plain = schema.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    if !is_plain || !(1..=63).contains(&schema.len()) {
        return Err("`schema` has to be 1 to 63 small letters, digits and underscores".into());
    }
    Ok(format!("\"{schema}\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_reached_without_tls_unless_the_url_says_so() {
        let uses_tls = |rest: &str| {
            Settings::parse(&format!("postgres://{rest}"), None).unwrap().config.get_ssl_mode()
                == SslMode::Require
        };
        for plain in ["localhost/d", "u@127.0.0.1:9/d", "[::1]/d?sslmode=prefer", "db.test/d?sslmode=disable"]
        {
            assert!(!uses_tls(plain), "{plain}");
        }
        for verified in [
            "db.test/d",
            "db.test/d?sslmode=prefer",
            "localhost,db.test/d",
            "localhost/d?hostaddr=192.0.2.1",
            "localhost/d?sslmode=require",
            "localhost/d?sslrootcert=system",
        ] {
            assert!(uses_tls(verified), "{verified}");
        }
    }

    #[test]
    fn a_wrong_url_is_refused_without_its_password() {
        for (url, words) in [
            ("mysql://u:hunter2@h/d", "begin with"),
            ("host=h password=hunter2", "begin with"),
            ("postgres://u:a@hunter2@h/d", "%40"),
            ("postgres://u:a/hunter2@h/d", "%2F"),
            ("postgres://u:a?hunter2@h/d", "%3F"),
            ("postgres://h/d?user=a@b&password=hunter2", "%40"),
            ("postgres://h/d?password=a&hunter2=b", "%26"),
            ("postgres://u:hunter2", "port"),
            ("postgres://u:hunter2@/d", "no host"),
            ("postgres://u:hunter2@h/d?colour=red", "colour"),
            ("postgres://u:hunter2@h/d?sslmode=yes", "sslmode"),
            ("postgres://u:hunter2@h/d?lease=0", "lease"),
            ("postgres://u:hunter2@h/d?schema=a%22b", "schema"),
        ] {
            let message = Settings::parse(url, None).err().unwrap().to_string();
            assert!(message.contains(words) && !message.contains("hunter2"), "{url}: {message}");
        }
    }
}
