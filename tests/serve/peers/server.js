// Starts the program that CHAT_FIXTURE names. What its model does is in tests/support/chat/agent.rs.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

export async function serve(test, env = {}) {
  const folder = mkdtempSync(join(tmpdir(), "chat-"));
  const ledger = join(folder, "ledger");
  appendFileSync(ledger, "");
  let child;
  const start = async (address) => {
    const flags = ["serve", "--addr", address, "--store", join(folder, "runs.db")];
    child = spawn(process.env.CHAT_FIXTURE, flags, { env: { LEDGER: ledger, ...env }, stdio: ["ignore", "ignore", "pipe"] });
    const [line] = await once(createInterface(child.stderr), "line");
    return line.split(" ").at(-1);
  };
  const kill = async () => {
    child.kill("SIGKILL");
    await once(child, "exit");
  };
  const url = await start("127.0.0.1:0");
  test.after(() => kill().then(() => rmSync(folder, { recursive: true })));
  return {
    url,
    note: (line) => appendFileSync(ledger, `${line}\n`),
    payments: () => readFileSync(ledger, "utf8").split("\n").filter((line) => line.startsWith("paid")),
    restart: () => kill().then(() => start(new URL(url).host)),
  };
}

export async function until(holds) {
  const deadline = Date.now() + 60_000;
  while (!(await holds())) {
    if (Date.now() > deadline) throw new Error(`it never came to hold: ${holds}`);
    await setTimeout(5);
  }
}
