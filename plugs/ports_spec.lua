local testing = require("plugrun.testing")
local ports = testing.loadPlug("ports")

describe("ports", function()
  local host

  local function harnessFor(id, names)
    local inputs = { names = names, from = 3000, to = 3001 }
    return testing.createPlugHarness(ports, { host = host, session = { id = id }, inputs = inputs })
  end

  before_each(function()
    host = testing.memoryHost()
  end)

  it("gives each name a port, which stays on resume", function()
    local harness = harnessFor("a", { "web", "api" })
    harness.session()
    local first = harness.outputs
    assert.equal(3000 + 3001, first.web + first.api)
    harness.session()
    assert.same(first, harness.outputs)
  end)

  it("passes over one that is in use", function()
    host.script({ "server" }, { port = 3000, hang = true })
    host.process.spawn({ "server" })
    local harness = harnessFor("a", { "web" })
    harness.session()
    assert.same({ web = 3001 }, harness.outputs)
  end)

  it("shares none between sessions, until one ends", function()
    local first, second = harnessFor("a", { "web", "api" }), harnessFor("b", { "web" })
    first.session()
    assert.equal("NO_FREE_PORT", select(2, pcall(second.session)).code)
    first.teardown()
    second.session()
  end)

  it("survives a crash at any point", function()
    testing.crashTest(ports, { inputs = { names = { "web", "api" }, from = 3000, to = 3001 } })
  end)
end)
