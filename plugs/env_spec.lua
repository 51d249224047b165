local testing = require("plugrun.testing")
local env = testing.loadPlug("env")

describe("env", function()
  local function harnessWith(text, inputs)
    inputs = inputs or {}
    inputs.files = { ".env" }
    local harness = testing.createPlugHarness(env, { inputs = inputs })
    harness.host.fs.writeFile(".env", text)
    return harness
  end

  it("reads files again on each run, and lets vars override them", function()
    local harness = harnessWith("A=1\nB=2", { vars = { B = 3 }, optionalFiles = { "missing" } })
    harness.session()
    assert.same({ "1", "3" }, { harness.agent.env.A, harness.agent.env.B })
    harness.host.fs.writeFile(".env", "A=new")
    harness.session()
    assert.equal("new", harness.agent.env.A)
  end)

  it("names the line of a mistake, and does not show it", function()
    local _, failure = pcall(harnessWith("A=1\n\nB='hunter2\n").session)
    assert.truthy(failure.message:find(".env:3: ", 1, true))
    assert.is_nil(failure.message:find("hunter2"))
  end)

  it("gives back any value, however the file is laid out", function()
    math.randomseed(1)
    local function any(choices)
      return choices[math.random(#choices)]
    end
    local pieces = { "a", " ", "#", "=", "'", '"', "\\", "\n", "$X", "é", "\t" }
    for _ = 1, 300 do
      local text, expected, ending = any({ "", "\u{FEFF}" }), {}, any({ "\n", "\r\n" })
      for n = 1, 4 do
        local value = ""
        for _ = 1, math.random(0, 5) do
          value = value .. any(pieces)
        end
        local ways = { '"' .. value:gsub('["\\]', "\\%0") .. '"' }
        ways[#ways + 1] = not value:find("'") and "'" .. value .. "'" or nil
        ways[#ways + 1] = not value:find("[%s'\"#]") and value or nil
        local line = any({ "", "  ", "export ", "# note\n\n" }) .. "V" .. n .. any({ "=", " = " })
        text = text .. (line .. any(ways) .. any({ "", " ", " # note" }) .. "\n"):gsub("\n", ending)
        expected[n] = value
      end
      local harness = harnessWith(text)
      harness.session()
      local got = harness.agent.env
      assert.same(expected, { got.V1, got.V2, got.V3, got.V4 }, text)
    end
  end)

  it("survives a crash at any point", function()
    testing.crashTest(env, {
      inputs = { files = { ".env" }, vars = { A = "1" } },
      prepare = function(host)
        host.fs.writeFile(".env", "API_KEY=0123456789")
      end,
    })
  end)
end)
