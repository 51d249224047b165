-- A .env file is refused with its line, or means the same as with a BOM and CRLF.
local testing = require("plugrun.testing")
local env = testing.loadPlug("env")

local function read(text)
  local harness = testing.createPlugHarness(env, { inputs = { files = { ".env" } } })
  harness.host.fs.writeFile(".env", text)
  local ok, failure = pcall(harness.session)
  assert(ok or failure.code == "BAD_INPUT" and failure.message:find(".env:%d+: "), failure)
  return ok and require("plugrun").json.encode(harness.agent.env)
end

return function(text)
  local plain = read(text)
  if not text:find("\r") and not text:find("^\u{FEFF}") then
    assert(read("\u{FEFF}" .. text:gsub("\n", "\r\n")) == plain)
  end
end
