//! Any table as rows of Markdown, with each cell in its row and its column. Nothing is padded.

use htmd::Element;
use htmd::element_handler::{Context, Handlers};
use htmd::node::Node;

use super::budget::Budget;

/// HTML's own limit.
const MAX_COLUMN_SPAN: usize = 1000;

pub(super) fn convert(handlers: &dyn Handlers, table: &Element<'_>, budget: &Budget) -> Option<String> {
    let mut writer =
        Writer { handlers, context: table.context, budget, rows: String::new(), width: 0, header: None };
    let mut caption = String::new();
    for part in table.node.children().iter() {
        match part.tag_name() {
            Some("caption") => caption += &writer.text_of(&part),
            Some("thead" | "tbody" | "tfoot") => writer.add_section(&part)?,
            _ => {}
        }
    }
    let Writer { rows, width, header, .. } = writer;
    if width == 0 {
        return Some(format!("\n\n{caption}\n\n"));
    }
    // Markdown needs a header, and drops the cells that go beyond it.
    let (header, columns) = header.unwrap_or(("|".into(), 0));
    let padding = " |".repeat(width - columns);
    let caption = if caption.is_empty() { caption } else { caption + "\n\n" };
    Some(format!("\n\n{caption}{header}{padding}\n|{}\n{rows}\n", " --- |".repeat(width)))
}

struct Writer<'a> {
    handlers: &'a dyn Handlers,
    context: Context,
    budget: &'a Budget,
    rows: String,
    width: usize,
    /// The first row and its columns, if it has only headings.
    header: Option<(String, usize)>,
}

impl Writer<'_> {
    fn add_section(&mut self, section: &Node<'_>) -> Option<()> {
        // For each column, the first row that no cell from above reaches into.
        let mut free_from: Vec<usize> = Vec::new();
        for (nth, row) in section.children().iter().filter(|row| row.tag_name() == Some("tr")).enumerate() {
            let mut line = String::from("|");
            let mut columns = 0;
            let mut is_header = true;
            for cell in row.children().iter().filter(|cell| matches!(cell.tag_name(), Some("td" | "th"))) {
                while free_from.get(columns).is_some_and(|&free| free > nth) {
                    line.push_str(" |");
                    columns += 1;
                }
                let text = self.text_of(&cell);
                is_header &=
                    cell.tag_name() == Some("th") || section.tag_name() == Some("thead") || text.is_empty();
                let across = span(&cell, "colspan").clamp(1, MAX_COLUMN_SPAN);
                // 0 reaches to the end of the section.
                let down = Some(span(&cell, "rowspan")).filter(|&rows| rows > 0).unwrap_or(usize::MAX);
                line.extend([" ", &text, &" |".repeat(across)]);
                free_from.resize(free_from.len().max(columns + across), 0);
                free_from[columns..columns + across].fill(nth.saturating_add(down));
                columns += across;
                self.budget.allows(self.rows.len() + line.len()).then_some(())?;
            }
            if is_header && self.width == 0 && columns > 0 {
                self.header = Some((line, columns));
            } else if columns > 0 {
                self.rows.extend([&line, "\n"]);
            }
            self.width = self.width.max(columns);
        }
        Some(())
    }

    /// On one line, and with no bar that would end the cell.
    fn text_of(&self, cell: &Node<'_>) -> String {
        let text = self.handlers.walk_children_content(cell, self.context);
        let lines: Vec<&str> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines.join("<br>").replace("\\|", "|").replace('|', "\\|")
    }
}

fn span(cell: &Node<'_>, name: &str) -> usize {
    cell.attr(name).and_then(|count| count.trim().parse().ok()).unwrap_or(1)
}
