//! Why a download failed, and what to do about it.

use std::io;
use std::path::Path;

use reqwest::StatusCode;

use crate::error::first_line;
use crate::source::Repository;
use crate::{Error, ErrorKind};

pub(super) enum Failure {
    Offline,
    /// A variable cannot be used, for this reason.
    Setting(&'static str),
    NotFound,
    Refused,
    /// Trying again may help.
    Network(String),
    Disk(io::Error),
}

impl Failure {
    /// The outer errors say little, and quote URLs, which can be signed.
    pub(super) fn network(mut error: &dyn std::error::Error) -> Self {
        while let Some(source) = error.source() {
            error = source;
        }
        Self::Network(first_line(error))
    }

    pub(super) fn status(status: StatusCode) -> Self {
        Self::Network(format!("the Hub answered {status}"))
    }

    pub(super) fn not_a_hub(sign: &str) -> Self {
        Self::Network(format!("the answer is not a Hub's ({sign})"))
    }

    pub(super) fn explain(self, file: &str, repository: &Repository, cache: &Path) -> Error {
        use ErrorKind::{Authentication, Configuration, Unavailable};

        let (kind, reason) = match self {
            Self::Offline => {
                (Configuration, format!("it is not in {cache:?}; run once without HF_HUB_OFFLINE"))
            }
            Self::Setting(reason) => (Configuration, reason.into()),
            Self::NotFound => {
                (Configuration, "there is no such file; check the repository's name and revision".into())
            }
            Self::Refused => (
                Authentication,
                "access was refused; check the name, and set HF_TOKEN if it is private".into(),
            ),
            Self::Network(cause) => {
                let advice =
                    "check the network and HF_ENDPOINT and try again, or name a folder with local/./DIR";
                (Unavailable, format!("{cause}; {advice}"))
            }
            Self::Disk(error) => {
                (Configuration, format!("cannot write to {cache:?} ({error}); free space or set HF_HOME"))
            }
        };
        Error::new(kind, format!("cannot download {file} of {repository}: {reason}"))
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Disk(error)
    }
}
