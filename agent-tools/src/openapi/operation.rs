//! Lists the operations of a document.

use reqwest::Method;
use serde_json::Value;

use super::document::{Document, Node};
use super::{Error, Skipped, names};

/// Microsoft Graph's beta has 22,361.
const MOST_OPERATIONS: usize = 250_000;

pub(super) struct Operation<'a> {
    pub(super) name: String,
    pub(super) method: Method,
    pub(super) path: &'a str,
    pub(super) node: Node<'a>,
    /// The path item, and the one that it refers to. An operation inherits their parameters and servers.
    pub(super) items: Vec<Node<'a>>,
}

/// A path that cannot be read is added to `skipped`.
pub(super) fn all<'a>(
    document: &'a Document,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<Operation<'a>>, Error> {
    let root = document.root();
    let mut operations = Vec::new();
    for (path, item) in root.members("paths")? {
        if path.starts_with("x-") || item.value.is_null() {
            continue;
        }
        match of_path(path, item, skipped) {
            Ok(found) => operations.extend(found),
            Err(reason) => skipped.push(Skipped { name: path.to_owned(), reason }),
        }
        if operations.len() > MOST_OPERATIONS {
            return Err(root.fault(format!("it has more than {MOST_OPERATIONS} operations")));
        }
    }
    let places: Vec<_> = operations.iter().map(|it| (it.node.text("operationId"), it.place())).collect();
    for (operation, name) in operations.iter_mut().zip(names::distinct(&places)) {
        operation.name = name;
    }
    Ok(operations)
}

fn of_path<'a>(
    path: &'a str,
    item: Node<'a>,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<Operation<'a>>, Error> {
    let target = item.value.get("$ref").map(|_| item.resolved()).transpose()?;
    let items: Vec<Node<'a>> = [item].into_iter().chain(target).collect();
    let mut operations: Vec<Operation<'a>> = Vec::new();
    for item in &items {
        for (key, value) in item.value.as_object().ok_or_else(|| item.fault("expected an object"))? {
            if let Some(method) = method(key).filter(|method| operations.iter().all(|it| it.method != method))
            {
                // No version allows a reference here, but documents that are split into files have them.
                let node = item.child(key, value).resolved()?;
                operations.push(Operation { name: String::new(), method, path, node, items: items.clone() });
            } else if method(key).is_none() && !key.starts_with("x-") && is_operation(value) {
                let reason = item.child(key, value).fault("this is not a method that OpenAPI has");
                skipped.push(Skipped { name: format!("{key} {path}"), reason });
            }
        }
    }
    Ok(operations)
}

fn is_operation(value: &Value) -> bool {
    ["operationId", "parameters", "requestBody", "responses", "summary"]
        .iter()
        .any(|field| value.get(field).is_some())
}

fn method(key: &str) -> Option<Method> {
    let known = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];
    known.iter().find(|name| key.eq_ignore_ascii_case(name))?.to_ascii_uppercase().parse().ok()
}

impl<'a> Operation<'a> {
    fn place(&self) -> String {
        format!("{} {}", self.method.as_str().to_ascii_lowercase(), self.path)
    }

    pub(super) fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.node.value["tags"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    /// The operation, and then what it inherits from.
    pub(super) fn levels(&self) -> impl DoubleEndedIterator<Item = &Node<'a>> {
        [&self.node].into_iter().chain(&self.items)
    }

    pub(super) fn summary(&self) -> Option<&'a str> {
        self.node.text("summary").map(str::trim).filter(|text| !text.is_empty())
    }

    pub(super) fn description(&self) -> String {
        let details = self.node.text("description").map(str::trim).filter(|text| !text.is_empty());
        let text = match (self.summary(), details) {
            (Some(summary), Some(details)) if !details.starts_with(summary) => {
                format!("{summary}\n\n{details}")
            }
            (_, Some(text)) | (Some(text), None) => text.to_owned(),
            (None, None) => format!("{} {}", self.method, self.path),
        };
        if self.node.value["deprecated"] == true { format!("Deprecated. {text}") } else { text }
    }
}
