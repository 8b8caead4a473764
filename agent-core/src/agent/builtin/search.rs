//! Finds tools in a catalog that is too large to offer whole: `search_tools`.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};

use bm25::{Embedder, EmbedderBuilder, Scorer, Tokenizer};
use heck::ToSnakeCase;
use rust_stemmers::{Algorithm, Stemmer};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::arguments::shortened;
use crate::catalog::{Catalog, Effect};
use crate::hook::CallHooks;
use crate::tool::{DynamicTool, Role, ToolContext, ToolError, ToolOutput, ToolSpec};

pub(in crate::agent) const NAME: &str = "search_tools";
const MOST_FOUND: usize = 5;

#[derive(Deserialize)]
struct Search {
    query: String,
}

pub(in crate::agent) fn tool(catalog: &Catalog) -> DynamicTool {
    let description = format!(
        "Find tools for a task, among {} that are not listed here. The tools found can be called from your next turn on.",
        catalog.len()
    );
    let about = "What the tool should do, in a few words, or its name.";
    let query = json!({ "type": "string", "minLength": 1, "maxLength": 2000, "description": about });
    let schema = json!({ "properties": { "query": query }, "required": ["query"] });
    let spec = ToolSpec::new(NAME, description, schema).read_only();
    // Made at the first search, since a run that has tools of its own builds its agent anew.
    let searched = Arc::new((catalog.clone(), OnceLock::new()));
    let search = move |Search { query }, ctx: ToolContext| {
        let searched = searched.clone();
        async move {
            let (catalog, index) = &*searched;
            index.get_or_init(|| Index::new(catalog.clone())).load(&query, &ctx).await
        }
    };
    DynamicTool::new(spec, search).with_role(Role::BuiltIn)
}

struct Index {
    catalog: Catalog,
    embedder: Embedder<u32, Words>,
    scorer: Scorer<usize>,
}

impl Index {
    fn new(catalog: Catalog) -> Self {
        let texts: Vec<String> = catalog.specs().map(text_of).collect();
        let corpus: Vec<&str> = texts.iter().map(String::as_str).collect();
        let embedder =
            EmbedderBuilder::<u32, Words>::with_tokenizer_and_fit_to_corpus(Words, &corpus).build();
        let mut scorer = Scorer::new();
        for (position, text) in texts.iter().enumerate() {
            scorer.upsert(&position, embedder.embed(text));
        }
        Self { catalog, embedder, scorer }
    }

    async fn find(&self, query: &str, ctx: &ToolContext) -> Result<Vec<&ToolSpec>, ToolError> {
        let mut matches = self.scorer.matches(&self.embedder.embed(query));
        // The scorer leaves ties in the order of a hash set, and one query should always load the same tools.
        matches.sort_unstable_by(|a, b| b.score.total_cmp(&a.score).then(a.id.cmp(&b.id)));
        let named = self.catalog.entry(query.trim());
        let ranked = matches.iter().map(|found| &self.catalog.entries()[found.id]);
        let all: Vec<_> =
            named.into_iter().chain(ranked.filter(|entry| entry.spec.name != query.trim())).collect();
        let no_hooks = CallHooks::default();
        let viewer = ctx.viewer(&no_hooks);
        let mut found = Vec::new();
        for entry in all {
            if found.len() < MOST_FOUND && viewer.permission(entry).await?.is_some() {
                found.push(&entry.spec);
            }
        }
        Ok(found)
    }

    async fn load(&self, query: &str, ctx: &ToolContext) -> Result<ToolOutput, ToolError> {
        let found = self.find(query, ctx).await?;
        if found.is_empty() {
            return Ok(ToolOutput::text("No tool matches. Try other words."));
        }
        let mut text = "You can now call these tools:".to_owned();
        let mut loaded = Vec::new();
        for spec in found {
            let summary = spec.description().lines().next().unwrap_or_default();
            let _ = write!(text, "\n- {}: {}", spec.name(), shortened(summary, 160));
            // A tool is of no use without the ones that it comes after.
            for spec in std::iter::successors(Some(spec), |spec| self.catalog.get(spec.after()?)) {
                loaded.extend(Some(&spec.name).filter(|name| !loaded.contains(*name)).cloned());
            }
        }
        ctx.run()?.effect(Effect::Load(loaded));
        Ok(ToolOutput::text(text))
    }
}

/// The name stands twice, since it says most in fewest words.
fn text_of(spec: &ToolSpec) -> String {
    let mut text = format!("{0} {0} {1}", spec.name(), spec.description());
    for (name, schema) in spec.input_schema()["properties"].as_object().into_iter().flatten() {
        let choices = schema["enum"].as_array().into_iter().flatten();
        let words = std::iter::once(&schema["description"]).chain(choices).filter_map(Value::as_str);
        text.extend(std::iter::once(name.as_str()).chain(words).flat_map(|words| [" ", words]));
    }
    text
}

/// Splits `snake_case` and `camelCase` as well as prose.
struct Words;

impl Tokenizer for Words {
    fn tokenize(&self, text: &str) -> Vec<String> {
        let stemmer = Stemmer::create(Algorithm::English);
        let words = text.to_snake_case();
        words.split('_').filter(|word| !word.is_empty()).map(|word| stemmer.stem(word).into_owned()).collect()
    }
}
