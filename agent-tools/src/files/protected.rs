//! The files inside the root that a model may not read, or may not write.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use agent_core::ToolError;
use globset::GlobSet;

use super::glob::set_of;
use crate::support::folder::walk::spelt;
use crate::support::folder::{Folder, or_dot};

pub(super) const IS_SECRET: &str = "files of that name usually hold secrets, and the host has not allowed it";

static SECRETS: LazyLock<GlobSet> = LazyLock::new(|| {
    built_in(
        ".env .env.* .env-* .env_* .env~ *.env .envrc .dev.vars \
         *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx \
         id_{rsa,dsa,ecdsa,ed25519}{_sk,.bak,.old} id_{rsa,dsa,ecdsa,ed25519} \
         .netrc _netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .vault-token .s3cfg .boto \
         *.tfstate *.tfstate.backup {secrets,credentials}.{json,yaml,yml,toml,ini} .credentials.json \
         client_secret*.json service{-,_}account*.json application_default_credentials.json kubeconfig \
         **/.ssh/** **/.gnupg/** **/.aws/credentials **/.aws/sso/** **/.cargo/credentials **/.gem/credentials \
         **/.docker/config.json **/.kube/config **/.config/gh/hosts.yml",
    )
});
static HARMLESS: LazyLock<GlobSet> = LazyLock::new(|| {
    built_in(
        "*{.,-,_}{example,sample,template,tmpl,tpl,dist,defaults,schema} {example,sample,template}.env \
         *.{example,sample,template}.{env,json,yaml,yml,toml,ini} *.pub",
    )
});

#[derive(Debug, Default)]
pub(super) struct Protection {
    allowed: Vec<GlobSet>,
}

impl Protection {
    pub(super) fn allow(&mut self, globs: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        let globs = globs.into_iter().map(|glob| glob.as_ref().to_lowercase());
        self.allowed.push(set_of(globs).map_err(|error| io::Error::new(io::ErrorKind::InvalidInput, error))?);
        Ok(())
    }

    pub(super) fn is_secret(&self, path: &Path) -> bool {
        let spellings = [spelt(path).to_lowercase().into(), path.iter().map(as_opened).collect::<PathBuf>()];
        spellings.iter().any(|path| {
            SECRETS.is_match(path)
                && !HARMLESS.is_match(path)
                && !self.allowed.iter().any(|allowed| allowed.is_match(path))
        })
    }

    /// Resolves `path`, unless it or a link on its way has the name of a secret.
    pub(super) fn readable(&self, folder: &Folder, path: &str) -> Result<PathBuf, ToolError> {
        let mut is_secret = false;
        // A folder of such a name is most often a Python environment.
        let file = folder.resolve_watched(path, |passed| {
            is_secret |= self.is_secret(passed) && !folder.dir.is_dir(passed);
        })?;
        if is_secret && !folder.dir.is_dir(or_dot(&file)) {
            return Err(ToolError::forbidden(format!("{path:?} cannot be used: {IS_SECRET}.")));
        }
        Ok(file)
    }

    /// As `readable`, and also refuses what belongs to git, which runs what its hooks and its config name.
    pub(super) fn writable(&self, folder: &Folder, path: &str) -> Result<PathBuf, ToolError> {
        let file = self.readable(folder, path)?;
        let mut is_named = false;
        folder.resolve_watched(path, |passed| is_named |= passed.file_name().is_some_and(is_git))?;
        let mut above = file.ancestors().skip(1);
        if is_named || above.any(|above| is_repository(folder, above) || git_links_to(folder, above, &file)) {
            return Err(ToolError::forbidden(format!("{path:?} belongs to .git, where nothing is written.")));
        }
        Ok(file)
    }
}

/// Git's own test, for a folder that is not called `.git`.
fn is_repository(folder: &Folder, path: &Path) -> bool {
    ["HEAD", "objects", "refs"].iter().all(|name| folder.dir.exists(path.join(name)))
}

/// Whether the `.git` of `project`, its config or a hook is a link that leads to `file`.
fn git_links_to(folder: &Folder, project: &Path, file: &Path) -> bool {
    let real = |path: PathBuf| folder.resolve(&spelt(&path)).ok();
    let Some(hooks) = real(project.join(".git/hooks")) else { return false };
    let each_hook = folder.dir.read_dir(&hooks).into_iter().flatten().flatten();
    let own = [".git", ".git/config", ".git/hooks"].map(|name| project.join(name));
    let mut all = own.into_iter().chain(each_hook.map(|hook| hooks.join(hook.file_name()))).filter_map(real);
    all.any(|target| file.starts_with(target))
}

fn is_git(name: &OsStr) -> bool {
    // The second is its short name on Windows.
    matches!(as_opened(name).as_str(), ".git" | "git~1")
}

/// A name without what Windows or macOS passes over when it opens a file.
fn as_opened(name: &OsStr) -> String {
    let is_ignored =
        |letter| matches!(u32::from(letter), 0x200C..=0x200F | 0x202A..=0x202E | 0x206A..=0x206F | 0xFEFF);
    let name = name.to_string_lossy().replace(is_ignored, "").to_lowercase();
    name.split(':').next().unwrap_or_default().trim_end_matches(['.', ' ']).to_owned()
}

fn built_in(globs: &str) -> GlobSet {
    set_of(globs.split(' ')).expect("globs")
}
