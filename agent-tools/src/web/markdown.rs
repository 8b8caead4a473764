//! HTML as Markdown.

use std::borrow::Cow;
use std::cell::Cell;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use agent_core::{ToolContext, ToolError};
use htmd::HtmlToMarkdown;
use html5ever::interface::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::{Attribute, ParseOpts, QualName, local_name, ns};
use regex::Regex;

/// Where browsers stop nesting too.
const MAX_DEPTH: usize = 512;
const MAX_ELEMENTS: usize = 200_000;
/// One tag with a great many attributes is slow too.
const PARSING_TIME: Duration = Duration::from_secs(10);
const UNREAD: [&str; 7] = ["script", "style", "noscript", "template", "svg", "iframe", "canvas"];

/// An image that is written into its link would crowd out the text.
static INLINE_DATA: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\]\(data:[^,\s]*;base64,[A-Za-z0-9+/=]*").expect("a pattern"));

pub(super) fn convert(html: &str, ctx: &ToolContext) -> Result<String, ToolError> {
    check_shape(html, ctx)?;
    let converter = HtmlToMarkdown::builder().skip_tags(UNREAD.into()).build();
    Ok(INLINE_DATA.replace_all(&converter.convert(html).map_err(ToolError::internal)?, "](").into_owned())
}

/// Parsing takes time by the square of the nesting, a few unclosed tags can multiply into millions of
/// elements, and the conversion recurses. So the page is first parsed in steps, keeping only its measures.
fn check_shape(mut html: &str, ctx: &ToolContext) -> Result<(), ToolError> {
    let measures = Measures::default();
    let began = Instant::now();
    let mut parser = html5ever::parse_document(&measures, ParseOpts::default());
    while !html.is_empty() {
        let (step, rest) = html.split_at(html.ceil_char_boundary(1024));
        parser.process(step.into());
        html = rest;
        if began.elapsed() > PARSING_TIME || ctx.is_cancelled() {
            return Err(ToolError::failed("The page took too long to convert."));
        }
        if measures.deepest.get() > MAX_DEPTH || measures.elements.get() > MAX_ELEMENTS {
            return Err(ToolError::failed(format!(
                "The page is too complex to convert: over {MAX_DEPTH} levels deep, or {MAX_ELEMENTS} elements."
            )));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Measures {
    elements: Cell<usize>,
    deepest: Cell<usize>,
    /// Of the node that was placed last. A node that is filled before it is placed counts from there.
    depth: Cell<usize>,
}

struct Node {
    name: QualName,
    depth: Cell<usize>,
}

type Handle = Rc<Node>;

impl Measures {
    fn place(&self, child: NodeOrText<Handle>, depth: usize) {
        if let NodeOrText::AppendNode(child) = child {
            child.depth.set(depth);
            self.depth.set(depth);
            self.deepest.set(self.deepest.get().max(depth));
        }
    }
}

fn unnamed() -> Handle {
    Rc::new(Node { name: QualName::new(None, ns!(), local_name!("")), depth: Cell::new(0) })
}

impl TreeSink for &Measures {
    type Handle = Handle;
    type Output = ();
    type ElemName<'a>
        = &'a QualName
    where
        Self: 'a;

    fn create_element(&self, name: QualName, _: Vec<Attribute>, _: ElementFlags) -> Handle {
        self.elements.set(self.elements.get() + 1);
        Rc::new(Node { name, depth: self.depth.clone() })
    }
    fn append(&self, parent: &Handle, child: NodeOrText<Handle>) {
        self.place(child, parent.depth.get() + 1);
    }
    fn append_before_sibling(&self, sibling: &Handle, child: NodeOrText<Handle>) {
        self.place(child, sibling.depth.get());
    }
    fn append_based_on_parent_node(&self, table: &Handle, _: &Handle, child: NodeOrText<Handle>) {
        self.place(child, table.depth.get());
    }
    fn elem_name<'a>(&'a self, target: &'a Handle) -> &'a QualName {
        &target.name
    }
    fn same_node(&self, a: &Handle, b: &Handle) -> bool {
        Rc::ptr_eq(a, b)
    }
    fn get_template_contents(&self, template: &Handle) -> Handle {
        template.clone()
    }
    fn get_document(&self) -> Handle {
        unnamed()
    }
    fn create_comment(&self, _: StrTendril) -> Handle {
        unnamed()
    }
    fn create_pi(&self, _: StrTendril, _: StrTendril) -> Handle {
        unnamed()
    }
    fn finish(self) {}
    fn parse_error(&self, _: Cow<'static, str>) {}
    fn append_doctype_to_document(&self, _: StrTendril, _: StrTendril, _: StrTendril) {}
    fn set_quirks_mode(&self, _: QuirksMode) {}
    fn add_attrs_if_missing(&self, _: &Handle, _: Vec<Attribute>) {}
    fn remove_from_parent(&self, _: &Handle) {}
    fn reparent_children(&self, _: &Handle, _: &Handle) {}
}
