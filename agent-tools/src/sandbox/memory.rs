//! Adds up the memory of a process and its descendants. The kernel's own limit is for one process,
//! and leaves out shared mappings, and files that are open and have no name.

use std::collections::HashMap;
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
    let mut nameless = HashMap::new();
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
        nameless.extend(nameless_files(&process));
    }
    total + nameless.values().sum::<u64>()
}

/// The sizes of a process's `memfd` files, and of those that it has deleted, which no other limit sees.
#[cfg(unix)]
fn nameless_files(process: &str) -> impl Iterator<Item = ((u64, u64), u64)> + use<> {
    use std::os::unix::fs::MetadataExt;
    let open = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
    let files = open.filter_map(|descriptor| fs::metadata(descriptor.path()).ok());
    files
        .filter(|file| file.is_file() && file.nlink() == 0)
        .map(|file| ((file.dev(), file.ino()), file.blocks() * 512))
}

#[cfg(not(unix))]
fn nameless_files(_: &str) -> Option<((u64, u64), u64)> {
    None
}

fn resident_bytes(line: &str) -> Option<u64> {
    let amount = ["RssAnon:", "RssShmem:", "VmSwap:"].iter().find_map(|field| line.strip_prefix(field))?;
    amount.trim_end_matches("kB").trim().parse::<u64>().ok().map(|kib| kib << 10)
}
