-- Stub agents. Each is a scripted command on the memory host that speaks the native protocol, so a
-- test goes through the same conversation, transport and delegate tool as a real agent does.
local plugrun = require("plugrun")

local stubs = {}

local ENDED = {} -- raised out of a stub's function when its turn or its process is over

---@class testing.Peer
---@field send fun(message: table)
---@field take fun(): table?, boolean
---@field exit fun(code: integer?)

---@class testing.Stagehand
---@field host plugrun.TestHost
---@field peers { farEnd: (fun(): testing.Peer), connect: (fun(socket: string): testing.Peer), wait: fun(ms: integer?), aside: fun(body: function), milliseconds: fun(duration: plugrun.Duration): integer }
---@field step fun(): boolean lets time pass until something happens
---@field probe? fun(request: table)

---@class testing.Process
---@field hand testing.Stagehand
---@field peer testing.Peer
---@field request table
---@field inbox table[] messages that have come, and are for later
---@field isOver? boolean

---@param process testing.Process
---@return table? message nil once it has been ended
local function receive(process)
  while #process.inbox == 0 do
    local message, mayCome = process.peer.take()
    if message or not mayCome then
      return message
    end
    process.hand.peers.wait()
  end
  return table.remove(process.inbox, 1)
end

---What a stub's function and a taken child have in common.
---@param process testing.Process
---@param prompt string
---@return table turn
---@return fun(): boolean catchUp says whether it has been interrupted
local function beginTurn(process, prompt)
  local peer, heard, decisions, isInterrupted = process.peer, {}, {}, false
  local function catchUp()
    while true do
      local message, mayCome = peer.take()
      if not message then
        process.isOver = not mayCome
        return isInterrupted or process.isOver
      elseif message.type == "decision" then
        decisions[message.id] = message
      elseif message.type == "prompt" then
        process.inbox[#process.inbox + 1] = message
      else
        heard[#heard + 1] = { action = message.type, text = message.text }
        isInterrupted = isInterrupted or message.type == "interrupt"
      end
    end
  end
  local turn = { request = { prompt = prompt }, decisions = decisions }
  for name, value in pairs(process.request) do
    turn.request[name] = value
  end
  function turn.emit(type, fields)
    local event = { type = type }
    for name, value in pairs(fields or {}) do
      event[name] = value
    end
    peer.send(event)
  end
  function turn.interventions()
    catchUp()
    return table.move(heard, 1, #heard, 1, {})
  end
  return turn, catchUp
end

---@param turn table
---@param answer string?
local function answerWith(turn, answer)
  if answer then
    turn.emit("agent.text", { text = answer, first = true })
  end
  turn.emit("agent.idle")
end

---Adds the calls that wait, to a turn that has a thread to wait on.
---@param process testing.Process
---@param turn table
---@param catchUp fun(): boolean
local function addWaitingCalls(process, turn, catchUp)
  local peers, clock = process.hand.peers, process.hand.host.clock
  local function await(check, deadline)
    while not catchUp() do
      local result = check()
      if result or deadline and clock.now() >= deadline then
        return result
      end
      peers.wait(deadline and deadline - clock.now())
    end
    error(ENDED)
  end
  function turn.sleep(duration)
    await(function() end, clock.now() + peers.milliseconds(duration))
  end
  function turn.ask(tool, input)
    local id = #turn.decisions + 1
    turn.emit("permission.requested", { id = id, tool = tool, input = input })
    return await(function()
      return turn.decisions[id]
    end).allowed
  end
  function turn.delegate(task, chain)
    local socket = assert(process.request.tools, "give the agent `delegate = true`")[3]
    local server = peers.connect(socket) or error(ENDED)
    turn.emit("tool.started", { name = "delegate", input = task })
    local params = { name = "delegate", arguments = { task = task, chain = chain } }
    server.send({ id = 1, method = "tools/call", params = params })
    local result = await(server.take).result
    server.exit()
    turn.emit(
      "tool.finished",
      { name = "delegate", failed = result.isError, output = result.content[1].text }
    )
    return result.content[1].text, result.isError
  end
end

---@param process testing.Process
---@param work fun(turn: plugrun.StubTurn): string?
---@param prompt string
local function takeTurn(process, work, prompt)
  local turn, catchUp = beginTurn(process, prompt)
  addWaitingCalls(process, turn, catchUp)
  local ok, result = pcall(work, turn)
  if ok or result == ENDED then
    answerWith(turn, ok and result or nil)
  elseif type(result) == "table" and result.code then
    turn.emit(
      "agent.idle",
      { error = { code = result.code, message = result.message, kind = result.kind } }
    )
  else
    process.peer.exit(1)
    error(result, 0)
  end
end

---@param hand testing.Stagehand
---@param peer testing.Peer
---@param call plugrun.Call
---@param onPrompt fun(process: testing.Process, prompt: string)
local function serve(hand, peer, call, onPrompt)
  local process = { hand = hand, peer = peer, request = {}, inbox = {} } ---@type testing.Process
  local hello = receive(process) or {}
  local ok, failure = true, nil
  if hello.type == "probe" and hand.probe then
    ok, failure = pcall(hand.probe, hello)
  end
  process.request = hello
  hello.type, hello.session = nil, call.env.PLUGRUN_SESSION
  peer.send(ok and {
    type = "ready",
    id = hello.session,
    resumed = hello.conversation ~= nil,
    steers = true,
  } or { error = type(failure) == "table" and failure or { message = tostring(failure) } })
  for message in receive, process do
    if message.type == "prompt" then
      onPrompt(process, message.text)
    end
  end
end

---@param settings table? more of the config's `agent`
---@param onPrompt fun(process: testing.Process, prompt: string)
---@return table
local function newStub(settings, onPrompt)
  local stub = { settings = settings or {} }
  function stub.install(hand, command)
    hand.host.script(command, function(call)
      local peer = hand.peers.farEnd()
      hand.peers.aside(function()
        serve(hand, peer, call, onPrompt)
      end)
      return { hang = true }
    end)
  end
  return stub
end

---@param work fun(turn: plugrun.StubTurn): string?
---@param settings table?
---@return plugrun.StubAgent
function stubs.agent(work, settings)
  return newStub(settings, function(process, prompt)
    takeTurn(process, work, prompt)
  end)
end

---@param answer string?
---@param settings table?
---@return plugrun.StubAgent
function stubs.completes(answer, settings)
  return stubs.agent(function()
    return answer or "done"
  end, settings)
end

---@param duration plugrun.Duration
---@param answer string?
---@param settings table?
---@return plugrun.StubAgent
function stubs.works(duration, answer, settings)
  if type(duration) ~= "string" then
    plugrun.fail("MISUSE", 'stubs.works takes a duration with a unit, such as "5m"')
  end
  return stubs.agent(function(turn)
    turn.emit("tool.started", { name = "work" })
    turn.sleep(duration)
    turn.emit("tool.finished", { name = "work" })
    return answer or "done"
  end, settings)
end

---@param task string
---@param chain string?
---@return plugrun.ScriptStep
function stubs.delegate(task, chain)
  return { task = task, chain = chain }
end

---@param text string
---@return plugrun.ScriptStep
function stubs.answer(text)
  return { answer = text }
end

---@param steps (plugrun.ScriptStep|fun(request: table): plugrun.ScriptStep)[]
---@param settings table?
---@return plugrun.StubAgent
function stubs.scripted(steps, settings)
  if type(steps) ~= "table" or #steps == 0 then
    plugrun.fail("MISUSE", "stubs.scripted takes a list of steps")
  end
  settings = settings or {}
  settings.delegate = true
  return stubs.agent(function(turn)
    turn.request.reports = {}
    for _, given in ipairs(steps) do
      local step = (type(given) == "function" and given(turn.request) or given) --[[@as table]]
      assert(
        type(step) == "table" and (step.answer or step.task),
        "a step comes from stubs.answer or stubs.delegate"
      )
      if step.answer then
        return step.answer
      end
      local report, failed = turn.delegate(step.task, step.chain)
      assert(not failed or report:find("^child "), report) -- anything else is the script's mistake
      table.insert(turn.request.reports, report)
    end
    return turn.request.reports[#turn.request.reports]
  end, settings)
end

---The test plays the turn, while the stub's own thread waits for it to be over.
---@param process testing.Process
---@param prompt string
---@param launched plugrun.StubChild[]
local function offerTurn(process, prompt, launched)
  local child, catchUp = beginTurn(process, prompt)
  local isAnswered = false
  local function ending(send)
    return function(...)
      if isAnswered or catchUp() then
        plugrun.fail("MISUSE", "this child's turn is over")
      end
      isAnswered = true
      send(...)
    end
  end
  child.reply = ending(function(text)
    answerWith(child, text)
  end)
  child.block = ending(function(reason)
    child.emit("agent.idle", { blocked = reason })
  end)
  function child.waitUntilInterrupted()
    while not catchUp() do
      assert(process.hand.step() or catchUp(), "nothing will ever interrupt this child")
    end
  end
  launched[#launched + 1] = child
  while not isAnswered and not catchUp() do
    process.hand.peers.wait()
  end
  if not isAnswered then
    isAnswered = true
    answerWith(child)
  end
end

---@param settings table?
---@return plugrun.StubChildren
function stubs.children(settings)
  local launched, taken, step = {}, 0, nil
  local stub = newStub(settings, function(process, prompt)
    offerTurn(process, prompt, launched)
  end)
  local install = stub.install
  function stub.install(hand, command)
    step = hand.step
    install(hand, command)
  end
  function stub.take()
    while taken == #launched do
      assert(step and (step() or taken < #launched), "no further child will ever be launched")
    end
    taken = taken + 1
    return launched[taken]
  end
  return stub --[[@as plugrun.StubChildren]]
end

return stubs
