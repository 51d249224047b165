// Restate doing lifecycles: its server calls this endpoint back for each workflow.
import { createServer } from "node:http2";
import { createEndpointHandler, workflow } from "@restatedev/restate-sdk";
import { act, plugsFor, post, report } from "./load.js";

const [ingress, admin] = process.argv.slice(2);

async function run(ctx, { kind, id }) {
  for (const plug of plugsFor(kind)) await ctx.run(plug, () => act(plug, kind, id));
}

const services = [workflow({ name: "session", handlers: { run } })];
const endpoint = createServer(createEndpointHandler({ services }));
await new Promise((resolve) => endpoint.listen(0, "127.0.0.1", resolve));
await post(admin, "/deployments", { uri: `http://127.0.0.1:${endpoint.address().port}` });
await report((kind, id) => post(ingress, `/session/${id}-${kind}/run`, { kind, id }));
