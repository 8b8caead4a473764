#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    agent_text::doc::of_tool(text);
    agent_text::doc::of_value(text);
});
