//! The rules of a catalog, applied by the compiler.

use agent_text::MAX_NAME_LENGTH;

use super::layout::{Access, Index, Listed, Make, Name, Node, Placed};
use super::text::Text;

const MOST_FAULTS: usize = 16;

#[derive(Clone, Copy)]
pub enum Kind {
    Catalog,
    ReadOnly,
    /// Its `after` may be met by the catalog that it joins.
    Toolset,
}

/// The first fault of each listed entry.
pub struct Report {
    faults: [(usize, Text<400>); MOST_FAULTS],
    count: usize,
}

impl Report {
    pub const fn is_clean(&self) -> bool {
        self.count == 0
    }

    pub const fn fault(&self, listed: usize) -> Option<&str> {
        let mut at = 0;
        while at < self.count {
            if self.faults[at].0 == listed {
                return Some(self.faults[at].1.as_str());
            }
            at += 1;
        }
        None
    }

    const fn add(&mut self, listed: usize, mut words: &[&str]) {
        if self.count < MOST_FAULTS && self.fault(listed).is_none() {
            self.faults[self.count].0 = listed;
            while let [word, rest @ ..] = words {
                self.faults[self.count].1.push(word);
                words = rest;
            }
            self.count += 1;
        }
    }
}

pub const fn check(kind: Kind, list: &[Listed]) -> Report {
    let mut report = Report { faults: [(0, Text::EMPTY); MOST_FAULTS], count: 0 };
    let mut listed = 0;
    while listed < list.len() {
        if let Node::Fault(text) = list[listed].node {
            report.add(listed, &[text]);
        }
        listed += 1;
    }
    // Nothing can be allocated here, and the size cannot be a parameter in generic code.
    match Listed::count(list) {
        0..=32 => check_in::<32, 64>(kind, list, &mut report),
        33..=256 => check_in::<256, 512>(kind, list, &mut report),
        257..=2048 => check_in::<2048, 4096>(kind, list, &mut report),
        2049..=16384 => check_in::<16384, 32768>(kind, list, &mut report),
        _ => report.add(0, &["one macro takes at most 16384 tools: make several catalogs, and merge them"]),
    }
    report
}

const fn check_in<const TOOLS: usize, const SLOTS: usize>(kind: Kind, list: &[Listed], report: &mut Report) {
    // A misspelt entry would otherwise also be reported by every tool that comes after it.
    let reports_missing = report.is_clean() && !matches!(kind, Kind::Toolset);
    let mut tools = [Placed::VACANT; TOOLS];
    let mut count = 0;
    let mut listed = 0;
    while listed < list.len() {
        count = list[listed].place(Name::EMPTY, listed, &mut tools, count);
        listed += 1;
    }
    let mut index = Index { tools: tools.split_at(count).0, slots: &mut [None; SLOTS] };
    check_each(kind, list, &mut index, report);
    check_order(reports_missing, &index, &mut [None; TOOLS], report);
}

const fn check_each(kind: Kind, list: &[Listed], index: &mut Index<'_>, report: &mut Report) {
    // The state of the last tool that took `&mut self`, and of the last that took `Arc<Self>`.
    let mut written = usize::MAX;
    let mut owned = usize::MAX;
    let mut at = 0;
    while at < index.tools.len() {
        let tool = &index.tools[at];
        let is_new = index.insert(at);
        let words = match (tool.meta.make, list[tool.listed].state) {
            _ if tool.name.length > MAX_NAME_LENGTH => [
                "the name `",
                "` is longer than the 64 characters that providers take: shorten it or its prefix",
            ],
            (Make::Method(..), None) if matches!(kind, Kind::Toolset) => {
                ["`", "` is a method, and a toolset has no state: list it in `tools![Type = state]` instead"]
            }
            (Make::Method(..), None) => ["`", "` is a method, so it needs its state: write `Type = state`"],
            _ if !is_new => {
                ["two tools are named `", "`: rename one with `name = \"..\"`, or add `as prefix`"]
            }
            _ if matches!(kind, Kind::ReadOnly) && !tool.meta.read_only => [
                "`",
                "` is not `read_only`, so it cannot be in a read-only catalog: leave it out, or mark it",
            ],
            (Make::Method(_, access @ (Access::Writes | Access::Owns)), Some(state)) => {
                *(if matches!(access, Access::Writes) { &mut written } else { &mut owned }) = state;
                if written == owned {
                    [
                        "`",
                        "` cannot share its state: `&mut self` needs a lock, and `self: Arc<Self>` cannot have one, so use only one of the two",
                    ]
                } else {
                    [""; 2]
                }
            }
            _ => [""; 2],
        };
        if !words[0].is_empty() {
            report.add(tool.listed, &[words[0], tool.name.as_str(), words[1]]);
        }
        at += 1;
    }
}

const fn check_order(
    reports_missing: bool,
    index: &Index<'_>,
    reached_from: &mut [Option<usize>],
    report: &mut Report,
) {
    let mut start = 0;
    while start < index.tools.len() {
        let mut at = start;
        while reached_from[at].replace(start).is_none() {
            let tool = &index.tools[at];
            let Some(after) = tool.meta.after else { break };
            let Some(next) = index.resolve(&tool.prefix, after) else {
                if reports_missing {
                    let advice =
                        "`, which is not in this catalog: add it, under the same prefix if there is one";
                    report
                        .add(tool.listed, &["`", tool.name.as_str(), "` comes after `", after.name, advice]);
                }
                break;
            };
            if matches!(reached_from[next], Some(from) if from == start) {
                let advice =
                    "` could never be called, because its `after` leads back to it: remove one `after`";
                report.add(tool.listed, &["`", tool.name.as_str(), advice]);
            }
            at = next;
        }
        start += 1;
    }
}
