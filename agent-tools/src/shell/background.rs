//! The commands that go on after their call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agent_core::ToolError;
use agent_core::tool::Cancel;

use crate::support::process::Running;
use crate::support::process::history::{History, Record, Whose};
use crate::support::process::home::home;

/// So many times what one owner may have.
const OWNERS_AT_THEIR_LIMIT: usize = 8;

/// Stops its commands when it is dropped.
#[derive(Default)]
pub(super) struct Background {
    pub(super) history: History,
    places: Mutex<HashMap<u64, Job>>,
}

struct Job {
    whose: Whose,
    stop: Cancel,
    /// `None` while it is being started.
    record: Option<Arc<Record>>,
    #[cfg(unix)]
    family: std::sync::Weak<crate::support::process::family::Family>,
}

/// Room for one command, which is given back if that is never started.
pub(super) struct Place<'a> {
    of: &'a Background,
    key: u64,
}

impl Background {
    pub(super) fn reserve(&self, whose: Whose, most: usize) -> Result<Place<'_>, ToolError> {
        let mut places = self.places();
        places.retain(|_, job| job.record.as_ref().is_none_or(|record| !record.ended.is_cancelled()));
        let own: Vec<&Job> = places.values().filter(|job| job.whose == whose).collect();
        if most == 0 {
            return Err(ToolError::forbidden("No command may run in the background here."));
        }
        if own.len() >= most {
            let ids: Vec<&str> =
                own.iter().filter_map(|job| Some(job.record.as_ref()?.id.as_str())).collect();
            let ids = ids.join(", ");
            return Err(ToolError::conflict(format!(
                "{most} commands are running already. Stop one of: {ids}."
            )));
        }
        if places.len() >= most.saturating_mul(OWNERS_AT_THEIR_LIMIT) {
            return Err(ToolError::not_available("Too many commands are running in the background."));
        }
        let key = fastrand::u64(..);
        let job = Job {
            whose,
            stop: Cancel::new(),
            record: None,
            #[cfg(unix)]
            family: std::sync::Weak::new(),
        };
        places.insert(key, job);
        Ok(Place { of: self, key })
    }

    pub(super) fn stop(&self, record: &Arc<Record>) {
        let is_it = |job: &&Job| job.record.as_ref().is_some_and(|own| Arc::ptr_eq(own, record));
        self.places().values().filter(is_it).for_each(|job| job.stop.cancel());
    }

    fn places(&self) -> MutexGuard<'_, HashMap<u64, Job>> {
        self.places.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Place<'_> {
    /// Lets the command go on for `time`, and gives its id.
    pub(super) fn fill(self, running: Running, time: Duration) -> Result<String, ToolError> {
        let home = home().map_err(ToolError::internal)?;
        let mut places = self.of.places();
        let job =
            places.get_mut(&self.key).ok_or_else(|| ToolError::internal("a command's place is gone"))?;
        let record = self.of.history.add(job.whose.clone(), running.printed.clone());
        let id = record.id.clone();
        let stop = job.stop.clone();
        job.record = Some(record.clone());
        #[cfg(unix)]
        {
            job.family = Arc::downgrade(&running.family);
        }
        home.spawn(async move {
            let stopped = async {
                stop.cancelled().await;
                "It was asked to stop.".to_owned()
            };
            record.end(&running.finish(time, stopped).await);
        });
        Ok(id)
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.of.places().retain(|&key, job| key != self.key || job.record.is_some());
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        for job in self.places().values() {
            // Here and now, since the host may be about to exit.
            #[cfg(unix)]
            job.family.upgrade().inspect(|family| family.kill());
            job.stop.cancel();
        }
    }
}
