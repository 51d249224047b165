local testing = require("plugrun.testing")
local shell = testing.loadPlug("shell")

describe("shell", function()
  local inputs = { setup = "create", session = "greet", teardown = "destroy" }
  local databases

  -- The set-up names its database after the session, and tells the teardown where it is.
  local function fakeScripts(host)
    databases = {}
    host.script({ "sh", "-ec", "create" }, function(call)
      databases["db-" .. call.env.PLUGRUN_SESSION] = true
      host.fs.writeFile(call.env.PLUGRUN_OUTPUT, "name=db-" .. call.env.PLUGRUN_SESSION)
    end)
    host.script({ "sh", "-ec", "greet" }, function(call)
      assert.is_true(databases[call.env.PLUGRUN_SHELL_NAME])
    end)
    host.script({ "sh", "-ec", "destroy" }, function(call)
      databases[call.env.PLUGRUN_SHELL_NAME or "none"] = nil
    end)
  end

  it("sets up once, and keeps its outputs for later runs", function()
    local harness = testing.createPlugHarness(shell, { inputs = inputs })
    fakeScripts(harness.host)
    harness.session()
    harness.session()
    assert.same({ name = "db-test" }, harness.outputs)
    harness.teardown()
    local scripts = {}
    for i, call in ipairs(harness.host.calls()) do
      scripts[i] = call.argv[3]
    end
    assert.same({ "create", "greet", "greet", "destroy" }, scripts)
  end)

  it("survives a crash at any point", function()
    testing.crashTest(shell, {
      inputs = inputs,
      prepare = fakeScripts,
      invariant = function()
        assert.same({}, databases)
      end,
    })
  end)
end)
