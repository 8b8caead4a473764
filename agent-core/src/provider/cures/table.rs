//! What providers say when they refuse a request, and the change that each wording asks for.

use crate::model::ModelErrorKind;
use crate::provider::wire::Failure;

/// A change to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cure {
    NoOldReasoning,
    NoOldNatives,
    NoNewMedia,
    NoOldMedia,
    NoStrictMode,
    NoForcedCall,
    NoTopP,
    NoTemperature,
    NoCaching,
    ShortCaching,
    ReasoningOff,
    MinimalReasoning,
    SmallestBudget,
    LowReasoning,
    MediumReasoning,
    HighReasoning,
    NoReasoningSetting,
    ReasoningInEveryTurn,
    NoStreamOptions,
    NoStoreField,
    NewTokenLimit,
}

/// Each wording is phrases that must all be in the refusal, in lower case and without quotes.
type Wordings = &'static [&'static [&'static str]];

const BAD_MEDIA: Wordings = &[
    &["image exceeds"],
    &["image dimensions exceed"],
    &["could not process image"],
    &["image does not match the provided media type"],
    &["image_parse_error"],
    &["invalid_image"],
    &["does not represent a valid image"],
    &["unable to process input image"],
    &["provided image is not valid"],
    &["support the image"],
    &["not support image"],
    &["image_url is only supported by certain models"],
    &["too many images"],
    &["pdf specified was not valid"],
    &["pdf specified is password protected"],
    &["maximum of", "pdf pages"],
    &["document has no pages"],
];

/// Each cure, what it does and what calls for it. They are tried, and applied, in this order.
pub(super) const TABLE: [(Cure, &str, Wordings); 21] = [
    (
        Cure::NoOldReasoning,
        "leaving out the signed reasoning of earlier turns",
        &[&["bound to a different conversation"], &["invalid signature in thinking block"]],
    ),
    (
        Cure::NoOldNatives,
        "leaving out the reasoning, hosted calls and item ids of earlier turns",
        &[
            &["invalid_encrypted_content"],
            &["encrypted content", "could not be verified"],
            &["container is expired"],
            &["expected container_id"],
            &["items are not persisted"],
            &["thought signature is not valid"],
            &["corrupted thought signature"],
        ],
    ),
    (Cure::NoNewMedia, "putting a note in place of the latest attachments", BAD_MEDIA),
    (Cure::NoOldMedia, "putting a note in place of all earlier attachments", BAD_MEDIA),
    (
        Cure::NoStrictMode,
        "sending tools without strict mode",
        &[
            &["grammar is too large"],
            &["too complex for compilation"],
            &["grammar compilation timed out"],
            &["not support strict"],
            &["strict: extra inputs"],
        ],
    ),
    (
        Cure::NoForcedCall,
        "leaving it to the model whether to call a tool",
        &[
            &["toolconfig.toolchoice", "support"],
            &["tool_choice", "support"],
            &["tool_choice forces tool use"],
        ],
    ),
    (
        Cure::NoTopP,
        "leaving out top_p",
        &[
            &["top_p is deprecated"],
            &["top_p cannot both be specified"],
            &["top_p must be", "when thinking is enabled"],
            &["unsupported parameter: top_p"],
            &["support the topp field"],
        ],
    ),
    (
        Cure::NoTemperature,
        "leaving out temperature",
        &[
            &["temperature is deprecated"],
            &["temperature may only be set to 1"],
            &["unsupported parameter: temperature"],
            &["unsupported value: temperature"],
            &["support the temperature field"],
        ],
    ),
    (Cure::NoCaching, "leaving out the cache points", &[&["did not allow prompt caching"]]),
    (Cure::ShortCaching, "caching for five minutes and not an hour", &[&["ttl: extra inputs"]]),
    (
        Cure::ReasoningOff,
        "turning reasoning off, so that tools can be sent",
        &[&["function tools with reasoning_effort"]],
    ),
    (Cure::MinimalReasoning, "asking for minimal reasoning", &[&["none", "supported values are: minimal"]]),
    (
        Cure::SmallestBudget,
        "asking for the smallest budget for reasoning",
        &[&["only works in thinking mode"], &["not support setting thinking_budget to 0"]],
    ),
    (
        Cure::LowReasoning,
        "asking for low reasoning",
        &[&["none", "supported values are: low"], &["cannot be used with reasoning.effort minimal"]],
    ),
    (Cure::MediumReasoning, "asking for medium reasoning", &[&["none", "supported values are: medium"]]),
    (Cure::HighReasoning, "asking for high reasoning", &[&["none", "supported values are: high"]]),
    (
        Cure::NoReasoningSetting,
        "leaving out the level of reasoning",
        &[
            &["unsupported parameter: reasoning"],
            &["unrecognized request argument supplied: reasoning_effort"],
        ],
    ),
    (
        Cure::ReasoningInEveryTurn,
        "giving every turn of the model a reasoning_content",
        &[&["reasoning_content", "must be passed back"], &["reasoning_content", "missing"]],
    ),
    (
        Cure::NoStreamOptions,
        "not asking for the token counts of a stream",
        &[
            &["stream_options", "extra_forbidden"],
            &["unrecognized request argument supplied: stream_options"],
        ],
    ),
    (
        Cure::NoStoreField,
        "leaving out `store`, which this server does not have",
        &[&["unrecognized request argument supplied: store"], &["unknown parameter: store"]],
    ),
    (
        Cure::NewTokenLimit,
        "sending max_tokens as max_completion_tokens",
        &[&["use max_completion_tokens instead"]],
    ),
];

/// The cures that a refusal asks for, in the order in which to try them.
pub(super) fn asked_for(failure: &Failure) -> impl Iterator<Item = Cure> + use<> {
    let mut said = format!("{} {}", failure.codes, failure.message).to_lowercase();
    said.retain(|letter| !matches!(letter, '`' | '\'' | '"' | '\\'));
    let is_refusal = failure.kind == ModelErrorKind::BadRequest;
    let fits = move |wording: &&[&str]| is_refusal && wording.iter().all(|phrase| said.contains(phrase));
    TABLE.into_iter().filter(move |(.., wordings)| wordings.iter().any(&fits)).map(|(cure, ..)| cure)
}
