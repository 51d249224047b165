-- shell: set-up and clean-up as scripts, which write their outputs to the file $PLUGRUN_OUTPUT.
local plugrun = require("plugrun")
local s = plugrun.schema

---Reads NAME=VALUE lines, and NAME<<END for a value of several lines.
---@param text string
---@return table<string, string> outputs
---@return string? mistake the first one, if any
local function parseOutputs(text)
  local outputs, mistake, number = {}, nil, 0
  local lines = text:gsub("^\u{FEFF}", ""):gmatch("(.-)\r?\n")
  for line in lines do
    number = number + 1
    local name, value = line:match("^%s*([%w_-]+)%s*=(.*)$")
    local longName, marker = line:match("^%s*([%w_-]+)%s*<<%s*(%S+)%s*$")
    if name then
      outputs[name] = value
    elseif longName then
      local parts, closed = {}, false
      for part in lines do
        closed = part == marker
        if closed then
          break
        end
        parts[#parts + 1] = part
      end
      outputs[longName] = closed and table.concat(parts, "\n") or nil
      mistake = mistake or not closed and ("line %d: %s never comes"):format(number, marker) or nil
      number = number + #parts + 1
    elseif line:find("^%s*[^%s#]") then
      mistake = mistake or ("line %d is not NAME=VALUE"):format(number)
    end
  end
  return outputs, mistake
end

---@param ctx plugrun.Ctx
---@return string
local function outputFile(ctx)
  return ctx.privateDir() .. "/outputs"
end

---What scripts had written when their runner was killed. It may hold a secret that only that run
---knew to be one, so it never becomes an output: it waits here for the teardown script.
---@param ctx plugrun.Ctx
---@return string file
local function gatherOrphanedOutputs(ctx)
  local fs, file, orphans = ctx.host.fs, outputFile(ctx), ctx.privateDir() .. "/orphans"
  if fs.exists(file) then
    fs.writeFile(orphans, fs.readFile(file) .. "\n", { append = true, mode = "600" })
    fs.rm(file)
  end
  return orphans
end

---Sets the outputs that a script has written, even one that failed or was stopped: the teardown
---script may need them. The file goes at once, since it may hold a secret.
---@param ctx plugrun.Ctx
---@return table<string, string> outputs
---@return string? mistake
local function collectOutputs(ctx)
  local file = outputFile(ctx)
  if not ctx.host.fs.exists(file) then
    return {}
  end
  local outputs, mistake = parseOutputs(ctx.host.fs.readFile(file) .. "\n")
  for name, value in pairs(outputs) do
    local ok, failure = pcall(ctx.setOutput, name, value)
    mistake = mistake or not ok and tostring(failure) or nil
  end
  ctx.host.fs.rm(file)
  return outputs, mistake
end

---@param ctx plugrun.Ctx
---@param name "setup"|"session"|"teardown"
---@return table<string, string> outputs
local function runScript(ctx, name)
  local file = outputFile(ctx)
  ctx.host.fs.writeFile(file, "", { mode = "600" })
  local result = ctx.host.process.run({ "sh", "-ec", ctx.inputs[name], name }, {
    asAgent = true,
    echo = true,
    terminal = ctx.inputs.terminal,
    env = { PLUGRUN_OUTPUT = file },
  })
  local outputs, mistake = collectOutputs(ctx)
  if result.code ~= 0 then
    local how = result.code and "exited with status " .. result.code
      or "was killed by signal " .. result.signal
    local lastLine = result.stdout:sub(-300):match("([^\n]*%S)%s*$")
    plugrun.fail(
      "COMMAND_FAILED",
      ("the %s script %s%s"):format(name, how, lastLine and ": " .. lastLine or "")
    )
  elseif mistake then
    plugrun.fail(
      "BAD_INPUT",
      ("what the %s script wrote to $PLUGRUN_OUTPUT: %s"):format(name, mistake)
    )
  end
  return outputs
end

---Records that the set-up is whole, with the outputs that later runs are to have.
---@param ctx plugrun.Ctx
---@param outputs table<string, string>
local function rememberSetup(ctx, outputs)
  for name, value in pairs(outputs) do
    if ctx.holdsSecret(value) then
      outputs[name] = nil
      ctx.log.warn(name, "holds a secret, so it lasts one run; have the session script write it")
    end
  end
  ctx.state.set("setup", outputs)
end

---@param description string
---@return plugrun.Schema
local function script(description)
  return s.string({ optional = true, script = true, description = description })
end

return plugrun.definePlug({
  name = "shell",
  description = "Set-up and clean-up as shell scripts.",
  inputs = s.object({
    setup = script("Runs on each run, until it has succeeded once."),
    session = script("Runs on each start and resume, after setup."),
    teardown = script("Runs at teardown, after the plugs further in."),
    terminal = s.boolean({ default = false, description = "The scripts may ask the user things." }),
  }),

  onSession = function(ctx, next)
    local orphans = gatherOrphanedOutputs(ctx)
    ctx.defer(function()
      collectOutputs(ctx)
    end)
    local remembered = ctx.inputs.setup and ctx.state.get("setup")
    for name, value in pairs(remembered or {}) do
      ctx.setOutput(name, value)
    end
    if ctx.inputs.setup and not remembered then
      rememberSetup(ctx, runScript(ctx, "setup"))
    end
    if ctx.inputs.session then
      runScript(ctx, "session")
    end
    ctx.host.fs.rm(orphans, { force = true })
    next()
  end,

  onTeardown = function(ctx, next)
    next()
    if not ctx.inputs.teardown then
      return
    end
    local orphans = gatherOrphanedOutputs(ctx)
    local text = ctx.host.fs.exists(orphans) and ctx.host.fs.readFile(orphans) or ""
    for name, value in pairs((parseOutputs(text))) do
      local variable = ("PLUGRUN_%s_%s"):format(ctx.plugId, name):upper():gsub("-", "_")
      ctx.agent.env[variable] = value
    end
    runScript(ctx, "teardown")
  end,
})
