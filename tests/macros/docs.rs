//! From doc comments to what a model reads.

use agent_core::{tool, tools};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::{description, schema};

#[test]
fn only_prose_reaches_the_model() {
    /// A place to moor.
    ///
    /// ```
    /// let berth = 1;
    /// ```
    ///
    /// # Panics
    ///
    /// Never.
    #[derive(Deserialize, JsonSchema)]
    struct Berth {
        /// Counted from the [`Berth`] at the mouth.
        ///
        /// # Examples
        ///
        /// Seven.
        number: u8,
    }

    /// Moors a ship.
    ///
    /// It takes a while.
    ///
    /// ```
    /// moor(berth);
    /// ```
    ///
    /// # Errors
    ///
    /// None.
    ///
    /// # Panics
    ///
    /// Never.
    ///
    /// # Safety
    ///
    /// Wear a vest.
    ///
    /// # Examples
    ///
    /// See above.
    #[tool]
    fn moor(berth: Berth) -> u8 {
        berth.number
    }

    let catalog = tools![moor];
    assert_eq!(description(&catalog), "Moors a ship.\n\nIt takes a while.");
    let berth = &schema(&catalog)["properties"]["berth"];
    assert_eq!(berth["description"], "A place to moor.");
    assert_eq!(berth["properties"]["number"]["description"], "Counted from the `Berth` at the mouth.");
}

#[test]
fn a_wrapped_line_invents_no_parameter() {
    /// Sounds the water.
    ///
    /// # Arguments
    ///
    /// * `depth` - How deep to look,
    ///   unit: metres below the keel
    /// * `port` - Where to look.
    #[tool]
    fn sound(depth: f64, port: &str) -> String {
        format!("{depth} {port}")
    }

    let catalog = tools![sound];
    let properties = schema(&catalog)["properties"].as_object().unwrap();
    assert_eq!(properties.len(), 2);
    assert_eq!(properties["depth"]["description"], "How deep to look, unit: metres below the keel");
    assert_eq!(properties["port"]["description"], "Where to look.");
}

#[test]
fn docs_can_come_from_macros() {
    #[doc = include_str!("tide.md")]
    #[tool]
    fn included(port: String) -> String {
        port
    }

    /// First.
    #[doc = concat!("Reads ", "tides.")]
    /// Last.
    #[tool]
    fn joined(#[doc = concat!("A ", "port.")] port: String) -> String {
        port
    }

    assert!(include_str!("tide.md").contains("\r\n"));
    assert_eq!(description(&tools![included]), "Reads the tide table.");
    assert_eq!(schema(&tools![included])["properties"]["port"]["description"], "Where to read it.");
    assert_eq!(description(&tools![joined]), "First.\nReads tides.\nLast.");
    assert_eq!(schema(&tools![joined])["properties"]["port"]["description"], "A port.");
}

#[test]
#[should_panic = "tool `included`: its docs describe `port`, which is not a parameter"]
fn included_docs_are_checked_when_the_catalog_is_built() {
    #[doc = include_str!("tide.md")]
    #[tool]
    fn included() {}

    let _ = tools![included];
}

#[test]
fn markdown_and_returns_are_kept_and_links_to_items_are_not() {
    /// Plans a route, unlike [`String`] or [the rest](crate::support).
    ///
    /// - by sea
    ///   - see [charts](https://example.com/charts)
    ///
    /// ```json
    /// {"legs": 2}
    /// ```
    ///
    /// # Returns
    ///
    /// The **legs**.
    #[tool]
    fn plan() {}

    let expected = "Plans a route, unlike `String` or the rest.\n\n- by sea\n  - see [charts](https://example.com/charts)\n\n\
                    ```json\n{\"legs\": 2}\n```\n\n# Returns\n\nThe **legs**.";
    assert_eq!(description(&tools![plan]), expected);
}

#[test]
fn a_block_comment_can_list_args() {
    /**
     * Tows a ship.
     *
     * Args:
     *     type: The kind of tug.
     *     to (str): Where it goes.
     *
     * Returns:
     *     The fee.
     */
    #[tool]
    fn tow(r#type: &str, #[arg(name = "to")] target: &str) -> usize {
        r#type.len() + target.len()
    }

    let catalog = tools![tow];
    assert_eq!(description(&catalog), "Tows a ship.\n\nReturns:\n    The fee.");
    assert_eq!(schema(&catalog)["properties"]["type"]["description"], "The kind of tug.");
    assert_eq!(schema(&catalog)["properties"]["to"]["description"], "Where it goes.");
}

