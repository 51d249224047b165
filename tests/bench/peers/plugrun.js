// plugrun doing lifecycles over HTTP, under the same load as its peers.
import { post, report } from "./load.js";

const port = process.argv[2];

await report((kind, id) =>
  kind === "start"
    ? post(port, "/v1/sessions?wait=true", { id })
    : post(port, `/v1/sessions/${id}/${kind}?wait=true`, {}),
);
