//! HTML as Markdown.

use std::sync::{Arc, LazyLock};

use agent_core::ToolError;
use htmd::element_handler::{HandlerResult, Handlers};
use htmd::{Element, HtmlToMarkdown};
use regex::Regex;
use reqwest::Url;

use super::budget::Budget;
use super::{shape, table};

const UNREAD: [&str; 7] = ["script", "style", "noscript", "template", "svg", "iframe", "canvas"];

/// An image that is written into its link would crowd out the text.
static INLINE_DATA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\]\(data:[^,\s]*;base64,[A-Za-z0-9+/=]*").expect("a pattern"));

pub(super) fn convert(html: &str, url: &Url, budget: Budget) -> Result<String, ToolError> {
    let tags = shape::check(html, &budget)?;
    let tree = HtmlToMarkdown::new().html_to_tree(html).map_err(ToolError::internal)?;
    let base = tree.root().find(|node| node.tag_name() == Some("base") && node.attr("href").is_some());
    let base =
        base.and_then(|base| url.join(&base.attr("href")?).ok()).filter(|base| !base.cannot_be_a_base());
    let budget = Arc::new(budget);
    let shared = budget.clone();
    // The converter has no limits of its own, so every element passes through here.
    let within_budget = move |handlers: &dyn Handlers, element: &Element<'_>| {
        let convert = || match (element.tag, &base) {
            (tag, _) if UNREAD.contains(&tag) => None,
            ("table", _) => table::convert(handlers, element, &shared).map(HandlerResult::from),
            ("a" | "img", Some(base)) => {
                resolved(handlers, element, base).or_else(|| handlers.fallback(element))
            }
            _ => handlers.fallback(element),
        };
        shared.spend(convert, |converted| converted.content.len())
    };
    let tags = tags.iter().map(|tag| &**tag).chain(["html"]).collect();
    let converter = HtmlToMarkdown::builder().add_handler(tags, within_budget).build();
    let markdown = converter.convert(&tree).map_err(ToolError::internal)?;
    budget.check()?;
    Ok(INLINE_DATA.replace_all(&markdown, "](").into_owned())
}

/// A reader resolves a link against the page's URL, and does not see a `<base>` that names another.
fn resolved(handlers: &dyn Handlers, element: &Element<'_>, base: &Url) -> Option<HandlerResult> {
    let is_image = element.tag == "img";
    let target = base.join(&element.node.attr(if is_image { "src" } else { "href" })?).ok()?;
    let target = target.as_str().replace('(', "\\(").replace(')', "\\)").replace(' ', "%20");
    let text = match is_image {
        true => element
            .node
            .attr("alt")
            .map(|alt| alt.replace('[', "\\[").replace(']', "\\]"))
            .unwrap_or_default(),
        false => handlers.walk_children_content(element.node, element.context),
    };
    let space = |has_one: bool| if has_one && !is_image { " " } else { "" };
    let before = space(text.starts_with(char::is_whitespace));
    let after = space(text.ends_with(char::is_whitespace));
    let words: Vec<&str> = text.split_ascii_whitespace().collect();
    Some(format!("{before}{}[{}]({target}){after}", if is_image { "!" } else { "" }, words.join(" ")).into())
}
