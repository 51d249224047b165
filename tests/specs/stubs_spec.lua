-- The annotated stubs must name exactly what is really there.
local testing = require("plugrun.testing")
local plugrun = require("plugrun")

local repository = debug.getinfo(1, "S").source:match("^@(.-)[^/]*$") .. "../../"

local classes = {}
for _, path in ipairs({ "lua/stubs/plugrun.lua", "testing/stubs/plugrun/testing.lua" }) do
  local class
  for line in io.lines(repository .. path) do
    local name, parent = line:match("^%-%-%-@class ([%w.]+):? ?(%S*)")
    local field, optional, type = line:match("^%-%-%-@field (%w+)(%??) (.*)")
    if name then
      class = {}
      classes[name] = class
      for key, inherited in pairs(classes[parent] or {}) do
        class[key] = inherited
      end
    elseif field then
      class[field] = { optional = optional == "?", type = type }
    end
  end
end

local function sorted(names)
  table.sort(names)
  return names
end

local function fieldsOf(class)
  local names = {}
  for name in pairs(classes[class]) do
    names[#names + 1] = name
  end
  return sorted(names)
end

-- Goes on into each field whose type is another class.
local function assertIs(class, value)
  local present = {}
  for name, item in pairs(value) do
    local field = assert(classes[class][name], ("%s lacks %s"):format(class, name))
    assert.equal(field.type:find("^fun%(") ~= nil, type(item) == "function", class .. "." .. name)
    local inner = field.type:match("^plugrun%.%w+")
    if classes[inner] and inner ~= "plugrun.Agent" then
      assertIs(inner, item)
    end
    present[name] = true
  end
  for name, field in pairs(classes[class]) do
    assert(present[name] or field.optional, ("%s.%s is not really there"):format(class, name))
  end
end

-- A wrong key is answered with the list of right ones.
local function choicesOf(attempt)
  local _, failure = pcall(attempt, { qqqqqqqq = true })
  local names = {}
  for name in
    assert(tostring(failure):match("the choices are: (.*)"), tostring(failure)):gmatch("%w+")
  do
    names[#names + 1] = name
  end
  return sorted(names)
end

local function inlineOptions(class, field)
  local names = {}
  for name in
    classes[class][field].type
      :match("options%?: (%b{})")
      :gsub(": [^,}]*%b<>", ":")
      :gmatch("(%w+)%?:")
  do
    names[#names + 1] = name
  end
  return sorted(names)
end

local function withCtx(action)
  local plug = plugrun.definePlug({
    name = "probe",
    onSession = function(ctx, next)
      action(ctx)
      next()
    end,
  })
  local harness = testing.createPlugHarness(plug)
  harness.host.script({}, "")
  harness.session()
  return harness, plug
end

describe("the stubs", function()
  it("have the modules' fields", function()
    assertIs("plugrun", plugrun)
    assertIs("plugrun.testing", testing)
    assertIs("plugrun.TestHost", testing.memoryHost())
  end)

  it("have all that is on ctx, and on what it returns", function()
    local harness = withCtx(function(ctx)
      assertIs("plugrun.Ctx", ctx)
      assertIs("plugrun.Stat", ctx.host.fs.stat("."))
      assertIs("plugrun.Result", ctx.exec({ "x" }))
      assertIs("plugrun.Process", ctx.host.process.spawn({ "x" }))
      assert.same(
        fieldsOf("plugrun.Agent"),
        choicesOf(function()
          return ctx.agent.qqqqqqqq
        end)
      )
    end)
    assertIs("plugrun.Call", harness.host.calls()[1])
    assert.same(
      fieldsOf("plugrun.Harness"),
      choicesOf(function()
        return harness.qqqqqqqq
      end)
    )
  end)

  it("have the options that functions take", function()
    local function takes(expected, action, ...)
      local arguments = table.pack(...)
      assert.same(
        expected,
        choicesOf(function(options)
          arguments[arguments.n + 1] = options
          action(table.unpack(arguments, 1, arguments.n + 1))
        end)
      )
    end
    local harness, plug = withCtx(function(ctx)
      for _, name in ipairs({ "mkdir", "rm", "stat" }) do
        takes(inlineOptions("plugrun.Fs", name), ctx.host.fs[name], "x")
      end
      takes(inlineOptions("plugrun.Fs", "writeFile"), ctx.host.fs.writeFile, "x", "")
      takes(inlineOptions("plugrun.Ctx", "resourceName"), ctx.resourceName)
      takes(inlineOptions("plugrun.Ctx", "poll"), ctx.poll, print)
      takes(inlineOptions("plugrun.Locks", "acquire"), ctx.host.lock.acquire, "x")
      takes(fieldsOf("plugrun.RunOptions"), ctx.host.process.run, { "x" })
      takes(fieldsOf("plugrun.SpawnOptions"), ctx.host.process.spawn, { "x" })
      takes(fieldsOf("plugrun.Pause"), ctx.pause)
      takes(fieldsOf("plugrun.StepOptions"), ctx.step, "x", print)
      takes(fieldsOf("plugrun.TaskOptions"), ctx.task, "x", {})
    end)
    takes(fieldsOf("plugrun.Plug"), plugrun.definePlug)
    takes(inlineOptions("plugrun.testing", "memoryHost"), testing.memoryHost)
    takes(fieldsOf("plugrun.HarnessOptions"), testing.createPlugHarness, plug)
    takes(fieldsOf("plugrun.CrashOptions"), testing.crashTest, plug)
    takes(fieldsOf("plugrun.SessionCentre"), harness.session)
    takes(fieldsOf("plugrun.Centre"), harness.teardown)
    takes(fieldsOf("plugrun.Answer"), harness.host.script, { "x" })
    takes(fieldsOf("plugrun.SimulateOptions"), testing.simulate, {})
    takes(fieldsOf("plugrun.Mocks"), testing.mock, harness.host)
    takes(fieldsOf("plugrun.Fault"), harness.host.fail, "fs.rm")
  end)
end)
