// The web page. Whatever comes from a session is only ever put into it as text.
/* global document, location, history, sessionStorage, fetch, setTimeout, confirm */
/* eslint no-control-regex: off */
/* global AbortController, TextDecoderStream, URLSearchParams */

/** @typedef {Record<string, any>} Data a session, a run or an event, as openapi.json has them */
/** @typedef {{ name: string, from: number, to?: number, kind?: string }} Lane */

const REFRESH_INTERVAL = 1500;
const MOST_OUTPUT = 300_000;
const MOST_RUNS = 10;

const TERMINAL_CODES =
  /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(\x07|\x1b\\)|[\0-\x08\x0b-\x1f]/g;

let after = "";
let chosen = { id: "", stream: new AbortController(), lanes: new Map(), children: new Set() };

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @param {number} time */
const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

/**
 * Leaves alone what has not changed, so that a selection or a click is not lost.
 * @param {string} id
 * @param {(Node | string)[]} children
 */
function fill(id, children) {
  const fresh = element("div", "", ...children);
  if (fresh.innerHTML !== byId(id).innerHTML) byId(id).replaceChildren(...fresh.childNodes);
}

/**
 * @param {string} text
 * @param {string} [className]
 */
function notify(text, className = "") {
  Object.assign(byId("notice"), { textContent: text, className });
}

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function ask(path, options) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}` };
  const response = await fetch(`v1/sessions${path}`, { headers, ...options });
  byId("login").hidden = response.status !== 401;
  byId("main").hidden = response.status === 401;
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

/** @param {number} time in milliseconds */
function duration(time) {
  if (time < 1000) return `${time} ms`;
  return time < 120_000 ? `${(time / 1000).toFixed(1)} s` : `${Math.round(time / 60_000)} min`;
}

/** @param {string} id */
const linkTo = (id) => Object.assign(element("a", "", id), { href: `#${id}` });

/** @param {Data} session */
function badge(session) {
  const details = session.status === "unreachable" ? [] : ["asking", "held", "waiting"];
  const status = details.find((each) => session[each]) ?? session.status;
  return element("span", `status ${status}`, status);
}

/** @param {Data} session */
const branchOf = (session) => Object.values(session.outputs).find((each) => each.branch)?.branch;

/** @param {Data} session */
const portsOf = (session) =>
  Object.entries(session.outputs.ports ?? {})
    .map((pair) => pair.join(":"))
    .join(" ");

/** @param {Data} session */
function row(session) {
  return element(
    "tr",
    session.id === chosen.id ? "chosen" : "",
    element("td", session.parent ? "child" : "", linkTo(session.id)),
    element("td", "", badge(session)),
    element("td", "node", session.node ?? ""),
    element("td", "code", branchOf(session) ?? ""),
    element("td", "code", portsOf(session)),
    element("td", "number", session.tokens ? session.tokens.toLocaleString() : ""),
  );
}

async function showList() {
  const query = new URLSearchParams({
    ended: String(byId("ended").checked),
    ...(after && { after }),
  });
  const { sessions, next } = await (await ask(`?${query}`)).json();
  fill("sessions", sessions.map(row));
  byId("main").classList.toggle(
    "nodes",
    sessions.some((/** @type {Data} */ each) => each.node),
  );
  if (sessions.length) fill("project", [sessions[0].project]);
  byId("none").hidden = sessions.length > 0;
  byId("first").hidden = !after;
  Object.assign(byId("next"), { hidden: !next, value: next });
}

/** @param {Data} run */
function timeline(run) {
  const began = Date.parse(run.began);
  const ended = run.ended ? Date.parse(run.ended) : run.error ? began : Date.now();
  const whole = Math.max(ended - began, 1);
  const lanes = [...(chosen.lanes.get(run.number)?.values() ?? [])].map(
    (/** @type {Lane} */ lane) => {
      const time = Math.max((lane.to ?? ended) - lane.from, 0);
      const span = element("div", `span ${lane.kind ?? ""}`);
      span.style.marginLeft = `${Math.min((100 * (lane.from - began)) / whole, 99)}%`;
      span.style.width = `${Math.min((100 * time) / whole, 100)}%`;
      return element(
        "div",
        "lane",
        element("span", "", lane.name),
        element("div", "", span),
        element("span", "number", duration(time)),
      );
    },
  );
  const outcome = run.error ? "failed" : (run.pause?.reason ?? (run.ended ? "done" : "under way"));
  const when = `${outcome}, ${new Date(began).toLocaleString()}`;
  const heading = element(
    "p",
    "",
    element("b", "", `${run.number}. ${run.kind} `),
    element("span", "quiet", when),
  );
  return element(
    "div",
    "run",
    heading,
    element("p", "failure", run.error?.message ?? ""),
    ...lanes,
  );
}

/** @param {Data} session */
function facts(session) {
  const { waiting, asking, report } = session;
  /** @type {Record<string, any>} */
  const all = {
    Node: session.node,
    Folder: session.path,
    Branch: branchOf(session),
    Ports: portsOf(session),
    Tokens: session.tokens ? session.tokens.toLocaleString() : "",
    Parent: session.parent && linkTo(session.parent),
    Children: chosen.children.size && [...chosen.children].map(linkTo),
    Waits: waiting && `${waiting.plug}, for the ${waiting.kind} ${waiting.name}`,
    Asks: asking?.map((/** @type {Data} */ each) => `${each.tool} ${each.input ?? ""}`).join("\n"),
    Report: report && `${report.status}: ${report.text.slice(0, 2000)}`,
  };
  return Object.entries(all)
    .filter(([, value]) => value)
    .flatMap(([name, value]) => [element("dt", "", name), element("dd", "", ...[value].flat())]);
}

