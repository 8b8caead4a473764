//! Where Gemini and Claude are on Google's Vertex AI.

use super::wire::path_segment;
use crate::model::ModelError;

#[derive(Clone, Debug)]
pub(super) struct Vertex {
    pub(super) project: String,
    pub(super) location: String,
}

impl Vertex {
    /// Both become part of a URL, and the location part of its host.
    pub(super) fn check(&self) -> Result<(), ModelError> {
        let is_name = |text: &str, punctuation: &[u8]| {
            text.starts_with(|first: char| first.is_ascii_alphanumeric())
                && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || punctuation.contains(&byte))
        };
        if is_name(&self.project, b"-.:") && is_name(&self.location, b"-") {
            return Ok(());
        }
        Err(ModelError::configuration(format!(
            "{:?} and {:?} are not a project and a location of Vertex AI, such as \"harbour-7\" and \"global\"",
            self.project, self.location
        )))
    }

    pub(super) fn base_url(&self) -> String {
        match self.location.as_str() {
            "global" => "https://aiplatform.googleapis.com".into(),
            several @ ("us" | "eu") => format!("https://aiplatform.{several}.rep.googleapis.com"),
            region => format!("https://{region}-aiplatform.googleapis.com"),
        }
    }

    /// A model's path, after the version of the API.
    pub(super) fn resource(&self, publisher: &str, model: &str) -> String {
        let Self { project, location } = self;
        // A version follows an `@`, which Google's own clients leave as it is.
        let model = path_segment(model).replace("%40", "@");
        format!("projects/{project}/locations/{location}/publishers/{publisher}/models/{model}")
    }
}

// No loopback server can have these hosts.
#[cfg(test)]
mod tests {
    #[test]
    fn each_kind_of_location_has_its_own_host() {
        for (location, host) in [
            ("global", "https://aiplatform.googleapis.com"),
            ("eu", "https://aiplatform.eu.rep.googleapis.com"),
            ("europe-north1", "https://europe-north1-aiplatform.googleapis.com"),
        ] {
            assert_eq!(super::Vertex { project: "p".into(), location: location.into() }.base_url(), host);
        }
    }
}
