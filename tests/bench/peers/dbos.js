// DBOS doing lifecycles or, given a number, that many steps in a row, of which it prints the time.
import { DBOS } from "@dbos-inc/dbos-sdk";
import { act, plugsFor, report } from "./load.js";

const [url, steps] = process.argv.slice(2);

async function session(kind, id) {
  for (const plug of plugsFor(kind)) await DBOS.runStep(() => act(plug, kind, id), { name: plug });
}

async function count() {
  for (let n = 0; n < Number(steps); n++) await DBOS.runStep(async () => n, { name: `s${n}` });
}

const [run, counting] = [session, count].map((each) =>
  DBOS.registerWorkflow(each, { name: each.name }),
);
DBOS.setConfig({ name: "bench", systemDatabaseUrl: url, logLevel: "error", enableOTLP: false });
await DBOS.launch();
if (!steps) await report(run);
await counting();
const began = Date.now();
await counting();
process.stdout.write(`${Date.now() - began}\n`);
await DBOS.shutdown();