async function showSession() {
  const { id } = chosen;
  const session = id && (await (await ask(`/${encodeURIComponent(id)}`)).json());
  if (id !== chosen.id) return;
  byId("choose").hidden = Boolean(session);
  byId("session").hidden = !session;
  if (!session) return;
  fill("title", [session.id, badge(session)]);
  fill("facts", facts(session));
  fill("runs", session.runs.slice(-MOST_RUNS).reverse().map(timeline));
  byId("resume").hidden = !["paused", "crashed"].includes(session.status);
  byId("release").hidden = !session.held;
  byId("stop").hidden = byId("steer").hidden = session.status !== "running";
  byId("teardown").hidden = byId("signal").hidden = session.status === "ended";
}

async function refresh() {
  try {
    await Promise.all([showList(), showSession()]);
    if (byId("notice").classList.contains("passing")) notify("");
  } catch (error) {
    notify(byId("login").hidden ? /** @type {Error} */ (error).message : "", "bad passing");
  }
}

/** @param {Data} event */
function noteEvent(event) {
  const time = Date.parse(event.time);
  const lanes = chosen.lanes.get(event.run) ?? new Map();
  const name = event.plug ?? "agent";
  chosen.lanes.set(event.run, lanes);
  if (event.type === "child.started") chosen.children.add(event.child);
  if (["plug.entered", "agent.started", "agent.resumed"].includes(event.type)) {
    lanes.set(name, { name, from: time, kind: event.plug ? "" : "agent" });
  } else if (lanes.has(name) && ["plug.left", "plug.failed", "agent.exited"].includes(event.type)) {
    Object.assign(lanes.get(name), { to: time }, event.error && { kind: "failed" });
  }
}

/** @param {string} text */
function addOutput(text) {
  const output = byId("output");
  const isAtEnd = output.scrollTop + output.clientHeight >= output.scrollHeight - 4;
  output.textContent = (output.textContent + text).replace(TERMINAL_CODES, "").slice(-MOST_OUTPUT);
  if (isAtEnd) output.scrollTop = output.scrollHeight;
}

/**
 * EventSource cannot send a token, so the stream is read by hand.
 * @param {Response} response
 */
async function* messagesOf(response) {
  const reader = /** @type {ReadableStream} */ (response.body)
    .pipeThrough(new TextDecoderStream())
    .getReader();
  for (let held = "", piece; !(piece = await reader.read()).done; ) {
    const messages = (held + piece.value).split("\n\n");
    held = messages.pop() ?? "";
    yield* messages
      .filter((each) => each.includes("data: "))
      .map((each) => JSON.parse(each.slice(each.indexOf("data: ") + 6)));
  }
}

/** @param {typeof chosen} which */
async function follow({ id, stream: { signal } }) {
  for (
    let seen = 0, hasEnded = false;
    !signal.aborted && !hasEnded;
    await pause(REFRESH_INTERVAL)
  ) {
    try {
      const response = await ask(`/${encodeURIComponent(id)}/events?output=true&after=${seen}`, {
        signal,
      });
      byId("output").textContent = "";
      for await (const message of messagesOf(response)) {
        if (message.seq) noteEvent(message);
        else addOutput(message.text);
        seen = message.seq ?? seen;
        hasEnded ||= message.type === "session.ended";
      }
    } catch {
      // The next refresh says what is wrong.
    }
  }
}

function choose() {
  if (location.hash.startsWith("#token=")) {
    sessionStorage.token = location.hash.slice("#token=".length);
    history.replaceState(null, "", location.pathname);
  }
  chosen.stream.abort();
  chosen = {
    id: location.hash.slice(1),
    stream: new AbortController(),
    lanes: new Map(),
    children: new Set(),
  };
  byId("output").textContent = "";
  if (chosen.id) follow(chosen);
  pause(100).then(refresh);
}

/**
 * @param {string} verb
 * @param {() => Data | null} makeBody null does nothing
 */
function offer(verb, makeBody) {
  const control = byId(verb);
  control.addEventListener(control.tagName === "FORM" ? "submit" : "click", async (event) => {
    event.preventDefault();
    try {
      const body = makeBody();
      if (!body) return;
      const path = `/${encodeURIComponent(chosen.id)}/${verb}`;
      const answer = await (await ask(path, { method: "POST", body: JSON.stringify(body) })).json();
      if (answer.status === "rejected") throw new Error(answer.reason);
      control.closest("form")?.reset();
      notify(`${verb}: ${answer.action ? answer.status : "sent"}`);
    } catch (error) {
      notify(`${verb}: ${/** @type {Error} */ (error).message}`, "bad");
    }
    refresh();
  });
}

/** @param {string} cursor */
function turnTo(cursor) {
  after = cursor;
  refresh();
}

for (const verb of ["resume", "release", "stop"]) offer(verb, () => ({}));
offer("teardown", () => (confirm(`Stop ${chosen.id}, and tear it down?`) ? { stop: true } : null));
offer("steer", () => ({ text: byId("text").value }));
offer("signal", () => ({
  name: byId("name").value.trim(),
  payload: JSON.parse(byId("payload").value || "{}"),
}));
byId("ended").onchange = byId("first").onclick = () => turnTo("");
byId("next").onclick = () => turnTo(byId("next").value);
byId("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = byId("token").value.trim();
  choose();
};
globalThis.addEventListener("hashchange", choose);

export {};

for (choose(); ; await pause(REFRESH_INTERVAL)) if (!document.hidden) await refresh();
