// DBOS doing what tests/bench/durable.py times plugrun on. It prints milliseconds as JSON.
import { mkdirSync, rmSync } from "node:fs";
import { DBOS } from "@dbos-inc/dbos-sdk";

const [url, lifecycles, steps] = process.argv.slice(2);

const run = DBOS.registerWorkflow(
  async (kind, id) => {
    for (const plug of kind === "teardown" ? "cba" : "abc") {
      const act = kind === "teardown" ? rmSync : mkdirSync;
      await DBOS.runStep(async () => act(`root/${plug}/${id}`, { recursive: true }), {
        name: plug,
      });
    }
  },
  { name: "run" },
);

const count = DBOS.registerWorkflow(
  async () => {
    for (let n = 0; n < Number(steps); n++) await DBOS.runStep(async () => n, { name: `s${n}` });
  },
  { name: "count" },
);

async function live() {
  for (let id = 0; id < Number(lifecycles); id++) {
    for (const kind of ["start", "resume", "teardown"]) await run(kind, id);
  }
}

async function warmThenTime(work) {
  await work();
  const began = Date.now();
  await work();
  return Date.now() - began;
}

DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, logLevel: "error", enableOTLP: false });
await DBOS.launch();
process.stdout.write(JSON.stringify([await warmThenTime(live), await warmThenTime(count)]));
await DBOS.shutdown();
