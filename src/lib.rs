//! Holds the examples and the integration tests.
