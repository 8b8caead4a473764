//! What each maker's models take inside a result, and beside one in the same turn.

use std::borrow::Cow;

use crate::message::Media;
use crate::provider::wire::{NOTED, Piece, attachment_heading};

#[derive(Clone, Copy)]
pub(super) struct Layout {
    inside: fn(&Media) -> bool,
    beside: fn(&Piece<'_>) -> bool,
}

impl Layout {
    pub(super) fn of(model: &str, is_claude: bool) -> Self {
        let is_by = |makers: &[&str]| makers.iter().any(|maker| model.contains(maker));
        let inside: fn(&Media) -> bool = if is_claude || is_by(&["meta."]) {
            |_| true
        } else if is_by(&["mistral."]) {
            |media| !media.is_image()
        } else if is_by(&["qwen.", "moonshot", "openai."]) {
            |_| false
        } else {
            Media::is_image
        };
        let beside: fn(&Piece<'_>) -> bool = if is_by(&["meta.", "mistral.", "writer."]) {
            |_| false
        } else if is_by(&["amazon."]) {
            |_| true
        } else {
            |piece| !matches!(piece, Piece::Media(media) if !media.is_image())
        };
        Self { inside, beside }
    }

    /// One turn as it is, or as three: its results, a word from the model, and all that they cannot be sent with.
    /// Without tools, results are told as text, and anything can go with that.
    pub(super) fn arrange<'p, 'a>(
        self,
        is_model: bool,
        pieces: &'p [Piece<'a>],
        has_tools: bool,
    ) -> Vec<(bool, Cow<'p, [Piece<'a>]>)> {
        let fits = |piece: &Piece<'_>| match piece {
            Piece::Result(_, _, media) => media.iter().all(|media| (self.inside)(media)),
            other => (self.beside)(other),
        };
        if !has_tools || !pieces.iter().any(Piece::is_result) || pieces.iter().all(fits) {
            return vec![(is_model, pieces.into())];
        }
        let mut results = Vec::new();
        let mut later = Vec::new();
        for piece in pieces {
            let Piece::Result(result, text, media) = piece else {
                later.push(piece.clone());
                continue;
            };
            let (kept, moved): (Vec<_>, Vec<_>) = media.iter().partition(|media| (self.inside)(media));
            results.push(Piece::Result(result, text.clone(), kept));
            later.extend((!moved.is_empty()).then(|| Piece::Text(attachment_heading(result).into(), None)));
            later.extend(moved.into_iter().map(Piece::Media));
        }
        vec![
            (false, results.into()),
            (true, vec![Piece::Text(NOTED.into(), None)].into()),
            (false, later.into()),
        ]
    }
}
