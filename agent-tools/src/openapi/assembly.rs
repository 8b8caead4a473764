//! Makes the catalog of the chosen operations.

use std::io::Write;
use std::sync::Arc;

use agent_core::Catalog;
use agent_core::catalog::CatalogError;
use agent_text::terminal::one_line;
use reqwest::header::{HeaderMap, HeaderName};
use tracing::subscriber::NoSubscriber;

use super::definitions::Definitions;
use super::operation::{self, Operation};
use super::parameter::{self, Place};
use super::plan::Planner;
use super::selection::unknown;
use super::servers::Servers;
use super::template::Template;
use super::tool::Api;
use super::{Credential, Error, OpenApi, Skipped};
use crate::support::http_client::{Credentials, RESERVED_HEADERS};

/// A small document can give each of many operations the same large schema.
const MOST_SCHEMA_BYTES: usize = 256 << 20;

pub(super) fn assemble(settings: &OpenApi) -> Result<(Catalog, Vec<Skipped>), Error> {
    let mut skipped = Vec::new();
    let operations = operation::all(&settings.document, &mut skipped)?;
    settings.selection.check(&operations)?;
    check_fixed(settings, &operations)?;

    let mut planner = planner(settings)?;
    let mut planned = Vec::new();
    for operation in operations.iter().filter(|operation| settings.selection.takes(operation)) {
        planned.push((operation, planner.tool(operation)));
        if planner.bytes > MOST_SCHEMA_BYTES {
            let most = MOST_SCHEMA_BYTES >> 20;
            return Err(Error::new(format!(
                "the tools' schemas come to more than {most} MiB: choose fewer operations"
            )));
        }
    }
    if planned.is_empty() && !operations.is_empty() {
        return Err(Error::new("no operation fits all of the chosen tags, paths and names together"));
    }

    let mut catalog = Catalog::new();
    for (operation, tool) in planned {
        let unenforceable = |error| match error {
            CatalogError::Spec { reason, .. } => operation.node.fault(reason),
            other => operation.node.fault(other),
        };
        match tool.and_then(|tool| catalog.merge(tool).map_err(unenforceable)) {
            Ok(larger) => catalog = larger,
            Err(reason) => {
                let left_out = Skipped { name: operation.name.clone(), reason };
                if settings.selection.names(operation) {
                    return Err(Error::new(left_out.to_string()));
                }
                skipped.push(left_out);
            }
        }
    }
    if let Some(first) = skipped.first().filter(|_| catalog.is_empty()) {
        return Err(Error::new(first.to_string()));
    }
    Ok((catalog, skipped))
}

/// A catalog is often made before the program has a log, as for the command line.
pub(super) fn warn_of(left_out: &Skipped) {
    let warning = format!("an operation is left out: {}", one_line(&left_out.to_string(), 400));
    if tracing::dispatcher::get_default(|log| log.is::<NoSubscriber>()) {
        let _ = writeln!(std::io::stderr(), "warning: {warning}");
    } else {
        tracing::warn!("{warning}");
    }
}

/// With a misspelt name, the model would be left to give the value.
fn check_fixed(settings: &OpenApi, operations: &[Operation<'_>]) -> Result<(), Error> {
    let declared = || operations.iter().filter_map(|it| parameter::declared(it).ok()).flatten();
    let declared = || declared().filter(|it| it.place != Place::Body);
    let templates = || operations.iter().filter_map(|it| Template::parse(it.path, |_| false).ok());
    for (name, _) in &settings.fixed {
        if !declared().any(|it| it.is_named(name))
            && !templates().any(|it| it.variables().any(|own| own == name))
        {
            return Err(unknown("parameter", name, declared().map(|it| it.name)));
        }
    }
    Ok(())
}

fn planner(settings: &OpenApi) -> Result<Planner<'_>, Error> {
    let root = settings.document.root();
    let servers = Servers::new(root.clone(), settings.base_url.as_deref())?;
    let mut transport = settings.transport.clone();
    transport.exempt.clone_from(&servers.given);
    for network in &settings.networks {
        transport.policy_mut().allow_network(network).map_err(Error::new)?;
    }
    let mut credentials = Credentials::default();
    for credential in &settings.credentials {
        credential.add_to(&mut credentials, &servers.main()?).map_err(Error::new)?;
    }
    let of_owners = settings.of_owners.clone().map(|lookup| Ok((servers.main()?, lookup))).transpose()?;
    let mut headers = HeaderMap::new();
    for (name, value) in &settings.headers {
        let allowed =
            name.parse::<HeaderName>().ok().filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
        let header = allowed.zip(value.parse().ok());
        let (name, value) =
            header.ok_or_else(|| Error::new(format!("the header {name:?} cannot be set to that")))?;
        headers.insert(name, value);
    }
    let mut withheld = parameter::of_security_schemes(&root);
    withheld.extend(
        settings.credentials.iter().map(Credential::place_and_name).map(|(place, name)| place.key(name)),
    );
    withheld.extend(headers.keys().map(|name| Place::Header.key(name.as_str())));
    Ok(Planner {
        root,
        api: Arc::new(Api { transport, headers, credentials, of_owners }),
        servers,
        fixed: &settings.fixed,
        withheld,
        definitions: Definitions::default(),
        bytes: 0,
    })
}
