// Starts broadcast.py.

import { spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";

const PYTHON = process.env.PYTHON ?? join(import.meta.dirname, ".venv", "bin", "python");

export function startBroadcast(...args) {
  const script = join(import.meta.dirname, "broadcast.py");
  const child = spawn(PYTHON, [script, ...args], { stdio: ["ignore", "pipe", "inherit"] });
  process.once("exit", () => child.kill());
  return child;
}

/** Resolves once the relay listens. `role` is "serve" to have a publisher too, or "relay". */
export function startRelay(role = "serve") {
  const child = startBroadcast(role);
  const exited = new Promise((resolve) => child.once("exit", resolve));
  const close = async () => {
    child.kill();
    await exited;
  };
  return new Promise((resolve, reject) => {
    child.once("error", (error) => reject(new Error(`Cannot start the relay. See README.md. ${error.message}`)));
    child.once("exit", (code) => reject(new Error(`The relay exited with ${code}`)));
    createInterface(child.stdout).once("line", (line) => {
      const [url, hash] = line.split(" ");
      resolve({ url, hash, close });
    });
  });
}
