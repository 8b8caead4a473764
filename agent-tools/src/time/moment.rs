//! What `current_time` answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A moment in one zone.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Moment {
    /// RFC 3339, with the zone's offset.
    pub time: String,
    /// The zone's IANA name.
    pub timezone: String,
    /// In English.
    pub weekday: String,
}
