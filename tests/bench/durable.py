"""Simulated sessions and real steps, beside DBOS on a PostgreSQL of its own."""

import shutil

from engines import dbos, dbos_step
from measure import PLUGRUN, REPO, Command, medians

STEPS = 2000

SIMULATIONS = """
local testing, scratch, plugs = require("plugrun.testing"), require("scratch"), {}
for at, id in ipairs({ "a", "b", "c" }) do
  plugs[at] = { use = scratch, id = id, with = { root = "root/" .. id } }
end
for n = 1, COUNT do
  it("lifecycle " .. n, function()
    assert.equal("ended", testing.simulate({ plugs = plugs }, { resumes = 1 }).root.status)
  end)
end
"""

COUNTER = """
local plugrun = require("plugrun")
return plugrun.definePlug({ name = "steps", onSession = function(ctx, next)
  for n = 1, COUNT do ctx.step("s" .. n, function() ACT return n end) end
  next()
end })
"""


def stepping(folder, count, *words, act=""):
    name = f"steps{count}{'acting' if act else ''}"
    (folder / f"{name}.lua").write_text(COUNTER.replace("COUNT", str(count)).replace("ACT", act))
    (folder / f"{name}.config").write_text(f'return {{ plugs = {{ {{ use = "./{name}.lua" }} }} }}')
    return Command(folder, [PLUGRUN, *words, "--config", f"{name}.config"])


def durable(folder, report):
    """Simulated lifecycles of three plugs, and real steps one after another"""
    their_lifecycle, their_step = 1000 / dbos(folder)[0], dbos_step(folder, STEPS)
    shutil.copy(REPO / "examples/scratch/scratch.lua", folder)
    (folder / "many_spec.lua").write_text(SIMULATIONS.replace("COUNT", "2000"))
    [many] = medians([Command(folder, [PLUGRUN, "test", "many_spec.lua"])], rounds=5)
    report.figure("a real lifecycle in DBOS", their_lifecycle, "ms")
    report.figure("a simulated one", many / 2000, "ms")
    report.figure("  as fast", their_lifecycle / (many / 2000), "x", at_least=20)

    write = 'ctx.host.fs.exists("x")'
    commands = [stepping(folder, STEPS, "start", "--rm", act=act) for act in ("", write)]
    report.figure("a step in DBOS", their_step, "ms")
    for what, time in zip(("a step", "a step that calls the host"), medians(commands, rounds=5)):
        report.figure(what, time / STEPS, "ms")
        report.figure("  as fast", their_step / (time / STEPS), "x", at_least=5)

    for what, words in (("real", ("start", "--rm")), ("simulated", ("simulate", "--json"))):
        few, lots = medians([stepping(folder, n, *words) for n in (1000, 10000)], rounds=3)
        report.figure(f"10,000 {what} steps", lots, "ms")
        report.figure("  times as long as 1,000", lots / few, "x", at_most=12)
