//! The checkpoint's chat template, rendered as the `transformers` library renders it.

use std::io;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, Value};
use serde::Serialize;
use serde_json::ser::Formatter;

use crate::Fault;

const NAME: &str = "chat";

pub(crate) struct Template(Environment<'static>);

impl Template {
    pub(crate) fn new(source: &str) -> Result<Self, Fault> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.add_filter("tojson", to_json);
        environment.add_template_owned(NAME, source.replace("\r\n", "\n"))?;
        Ok(Self(environment))
    }

    /// Renders it with the variables in a JSON object.
    pub(crate) fn render(&self, variables: &str) -> Result<String, Fault> {
        let variables: serde_json::Value = serde_json::from_str(variables)?;
        Ok(self.0.get_template(NAME)?.render(Serde(&variables))?)
    }
}

/// JSON as the model saw it in training: a space after `,` and `:`, and no escapes for HTML.
fn to_json(value: Value) -> Result<String, Error> {
    let mut json = Vec::new();
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut json, Spaced))
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(String::from_utf8_lossy(&json).into_owned())
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: io::Write + ?Sized>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        if first { Ok(()) } else { writer.write_all(b", ") }
    }

    fn begin_object_key<W: io::Write + ?Sized>(&mut self, writer: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(writer, first)
    }

    fn begin_object_value<W: io::Write + ?Sized>(&mut self, writer: &mut W) -> io::Result<()> {
        writer.write_all(b": ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tojson_keeps_order_and_characters() {
        let template = Template::new("{{ x | tojson }}").unwrap();
        let json = template.render(r#"{"x":{"z":[1,2.5,null,{}],"a":"<b>&'é\n\",:"}}"#).unwrap();
        assert_eq!(json, r#"{"z": [1, 2.5, null, {}], "a": "<b>&'é\n\",:"}"#);
    }

    #[test]
    fn block_lines_and_carriage_returns_leave_no_trace() {
        let template = Template::new("  {% if x %}\r\na\r\nb{% endif %}\r\n").unwrap();
        assert_eq!(template.render(r#"{"x": true}"#).unwrap(), "a\nb");
    }
}
