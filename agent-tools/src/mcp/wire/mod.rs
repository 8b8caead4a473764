//! What is done with a peer's bytes before the SDK parses them, on either side.

pub(super) mod lines;
pub(super) mod outline;
pub(super) mod sealing;
