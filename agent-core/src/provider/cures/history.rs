//! Keeps one part of a history from getting every later request refused. The history itself is never changed.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasher, Hash};

use super::Cure;
use super::media::{MediaLimits, Verdict};
use crate::message::{Content, Media, Message, Part};
use crate::model::Request;
use crate::provider::wire::{is_reasoning, unshown};

pub(super) const CURES: [Cure; 4] =
    [Cure::NoOldReasoning, Cure::NoOldNatives, Cure::NoNewMedia, Cure::NoOldMedia];

fn digest(part: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(part)
}

fn media_in(message: &Message) -> impl Iterator<Item = &Media> {
    let contents = if let Message::User(contents) = message { contents.as_slice() } else { &[] };
    let attached = contents.iter().filter_map(|content| match content {
        Content::Media(media) => Some(media),
        Content::Text(_) => None,
    });
    attached.chain(message.results().iter().flat_map(|result| &result.media))
}

/// How many messages come before a prompt that is still to be answered. What that prompt has
/// attached is what the host asks about, so a refusal of it is an error.
fn before_prompt(messages: &[Message]) -> usize {
    messages.len() - usize::from(matches!(messages.last(), Some(Message::User(_))))
}

/// Adds the parts that `cure` leaves out to `refused`.
pub(super) fn refuse(cure: Cure, messages: &[Message], refused: &mut HashSet<u64>) {
    if matches!(cure, Cure::NoNewMedia | Cure::NoOldMedia) {
        let earlier = &messages[..before_prompt(messages)];
        // What came before the model's last turn has been taken once.
        let is_answered =
            |message: &Message| cure == Cure::NoNewMedia && matches!(message, Message::Assistant(_));
        let suspects = earlier.iter().rev().take_while(|message| !is_answered(message));
        return refused.extend(suspects.flat_map(media_in).map(|media| digest(media.bytes())));
    }
    for message in messages {
        let Message::Assistant(parts) = message else { continue };
        for part in parts {
            let Part::Native(native) = part else { continue };
            let is_thought = is_reasoning(&native.data) || native.data.get("reasoning_details").is_some();
            refused.extend((is_thought || cure == Cure::NoOldNatives).then(|| digest(&native.data)));
        }
    }
}

/// The request's messages without what was `refused`, and with each attachment put right or replaced by a note.
pub(super) fn mend<'a>(
    request: &Request<'a>,
    limits: MediaLimits,
    refused: &HashSet<u64>,
) -> Cow<'a, [Message]> {
    let messages = request.messages;
    let mut mended = Cow::Borrowed(messages);
    if refused.is_empty() && !request.after_plain_messages().iter().any(Message::has_media) {
        return mended;
    }
    let limits =
        limits.for_images(messages.iter().flat_map(media_in).filter(|media| media.is_image()).count());
    let is_stale =
        |part: &Part| matches!(part, Part::Native(native) if refused.contains(&digest(&native.data)));
    let mut room = limits;
    for (at, message) in messages.iter().enumerate() {
        if let Message::Assistant(parts) = message {
            room = limits;
            if !refused.is_empty() && parts.iter().any(is_stale) {
                mended.to_mut()[at] =
                    Message::Assistant(parts.iter().filter(|part| !is_stale(part)).cloned().collect());
            }
            continue;
        }
        let is_prompt = at == before_prompt(messages);
        let judge = |media: &Media| match room.admit(media) {
            Verdict::Unfit(_) if is_prompt => Verdict::Fit,
            _ if !is_prompt && !refused.is_empty() && refused.contains(&digest(media.bytes())) => {
                Verdict::Unfit("the provider refused it")
            }
            verdict => verdict,
        };
        let verdicts: Vec<_> = media_in(message).map(judge).collect();
        if verdicts.iter().any(|verdict| *verdict != Verdict::Fit) {
            carry_out(&mut mended.to_mut()[at], verdicts);
        }
    }
    mended
}

fn carry_out(message: &mut Message, verdicts: Vec<Verdict>) {
    let mut verdicts = verdicts.into_iter();
    let mut note_for = |media: &mut Media| match verdicts.next()? {
        Verdict::Fit => None,
        Verdict::Mislabelled(media_type) => {
            media.relabel(media_type);
            None
        }
        Verdict::Unfit(reason) => {
            tracing::info!(
                media_type = media.media_type(),
                reason,
                "sending a note in place of an attachment"
            );
            Some(unshown(media, Some(reason)))
        }
    };
    match message {
        Message::User(contents) => {
            for content in contents {
                if let Content::Media(media) = content
                    && let Some(note) = note_for(media)
                {
                    *content = Content::Text(note);
                }
            }
        }
        Message::ToolResults(results) => {
            for result in results {
                result.media.retain_mut(|media| {
                    let Some(note) = note_for(media) else { return true };
                    result.text.extend(["\n\n", &note]);
                    result.is_json = false;
                    false
                });
            }
        }
        Message::Assistant(_) => {}
    }
}
