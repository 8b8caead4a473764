//! Keeps the media in a tool's result out of its JSON, where a model would get base64 to read.
//!
//! serde gives a value no way to reach whoever serialises it, and a wrapper around the serialiser
//! would slow down every result. So the list is the thread's, for the length of one closure.

use std::cell::RefCell;

use super::Media;

thread_local! {
    static ATTACHED: RefCell<Option<Vec<Media>>> = const { RefCell::new(None) };
}

/// Puts the outer list back after a panic.
struct Restore(Option<Vec<Media>>);

impl Drop for Restore {
    fn drop(&mut self) {
        swap(self.0.take());
    }
}

#[inline]
fn swap(list: Option<Vec<Media>>) -> Option<Vec<Media>> {
    ATTACHED.try_with(|attached| attached.replace(list)).ok().flatten()
}

/// Runs `work`, in which a `Media` is written as its place in `list` and read back from there.
#[inline]
pub(crate) fn with_list<T>(list: Vec<Media>, work: impl FnOnce() -> T) -> (T, Vec<Media>) {
    let mut outer = Restore(swap(Some(list)));
    let done = work();
    let list = swap(outer.0.take());
    std::mem::forget(outer);
    (done, list.unwrap_or_default())
}

/// Adds `media` to the list, if there is one, and gives its placeholder.
pub(super) fn attach(media: &Media) -> Option<String> {
    let add = |attached: &RefCell<Option<Vec<Media>>>| {
        let mut attached = attached.borrow_mut();
        let list = attached.as_mut()?;
        list.push(media.clone());
        Some(format!("[attachment {}]", list.len()))
    };
    ATTACHED.try_with(add).ok()?
}

/// The media that `placeholder` stands for, if it is one.
pub(super) fn find(placeholder: &str) -> Option<Media> {
    let number: usize = placeholder.strip_prefix("[attachment ")?.strip_suffix(']')?.parse().ok()?;
    let index = number.checked_sub(1)?;
    ATTACHED.try_with(|attached| attached.borrow().as_ref()?.get(index).cloned()).ok()?
}
