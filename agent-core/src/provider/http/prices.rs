//! What a request costs by its provider's price list.

use genai_prices::{ErrorKind, PriceRequest, UsageKey, calculate};

use super::HttpModel;
use crate::model::{Caching, Cost, Settings, Usage};

impl HttpModel {
    /// Many providers speak OpenAI's API, so the address says whose prices hold. An address that the list
    /// lacks is taken for a gateway to the API's maker.
    pub(super) fn list_price(&self, usage: Usage, settings: &Settings) -> Option<Cost> {
        let counts = counts(usage, settings);
        let request = || PriceRequest::new(&self.id, &counts);
        let price = match calculate(&request().with_provider_api_url(self.urls[0].as_str())) {
            Err(error) if error.kind() == ErrorKind::ProviderNotFound => {
                calculate(&request().with_provider_id(self.service.provider))
            }
            by_address => by_address,
        };
        price.ok().map(|price| Cost::from_dollars(price.total_price))
    }
}

fn counts(usage: Usage, settings: &Settings) -> genai_prices::Usage {
    let written_for_an_hour =
        if settings.caching == Some(Caching::Long) { usage.cache_write_tokens } else { 0 };
    genai_prices::Usage::from([
        (UsageKey::INPUT_TOKENS, usage.input_tokens as f64),
        (UsageKey::OUTPUT_TOKENS, usage.output_tokens as f64),
        (UsageKey::CACHE_READ_TOKENS, usage.cached_tokens as f64),
        (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write_tokens as f64),
        (UsageKey::CACHE_WRITE_1H_TOKENS, written_for_an_hour as f64),
        (UsageKey::OUTPUT_REASONING_TOKENS, usage.reasoning_tokens as f64),
    ])
}
