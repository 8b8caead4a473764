//! A stream that can be read again from any offset. A long one is on the disk, in a file with no name.

use std::io::{self, Read, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

/// So much is kept of a stream's start, and as much of its end.
pub(super) const KEPT: u64 = 8 << 20;
const IN_MEMORY: usize = 64 << 10;

pub(crate) struct Log {
    /// The start, and then the end as a ring.
    store: io::Result<SpooledTempFile>,
    pub(super) total: u64,
}

impl Log {
    pub(super) fn new() -> Self {
        Self { store: Ok(SpooledTempFile::new(IN_MEMORY)), total: 0 }
    }

    pub(super) fn add(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let (place, room) = place_of(self.total);
            let (now, later) = bytes.split_at(bytes.len().min(room));
            // A full disk costs the model this log, and does not stop the command.
            if let Ok(store) = &mut self.store
                && let Err(error) = store.seek(SeekFrom::Start(place)).and_then(|_| store.write_all(now))
            {
                self.store = Err(error);
            }
            self.total += now.len() as u64;
            bytes = later;
        }
    }

    /// Up to `most` bytes in a row, and their offset, which is past `offset` if that was not kept.
    pub(super) fn read(&mut self, offset: u64, most: usize) -> io::Result<(u64, Vec<u8>)> {
        let store = self.store.as_mut().map_err(|error| io::Error::from(error.kind()))?;
        let gap = KEPT..self.total.saturating_sub(KEPT);
        let start = if gap.contains(&offset) { gap.end } else { offset.min(self.total) };
        let end = if start < KEPT && !gap.is_empty() { KEPT } else { self.total };
        let mut bytes = vec![0; (end - start).min(most as u64) as usize];
        let mut filled = 0;
        while filled < bytes.len() {
            let (place, room) = place_of(start + filled as u64);
            let upto = bytes.len().min(filled + room);
            store.seek(SeekFrom::Start(place))?;
            store.read_exact(&mut bytes[filled..upto])?;
            filled = upto;
        }
        Ok((start, bytes))
    }
}

/// Where the byte at `offset` is stored, and how many follow it there without a jump.
fn place_of(offset: u64) -> (u64, usize) {
    let within = offset % KEPT;
    (if offset < KEPT { offset } else { KEPT + within }, (KEPT - within) as usize)
}