#[test]
fn docs_may_stand_below_the_attribute_or_inside_the_body() {
    #[tool]
    /// Below.
    #[doc(alias = "under")]
    fn below() {}

    #[tool]
    fn inside() {
        //! Inside.
    }

    assert_eq!(description(&tools![below]), "Below.");
    assert_eq!(description(&tools![inside]), "Inside.");
}

#[test]
fn a_description_option_replaces_the_prose_alone() {
    const ABOUT: &str = "For the model.";

    /// For programmers.
    ///
    /// # Parameters
    ///
    /// - `a`: The first.
    #[tool(description = ABOUT)]
    fn add(a: u8, #[arg(description = "The second.")] b: u8) -> u8 {
        a + b
    }

    let catalog = tools![add];
    assert_eq!(description(&catalog), ABOUT);
    assert_eq!(schema(&catalog)["properties"]["a"]["description"], "The first.");
    assert_eq!(schema(&catalog)["properties"]["b"]["description"], "The second.");
}

#[test]
fn a_description_option_is_sent_exactly_as_written() {
    const TEXT: &str = "  Write [`Port`] or [text](url).\n\n\n# Examples\n\n```\nx\n```\n";

    #[tool(description = TEXT)]
    fn post(
        #[arg(description = TEXT)] body: &str,
        #[arg(description = " As [it](a::b).")] title: &str,
    ) -> usize {
        body.len() + title.len()
    }

    let catalog = tools![post];
    assert_eq!(description(&catalog), TEXT);
    assert_eq!(schema(&catalog)["properties"]["body"]["description"], TEXT);
    assert_eq!(schema(&catalog)["properties"]["title"]["description"], " As [it](a::b).");
}

#[test]
fn the_docs_of_a_type_keep_their_brackets_and_lose_only_the_stars_of_a_block() {
    #[derive(Deserialize, JsonSchema)]
    struct Signal {
        /// In [Hz], as [text](url) says.
        pitch: u8,
        /**
         * How long,
         * in seconds.
         */
        length: u8,
    }

    /// Sounds the horn.
    #[tool]
    fn hoot(signal: Signal) -> u8 {
        signal.pitch + signal.length
    }

    let catalog = tools![hoot];
    let fields = &schema(&catalog)["properties"]["signal"]["properties"];
    assert_eq!(fields["pitch"]["description"], "In [Hz], as [text](url) says.");
    assert_eq!(fields["length"]["description"], "How long,\nin seconds.");
}

#[test]
fn docs_under_cfg_attr_are_read_when_their_condition_holds() {
    struct Quay;

    #[tool]
    impl Quay {
        #[cfg_attr(test, doc = "Moors a ship.", inline)]
        #[cfg_attr(not(test), doc = include_str!("no such file"))]
        #[cfg_attr(test, cfg_attr(true, doc = concat!("It is ", "slow.")), cfg_attr(false, doc = "Never."))]
        ///
        /// # Arguments
        ///
        /// * `days` - How long.
        #[cfg_attr(test, doc = "* `tugs` - How many.")]
        #[tool]
        fn moor(
            &self,
            #[cfg_attr(test, doc = "Which ship.")]
            #[cfg_attr(false, doc = "Never.")]
            ship: u8,
            #[cfg_attr(false, doc = "Never.")] days: u8,
            tugs: u8,
        ) -> u8 {
            ship + days + tugs
        }
    }

    #[tool]
    #[cfg_attr(test, doc = "Sails.")]
    #[cfg_attr(false, doc = "Never.")]
    #[allow(clippy::mixed_attributes_style, reason = "both styles are under test")]
    fn sail(#[cfg_attr(test, doc = "Where to.")] port: String) -> String {
        #![cfg_attr(test, doc = "At once.")]
        port
    }

    let catalog = tools![Quay = Quay];
    assert_eq!(description(&catalog), "Moors a ship.\nIt is slow.");
    for (name, text) in [("ship", "Which ship."), ("days", "How long."), ("tugs", "How many.")] {
        assert_eq!(schema(&catalog)["properties"][name]["description"], text);
    }
    assert_eq!(description(&tools![sail]), "Sails.\nAt once.");
    assert_eq!(schema(&tools![sail])["properties"]["port"]["description"], "Where to.");
}
