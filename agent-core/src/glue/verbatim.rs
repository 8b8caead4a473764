//! A description that is no doc comment, and so is not cleaned like one.

use crate::schema::parameters::ParameterSpec;

impl ParameterSpec {
    pub fn with_description(mut self, text: &str) -> Self {
        text.clone_into(&mut self.description);
        self
    }
}
