// Temporal doing lifecycles, at its fastest: with local activities and eager starts.
import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { Client } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { act, plugsFor, report } from "./load.js";

const workflowsPath = resolve("workflows.cjs");
writeFileSync(
  workflowsPath,
  `const { act } = require("@temporalio/workflow").proxyLocalActivities({ startToCloseTimeout: "1m" });
  exports.session = async (plugs, kind, id) => { for (const plug of plugs) await act(plug, kind, id); };`,
);
Runtime.install({ logger: new DefaultLogger("ERROR") });
const connection = await NativeConnection.connect({ address: `127.0.0.1:${process.argv[2]}` });
const taskQueue = "bench";
const worker = await Worker.create({ connection, taskQueue, workflowsPath, activities: { act } });
const { workflow } = new Client({ connection });
await worker.runUntil(
  report((kind, id) => {
    const options = { taskQueue, workflowId: `${id}-${kind}`, requestEagerStart: true };
    return workflow.execute("session", { ...options, args: [plugsFor(kind), kind, id] });
  }),
);
