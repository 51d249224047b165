local testing = require("plugrun.testing")
local postgres = testing.loadPlug("postgres")

describe("postgres", function()
  local inputs = { url = "postgres://me@db:5432/postgres?sslmode=require" }
  local databases

  local function fakePsql(host)
    databases = {}
    host.script({ "psql" }, function(call)
      local name = table.concat(call.argv, " "):match("%-%-set=name=(%S+)")
      if call.input:find("DATABASE") then
        databases[name] = call.input:find("CREATE") and true or nil
      end
    end)
  end

  it("points the agent at a database that lasts until teardown", function()
    local harness = testing.createPlugHarness(postgres, { inputs = inputs })
    fakePsql(harness.host)
    harness.session()
    local name = harness.outputs.database
    assert.same({ [name] = true }, databases)
    local url = "postgres://me@db:5432/" .. name .. "?sslmode=require"
    assert.equal(url, harness.agent.env.DATABASE_URL)
    harness.teardown()
    assert.same({}, databases)
  end)

  it("can end without a server that it never reached", function()
    local harness = testing.createPlugHarness(postgres, { inputs = inputs })
    harness.host.script({ "psql" }, { code = 2, stderr = "connection refused" })
    assert.equal("POSTGRES_FAILED", select(2, pcall(harness.session)).code)
    harness.teardown()
    assert.equal(1, #harness.host.calls())
  end)

  it("survives a crash at any point", function()
    testing.crashTest(postgres, {
      inputs = inputs,
      prepare = fakePsql,
      ready = function()
        return next(databases) ~= nil
      end,
      invariant = function()
        return next(databases) == nil
      end,
    })
  end)
end)
