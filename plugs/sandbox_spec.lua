local testing = require("plugrun.testing")
local sandbox = testing.loadPlug("sandbox")

describe("sandbox", function()
  local function fakeBwrap(host)
    host.script({ "sh", "-c" })
  end

  it("lets the agent write only its folder, and what the inputs add", function()
    local harness = testing.createPlugHarness(sandbox, {
      inputs = { writable = { "/data" }, network = false },
    })
    fakeBwrap(harness.host)
    harness.session()
    local words, project = table.concat(harness.agent.wrappers, " "), harness.host.project
    local own = ("--bind-try %s %s"):format(project, project)
    for _, part in ipairs({ "--ro-bind / /", own, "--bind-try /data /data", "--unshare-net" }) do
      assert.truthy(words:find(part, 1, true), part)
    end
  end)

  it("does not start the agent where no sandbox can be made", function()
    local harness = testing.createPlugHarness(sandbox)
    harness.host.script({ "sh", "-c" }, { code = 1, stderr = "bwrap: No permissions" })
    assert.equal("SANDBOX_FAILED", select(2, pcall(harness.session)).code)
    assert.is_nil(harness.agent)
  end)

  it("survives a crash at any point", function()
    testing.crashTest(sandbox, { prepare = fakeBwrap, waiver = "its one command makes nothing" })
  end)
end)
