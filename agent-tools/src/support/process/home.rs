//! The thread that starts programs and reads their output.
//!
//! Linux tells bubblewrap that its parent has died when the *thread* that started it ends, as those of a
//! host's runtime can. And a command in the background has to outlast the runtime of the call that began it.

use std::future::pending;
use std::io;
use std::sync::{Mutex, PoisonError};

use tokio::runtime::{Builder, Handle};

static HOME: Mutex<Option<Handle>> = Mutex::new(None);

/// A runtime that lasts as long as the process.
pub(crate) fn home() -> io::Result<Handle> {
    let mut home = HOME.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(handle) = &*home {
        return Ok(handle.clone());
    }
    let (ready, started) = std::sync::mpsc::channel();
    std::thread::Builder::new().name("agent-processes".into()).spawn(move || {
        let runtime = Builder::new_current_thread().enable_all().build();
        match runtime {
            Ok(runtime) => {
                let _ = ready.send(Ok(runtime.handle().clone()));
                runtime.block_on(pending::<()>());
            }
            Err(error) => drop(ready.send(Err(error))),
        }
    })?;
    Ok(home.insert(started.recv().map_err(io::Error::other)??).clone())
}
