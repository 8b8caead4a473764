//! Adds up the memory of a process and its descendants. The kernel's own limit is for one process,
//! and leaves out shared mappings.

use std::time::Duration;
use std::{fs, io};

const INTERVAL: Duration = Duration::from_millis(50);

pub(super) fn check_support() -> io::Result<()> {
    let listed = fs::metadata("/proc/thread-self/children");
    listed.map(drop).map_err(|_| io::Error::other("the kernel lacks CONFIG_PROC_CHILDREN"))
}

/// Waits until they use more than `limit` bytes, and says so.
pub(super) async fn exceeded(process: u32, limit: u64) -> String {
    loop {
        tokio::time::sleep(INTERVAL).await;
        if tokio::task::spawn_blocking(move || used(process)).await.is_ok_and(|used| used > limit) {
            return format!("It used more than {} MiB of memory.", limit >> 20);
        }
    }
}

fn used(process: u32) -> u64 {
    let mut ahead = vec![process.to_string()];
    let mut total = 0;
    while let Some(process) = ahead.pop() {
        let mut resident = 0;
        for thread in fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten() {
            // A process can give itself a name that is not UTF-8.
            let read = |name| {
                String::from_utf8_lossy(&fs::read(thread.path().join(name)).unwrap_or_default()).into_owned()
            };
            ahead.extend(read("children").split_whitespace().map(str::to_owned));
            // Every thread reports the whole process, but for a main thread that has ended.
            if resident == 0 {
                resident = read("status").lines().filter_map(resident_bytes).sum();
            }
        }
        total += resident;
    }
    total
}

fn resident_bytes(line: &str) -> Option<u64> {
    let amount = ["RssAnon:", "RssShmem:", "VmSwap:"].iter().find_map(|field| line.strip_prefix(field))?;
    amount.trim_end_matches("kB").trim().parse::<u64>().ok().map(|kib| kib << 10)
}
