//! What a program has printed so far.

use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio::io::{AsyncRead, AsyncReadExt};

use super::capture::Capture;
#[cfg(any(feature = "sandbox", feature = "shell"))]
use super::log::Log;

/// Standard output, and then standard error.
pub(crate) struct Printed(pub(super) [Stream; 2]);

pub(super) struct Stream(Mutex<Kept>);

pub(super) struct Kept {
    pub(super) ends: Capture,
    #[cfg(any(feature = "sandbox", feature = "shell"))]
    pub(super) log: Log,
}

impl Printed {
    pub(super) fn new(max_output: usize) -> Self {
        Self([(); 2].map(|()| {
            Stream(Mutex::new(Kept {
                ends: Capture::new(max_output),
                #[cfg(any(feature = "sandbox", feature = "shell"))]
                log: Log::new(),
            }))
        }))
    }
}

impl Stream {
    pub(super) fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[cfg_attr(not(any(feature = "sandbox", feature = "shell")), expect(unused_variables))]
    pub(super) async fn drain(&self, pipe: Option<impl AsyncRead + Unpin>, is_logged: bool) {
        let Some(mut pipe) = pipe else { return };
        let mut buffer = vec![0; 64 << 10];
        while let Ok(read @ 1..) = pipe.read(&mut buffer).await {
            {
                let mut kept = self.kept();
                kept.ends.add(&buffer[..read]);
                #[cfg(any(feature = "sandbox", feature = "shell"))]
                if is_logged {
                    kept.log.add(&buffer[..read]);
                }
            }
            // All programs share one thread, and one that floods it must not hold up the rest.
            tokio::task::yield_now().await;
        }
    }
}

impl fmt::Debug for Printed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Printed").finish_non_exhaustive()
    }
}
