//! Which of a server's tools a configuration file lets through.

use wildmatch::WildMatch;

/// Names, in which `*` stands for any characters and `?` for one.
#[derive(Clone, Default)]
pub(super) struct Selection {
    /// A tool has to be in each of these lists.
    pub(super) included: Vec<Vec<String>>,
    pub(super) excluded: Vec<String>,
}

fn fits(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(name)
}

impl Selection {
    pub(super) fn offers(&self, name: &str) -> bool {
        let is_in = |list: &Vec<String>| list.iter().any(|pattern| fits(pattern, name));
        self.included.iter().all(is_in) && !is_in(&self.excluded)
    }

    /// What is wrong with the lists, for a server that has the tools `names`.
    pub(super) fn mistake(&self, names: &[&str]) -> Option<String> {
        let is_absent = |pattern: &&String| *pattern != "*" && !names.iter().any(|name| fits(pattern, name));
        let slip = |typed: &String, meant: &str| format!("{typed:?} (did you mean {meant:?}?)");
        let lacking = self.included.iter().flatten().filter(is_absent).map(|typed| {
            agent_text::nearest(typed, names.iter().copied())
                .map_or(format!("{typed:?}"), |it| slip(typed, it))
        });
        // A name that is near no tool that would be offered is only stale.
        let offered = || names.iter().copied().filter(|name| self.offers(name));
        let misspelt = self.excluded.iter().filter(is_absent);
        let misspelt = misspelt.filter_map(|typed| Some(slip(typed, agent_text::nearest(typed, offered())?)));
        let list = |all, next| format!("{all}, {next}");
        let lacking = lacking
            .reduce(list)
            .map(|tools| format!("the tools to include name what it does not have: {tools}"));
        lacking.or(misspelt
            .reduce(list)
            .map(|tools| format!("the tools to leave out name what it does not have: {tools}")))
    }
}
