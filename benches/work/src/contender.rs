//! One way of doing a piece of work.

use std::hint::black_box;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// The CPU time of some repetitions, and what the last one gave.
pub struct Lap {
    pub time: Duration,
    pub output: String,
}

type Repeat = dyn Fn(usize) -> Pin<Box<dyn Future<Output = Lap>>>;

pub struct Contender {
    pub name: &'static str,
    repeat: Box<Repeat>,
}

impl Contender {
    /// Times `work`, whose result is text already. `read` only takes the text out, to compare it.
    pub fn new<T: 'static>(
        name: &'static str,
        work: impl AsyncFn() -> T + 'static,
        read: fn(T) -> String,
    ) -> Self {
        Self::timing_itself(name, async move |times| {
            let began = cpu_time();
            for _ in 1..times {
                black_box(work().await);
            }
            let last = work().await;
            Lap { time: cpu_time() - began, output: read(last) }
        })
    }

    /// For work that is done in another process.
    pub fn timing_itself(name: &'static str, repeat: impl AsyncFn(usize) -> Lap + 'static) -> Self {
        let repeat = Rc::new(repeat);
        let repeat: Box<Repeat> = Box::new(move |times| {
            let repeat = repeat.clone();
            Box::pin(async move { repeat(times).await })
        });
        Self { name, repeat }
    }

    pub async fn repeat(&self, times: usize) -> Lap {
        (self.repeat)(times).await
    }
}

/// Of all this process's threads, in the kernel too.
pub fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().expect("CPU time is not negative")
}
