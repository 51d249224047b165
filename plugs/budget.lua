-- budget: ceilings on what a session may use, over all its runs.
local plugrun = require("plugrun")
local s = plugrun.schema

local WARNING_SHARE = 0.8

---@param name string
---@param amount integer
---@return string
local function shown(name, amount)
  if name ~= "time" then
    return ("%d %s"):format(amount, name)
  end
  return amount < 60000 and ("%g s"):format(amount / 1000)
    or ("%.1f minutes"):format(amount / 60000)
end

---@param ctx plugrun.Ctx
---@param name "tokens"|"time"|"children"
---@param used integer
local function warnIfNear(ctx, name, used)
  local ceiling = ctx.inputs[name]
  if used >= ceiling * WARNING_SHARE and not ctx.state.get(name) then
    ctx.log.warn(("it has used %d%% of its %s"):format(100 * used // ceiling, shown(name, ceiling)))
    ctx.state.set(name, "warned")
  end
end

---@param ctx plugrun.Ctx
---@param name "tokens"|"time"
---@param used integer
local function enforce(ctx, name, used)
  if used >= ctx.inputs[name] then
    plugrun.fail({
      code = "OVER_BUDGET",
      kind = "runaway",
      message = ("the session has used up its %s; `resume --skip %s` goes on without"):format(
        shown(name, ctx.inputs[name]),
        ctx.plugId
      ),
    })
  end
  warnIfNear(ctx, name, used)
end

---@param ctx plugrun.Ctx
---@param check fun()
local function whenTheAgentStarts(ctx, check)
  ctx.on("agent.started", check)
  ctx.on("agent.resumed", check)
end

---@param ctx plugrun.Ctx
local function watchTokens(ctx)
  whenTheAgentStarts(ctx, function()
    enforce(ctx, "tokens", ctx.usage().tokens)
  end)
  ctx.on("agent.tokens", function(event)
    enforce(ctx, "tokens", event.total)
  end)
end

---A hold stops the clock, so a timer may come early, and is then set again.
---@param ctx plugrun.Ctx
local function watchTime(ctx)
  local isSet = false
  local function check()
    local usage = ctx.usage()
    if isSet or usage.held then
      return
    end
    enforce(ctx, "time", usage.time)
    local warning = ctx.inputs.time * WARNING_SHARE
    isSet = true
    ctx.after(
      math.ceil((usage.time < warning and warning or ctx.inputs.time) - usage.time),
      function()
        isSet = false
        check()
      end
    )
  end
  whenTheAgentStarts(ctx, check)
  ctx.on("session.released", check)
end

---@param ctx plugrun.Ctx
local function watchChildren(ctx)
  ctx.children.limit(ctx.inputs.children)
  ctx.on("child.started", function()
    warnIfNear(ctx, "children", ctx.usage().children)
  end)
end

return plugrun.definePlug({
  name = "budget",
  description = "Ceilings on tokens, time and children, with a warning at 80%.",
  inputs = s.object({
    tokens = s.integer({
      optional = true,
      min = 1,
      description = "Read and written, but not cached.",
    }),
    time = s.duration({ optional = true, min = 1, description = "The agent's, less any holds." }),
    children = s.integer({ optional = true, min = 0, description = "That it may start." }),
  }),

  onSession = function(ctx, next)
    if ctx.inputs.tokens then
      watchTokens(ctx)
    end
    if ctx.inputs.time then
      watchTime(ctx)
    end
    if ctx.inputs.children then
      watchChildren(ctx)
    end
    next()
  end,
})
