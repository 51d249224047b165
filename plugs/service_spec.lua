local testing = require("plugrun.testing")
local service = testing.loadPlug("service")

describe("service", function()
  local SERVER = { stdout = "listening\n", port = 3000, hang = true }

  local function harnessFor(answer, inputs)
    inputs.command = { "server" }
    local harness = testing.createPlugHarness(service, { inputs = inputs })
    harness.host.script({ "server" }, answer)
    return harness
  end

  it("waits until its URL answers, and ends with the run", function()
    local harness = harnessFor(SERVER, { ready = { http = "http://localhost:3000/up" } })
    harness.host.route("GET", "http://localhost:3000/up", function()
      return { status = #harness.host.requests() < 3 and 503 or 200 }
    end)
    harness.session({
      inside = function()
        assert.same({ 1, 3 }, { #harness.host.running(), #harness.host.requests() })
      end,
    })
    assert.same({}, harness.host.running())
  end)

  it("gives a list in `env` as JSON", function()
    local harness = harnessFor(SERVER, { env = { HOSTS = { "a", "b" }, PORT = 80 } })
    harness.session()
    local env = harness.host.calls()[1].env
    assert.same({ '["a","b"]', "80" }, { env.HOSTS, env.PORT })
  end)

  it("does not take a stranger's answer for its own", function()
    local harness = harnessFor(SERVER, { ready = { http = "http://localhost:3000/up" } })
    harness.host.route("GET", "http://localhost:3000/up", "hello")
    assert.equal("EADDRINUSE", select(2, pcall(harness.session)).code)
  end)

  it("can last from the start until teardown", function()
    local harness = harnessFor(SERVER, { lifetime = "session", ready = { log = "listening" } })
    harness.session()
    harness.session()
    assert.same({ 1, 1 }, { #harness.host.calls(), #harness.host.running() })
    harness.teardown()
    assert.same({}, harness.host.running())
  end)

  it("shows the last lines of one that fails to start", function()
    local harness = harnessFor(
      { stderr = "no such table\n", code = 3 },
      { ready = { port = 3000 } }
    )
    local _, failure = pcall(harness.session)
    assert.truthy(failure.message:find("status 3 before it was ready.*no such table"))
  end)

  it("gives up on one that is never ready", function()
    local harness = harnessFor({ hang = true }, { ready = { port = 3000, timeout = "2s" } })
    local _, failure = pcall(harness.session)
    assert.truthy(failure.message:find("not ready in 2s, waiting for port 3000"))
    assert.same({}, harness.host.running())
  end)

  for _, lifetime in ipairs({ "run", "session" }) do
    it("survives a crash at any point, if it lasts for the " .. lifetime, function()
      testing.crashTest(service, {
        inputs = { command = { "server" }, ready = { port = 3000 }, lifetime = lifetime },
        prepare = function(host)
          host.script({ "server" }, SERVER)
        end,
        ready = function(host)
          return #host.running() == 1
        end,
        invariant = function(host)
          return host.net.isFree(3000)
        end,
      })
    end)
  end
end)
