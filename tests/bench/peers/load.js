// The lifecycle that every engine does, and the load that it is put under.
import { mkdirSync, rmSync } from "node:fs";
import { Agent, request } from "node:http";

const agent = new Agent({ keepAlive: true });
const headers = {
  "Content-Type": "application/json",
  Authorization: `Bearer ${process.env.TOKEN}`,
};
let made = 0;

export const plugsFor = (kind) => [...(kind === "teardown" ? "cba" : "abc")];

export async function act(plug, kind, id) {
  (kind === "teardown" ? rmSync : mkdirSync)(`root/${plug}/${id}`, { recursive: true });
}

export function post(port, path, body) {
  return new Promise((resolve, reject) => {
    const options = { host: "127.0.0.1", port, path, agent, headers, method: "POST" };
    const hear = (response) =>
      response
        .resume()
        .on("end", () =>
          response.statusCode < 300
            ? resolve()
            : reject(new Error(`${path}: ${response.statusCode}`)),
        );
    request(options, hear).on("error", reject).end(JSON.stringify(body));
  });
}

async function rate(run, atOnce, seconds) {
  const [began, before] = [Date.now(), made];
  async function client() {
    while (Date.now() < began + seconds * 1000) {
      const id = `s${process.pid}-${made++}`;
      for (const kind of ["start", "resume", "teardown"]) await run(kind, id);
    }
  }
  await Promise.all(Array.from({ length: atOnce }, client));
  return ((made - before) * 1000) / (Date.now() - began);
}

// Prints lifecycles a second, alone and 64 at once, and stays for its memory to be measured.
export async function report(run) {
  await rate(run, 16, 3);
  process.stdout.write(`${JSON.stringify([await rate(run, 1, 4), await rate(run, 64, 4)])}\n`);
  await new Promise((resolve) => process.stdin.resume().on("end", resolve));
  process.exit();
}
