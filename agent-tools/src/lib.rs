//! What is built on the tool contract of `agent-core`.
