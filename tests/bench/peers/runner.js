// The least that a session runner in Node can do: check its input, run three middlewares, and
// sync the run's beginning and end. Usage: node runner.js start|resume|teardown ID
import Database from "better-sqlite3";
import compose from "koa-compose";
import { mkdirSync, rmSync } from "node:fs";
import * as z from "zod";

const kind = z.enum(["start", "resume", "teardown"]).parse(process.argv[2]);
const id = z
  .string()
  .regex(/^[\w-]+$/)
  .parse(process.argv[3]);
const Inputs = z.object({ root: z.string() });

function folderPlug(inputs) {
  const { root } = Inputs.parse(inputs);
  return async (session, next) => {
    const folder = `${root}/${session.id}`;
    if (kind !== "teardown") mkdirSync(folder, { recursive: true });
    await next();
    if (kind === "teardown") rmSync(folder, { recursive: true, force: true });
  };
}

const journal = new Database("peer.db");
journal.pragma("synchronous = FULL");
const note = journal.prepare("INSERT INTO journal (session, event) VALUES (?, ?)");
const chain = compose(["a", "b", "c"].map((name) => folderPlug({ root: `root/${name}` })));

note.run(id, `${kind} began`);
chain({ id }).then(() => {
  note.run(id, `${kind} ended`);
  journal.close();
});
