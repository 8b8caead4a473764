//! How a model is asked to generate.

/// Generation settings. One that is unset is left to the provider.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) temperature: Option<f64>,
    pub(crate) max_tokens: Option<u32>,
}

impl Settings {
    /// Settings that leave everything to the provider.
    pub fn new() -> Self {
        Self::default()
    }

    /// How random the output is. Zero always takes the likeliest token.
    #[must_use]
    pub fn temperature(mut self, temperature: f64) -> Self {
        self.temperature = Some(temperature);
        self
    }

    /// The most tokens that one reply may have.
    #[must_use]
    pub fn max_tokens(mut self, max_tokens: u32) -> Self {
        self.max_tokens = Some(max_tokens);
        self
    }
}
