//! Copies a body to the disk, and shows how far it is.

use std::io::{self, Read, Write};

use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};

use super::failure::Failure;

const TEMPLATE: &str = "Downloading {msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}";

/// Fails unless `body` has exactly `size` bytes. One without a length ends with its connection.
pub(super) fn copy(label: String, body: impl Read, size: u64, file: &mut impl Write) -> Result<(), Failure> {
    let bar = show(label, size);
    let mut body = body.take(size.saturating_add(1));
    let mut buffer = vec![0; 1 << 16];
    // Not `io::copy`, whose error does not say whether the network or the disk failed.
    while let length @ 1.. = body.read(&mut buffer).map_err(|error| Failure::network(&error))? {
        file.write_all(&buffer[..length])?;
        bar.inc(length as u64);
    }
    match bar.position() {
        received if received < size => {
            Err(Failure::Network(format!("only {received} of {size} bytes arrived")))
        }
        received if received > size => Err(Failure::not_a_hub("the file is larger than announced")),
        _ => Ok(()),
    }
}

fn show(label: String, size: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
    let bar = ProgressBar::new(size).with_style(style).with_finish(ProgressFinish::AndClear);
    if bar.is_hidden() {
        // No bar is drawn into a log, which should still explain the wait.
        let _ = writeln!(io::stderr(), "Downloading {label} ({})", DecimalBytes(size));
    }
    bar.with_message(label)
}
