-- native: an agent that speaks plugrun's own events, so that it can be written in any language.
local plugrun = require("plugrun")

---@param wire plugrun.Wire
---@param kind "probe"|"open"
---@param request table
---@return table
local function greet(wire, kind, request)
  request.type = kind
  wire.start()
  wire.send(request)
  local answer = wire.next()
  if answer.error then
    plugrun.fail(answer.error)
  elseif answer.type ~= "ready" then
    plugrun.fail("AGENT_PROTOCOL", 'its first message must be { "type": "ready" }')
  end
  return answer
end

return plugrun.defineAdapter({
  name = "native",

  probe = function(_, wire, request)
    greet(wire, "probe", request)
  end,

  open = function(_, wire, request)
    local ready = greet(wire, "open", request)
    return {
      id = ready.id,
      resumed = ready.resumed,
      receive = function(event)
        local kind = event.type
        event.type = nil
        wire.emit(kind or "", event)
      end,
      prompt = function(text)
        wire.send({ type = "prompt", text = text })
      end,
      steer = function(text)
        if ready.steers then
          wire.send({ type = "steer", text = text })
        end
        return ready.steers
      end,
      interrupt = function()
        wire.send({ type = "interrupt" })
      end,
      decide = function(id, allowed)
        wire.send({ type = "decision", id = id, allowed = allowed })
      end,
    }
  end,
})
