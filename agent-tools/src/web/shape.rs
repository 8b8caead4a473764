//! Refuses a page whose tree would cost too much, before it is built.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::Instant;

use agent_core::ToolError;
use html5ever::interface::{ElementFlags, NodeOrText, QuirksMode, TreeSink};
use html5ever::tendril::{StrTendril, TendrilSink};
use html5ever::{Attribute, LocalName, ParseOpts, QualName, local_name, ns};

use super::budget::Budget;

/// Where browsers stop nesting too.
const MAX_DEPTH: usize = 512;
const MAX_ELEMENTS: usize = 200_000;
const MAX_ATTRIBUTES: usize = 1_000_000;
/// Of all elements together. The parser looks through the open elements for each new one.
const MAX_SUM_OF_DEPTHS: usize = 10_000_000;

/// Parsing takes time by the square of the nesting, a few unclosed tags can multiply into millions of
/// elements, and the conversion recurses. So the page is first parsed in steps, keeping only its measures.
/// Gives the names of its tags.
pub(super) fn check(mut html: &str, budget: &Budget) -> Result<HashSet<LocalName>, ToolError> {
    let began = Instant::now();
    let measures = Measures::default();
    let mut parser = html5ever::parse_document(&measures, ParseOpts::default());
    while !html.is_empty() {
        let (step, rest) = html.split_at(html.ceil_char_boundary(128));
        parser.process(step.into());
        html = rest;
        // The parse that builds the tree takes as long again, and cannot be interrupted.
        budget.check_after(began.elapsed())?;
        if measures.deepest.get() > MAX_DEPTH
            || measures.elements.get() > MAX_ELEMENTS
            || measures.attributes.get() > MAX_ATTRIBUTES
            || measures.sum_of_depths.get() > MAX_SUM_OF_DEPTHS
        {
            return Err(ToolError::failed(format!(
                "The page is too complex to convert: over {MAX_DEPTH} levels deep, {MAX_ELEMENTS} elements \
                 or {MAX_ATTRIBUTES} attributes, or with too many elements that lie deep."
            )));
        }
    }
    Ok(measures.tags.take())
}

#[derive(Default)]
struct Measures {
    elements: Cell<usize>,
    attributes: Cell<usize>,
    tags: RefCell<HashSet<LocalName>>,
    deepest: Cell<usize>,
    sum_of_depths: Cell<usize>,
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
            self.sum_of_depths.set(self.sum_of_depths.get() + depth);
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

    fn create_element(&self, name: QualName, attributes: Vec<Attribute>, _: ElementFlags) -> Handle {
        self.attributes.set(self.attributes.get() + attributes.len());
        self.tags.borrow_mut().insert(name.local.clone());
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
