//! A llama.cpp server that is fit to compare with.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// A running server, which ends when this is dropped.
pub struct Baseline {
    /// The name of the program's folder.
    pub name: String,
    pub url: String,
    process: Child,
}

impl Baseline {
    /// Starts `program` on every core, and refuses it if it lacks the vector instructions that we use.
    pub fn start(program: &Path, weights: &Path) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let threads = std::thread::available_parallelism()?;
        let mut command = Command::new(program);
        command.arg("--model").arg(weights);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--threads", &threads.to_string()]);
        command.args(["--jinja", "--ctx-size", "8192", "--parallel", "1", "--temp", "0", "--offline"]);
        // Or it would remember whole prompts from one round to the next.
        command.args(["--cache-ram", "0"]);
        // It names its instructions only at this level.
        command.args(["--log-verbosity", "4"]);
        // These would hold OpenBLAS to an older processor's code.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        // The OpenMP that llama.cpp has. With a second one in the process, MKL computes nonsense.
        command.env("MKL_THREADING_LAYER", "GNU");
        let process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let mut baseline = Self {
            name: program.parent().and_then(Path::file_name).unwrap_or_default().display().to_string(),
            url: format!("http://127.0.0.1:{port}/v1"),
            process: process.with_context(|| format!("cannot start {}", program.display()))?,
        };
        baseline.check_log().with_context(|| format!("{} is no baseline", program.display()))?;
        Ok(baseline)
    }

    /// Reads the log until the server is ready.
    fn check_log(&mut self) -> Result<()> {
        let mut lines = BufReader::new(self.process.stderr.take().context("it has no log")?).lines();
        let mut log = String::new();
        while !log.contains("listening on") {
            let Some(line) = lines.next() else { bail!("it ended after this:\n{log}") };
            log += &(line? + "\n");
        }
        // A log that nobody reads would fill its pipe, and stop the server.
        std::thread::spawn(move || lines.count());
        check_instructions(&log, our_instructions())
    }
}

impl Drop for Baseline {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// What `agent-granite`'s kernel picks on this processor, by llama.cpp's names.
fn our_instructions() -> &'static [&'static str] {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512f") {
        return &["AVX512"];
    } else if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        return &["AVX2", "FMA"];
    }
    // The compiler turns the portable kernel into these.
    if cfg!(target_arch = "aarch64") { &["NEON"] } else { &[] }
}

fn check_instructions(log: &str, needed: &[&str]) -> Result<()> {
    let line = log.lines().find(|line| line.contains("system_info"));
    let line = line.context("its log does not say which instructions it was built with")?;
    for name in needed {
        ensure!(line.contains(&format!(" {name} = 1 ")), "it was built without {name}, which we use: {line}");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_without_our_instructions_is_refused() {
        let log = |features| {
            format!("loading\nsystem_info: n_threads = 2 / 2 | CPU : {features} | REPACK = 1 | \n")
        };
        let check =
            |features, needed| check_instructions(&log(features), needed).map_err(|it| it.to_string());
        assert_eq!(check("SSE3 = 1 | AVX2 = 1 | FMA = 1", &["AVX2", "FMA"]), Ok(()));
        assert!(check("SSE3 = 1", &["AVX2", "FMA"]).unwrap_err().contains("without AVX2"));
        assert!(check("AVX2 = 1 | FMA = 0", &["AVX2", "FMA"]).unwrap_err().contains("without FMA"));
        assert!(check("AVX2 = 1 | AVX512_VNNI = 1", &["AVX512"]).is_err());
        assert!(check_instructions("listening on\n", &[]).is_err());
    }
}
