//! What the model wrote.

/// One whole turn of the model.
#[derive(Debug, Default)]
pub struct Reply {
    /// The text and the calls, in order.
    pub parts: Vec<Part>,
    /// Whether the limit on output tokens ended it.
    pub is_cut_off: bool,
    /// All tokens of the prompt.
    pub input_tokens: u64,
    /// The tokens of the prompt that an earlier request had read.
    pub cached_tokens: u64,
    /// The tokens that were generated.
    pub output_tokens: u64,
}

/// A piece of a [`Reply`].
#[derive(Debug, PartialEq, Eq)]
pub enum Part {
    /// Text meant for the user.
    Text(String),
    /// A call of a tool.
    Call(Call),
}

/// A call as the model wrote it.
#[derive(Debug, PartialEq, Eq)]
pub struct Call {
    /// The tool's name, or nothing if none could be found.
    pub name: String,
    /// The arguments, which need not be valid JSON.
    pub arguments: String,
}

impl Call {
    pub(crate) fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { name: name.into(), arguments: arguments.into() }
    }
}
