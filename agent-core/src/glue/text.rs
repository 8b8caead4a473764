//! A string that can be built during compilation.

/// Keeps the first `N` bytes of what is pushed, and counts all of it.
#[derive(Clone, Copy)]
pub(super) struct Text<const N: usize> {
    bytes: [u8; N],
    kept: usize,
    pub(super) length: usize,
}

impl<const N: usize> Text<N> {
    pub(super) const EMPTY: Self = Self { bytes: [0; N], kept: 0, length: 0 };

    pub(super) const fn push(&mut self, text: &str) {
        self.length += text.len();
        if self.length <= N {
            self.bytes.split_at_mut(self.length).0.split_at_mut(self.kept).1.copy_from_slice(text.as_bytes());
            self.kept = self.length;
        }
    }

    pub(super) const fn as_bytes(&self) -> &[u8] {
        self.bytes.split_at(self.kept).0
    }

    pub(super) const fn as_str(&self) -> &str {
        match str::from_utf8(self.as_bytes()) {
            Ok(text) => text,
            Err(_) => panic!("only whole strings are kept"),
        }
    }
}

pub(super) const fn shared_start(a: &[u8], b: &[u8]) -> usize {
    let mut at = 0;
    while at < a.len() && at < b.len() && a[at] == b[at] {
        at += 1;
    }
    at
}

pub(super) const fn equal(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && shared_start(a, b) == a.len()
}

/// FNV-1a. A slice pattern costs the compiler's interpreter less than an index does.
pub(super) const fn hash(mut bytes: &[u8]) -> usize {
    let mut hash: u32 = 0x811c_9dc5;
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193);
        bytes = rest;
    }
    hash as usize
}
