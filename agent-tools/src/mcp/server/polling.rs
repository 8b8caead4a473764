//! Asks whether a stream would block.
//!
//! Standard streams are left in blocking mode, which they may share with a terminal or a parent.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::time::Duration;

use filedescriptor::{poll, pollfd};

/// Those of `wanted` that hold now, with any hang-up or error of the stream.
pub(super) fn events(stream: &File, wanted: i16) -> i16 {
    let mut asked = [pollfd { fd: stream.as_raw_fd(), events: wanted, revents: 0 }];
    // A signal interrupts it only when nothing is ready.
    poll(&mut asked, Some(Duration::ZERO)).map_or(0, |_| asked[0].revents)
}
