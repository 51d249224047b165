-- A real run is a new process, so nothing that a plug keeps in its file's variables reaches the
-- next. For the crash test, this runs the file of each plug that came from `require` again.
local chain = ...
local HOOKS = { "onSession", "onTeardown", "onRecall" }

---@type { plug: table, run: function, hooks: table }[]
local modules = {}

-- While it loads, a plug may `require`, and is otherwise held to what its hooks are.
local environment = setmetatable({ require = require }, { __index = _G })

for _, link in ipairs(type(chain) == "table" and chain[1] and chain or { chain }) do
  local plug = type(link) == "table" and (link.plug or link) or {}
  local hook = plug.onSession or plug.onTeardown
  local file = hook and debug.getinfo(hook, "S").source:match("^@(.*)")
  for name, module in pairs(file and package.loaded or {}) do
    if module == plug and file and file:find((name:gsub("%.", "/")), 1, true) then
      local hooks = {}
      for _, each in ipairs(HOOKS) do
        hooks[each] = plug[each]
      end
      modules[#modules + 1] =
        { plug = plug, run = assert(loadfile(file, "t", environment)), hooks = hooks }
    end
  end
end

---@param afresh boolean false puts the first hooks back
return function(afresh)
  for _, module in ipairs(modules) do
    local source = afresh and module.run() or module.hooks
    for _, each in ipairs(HOOKS) do
      module.plug[each] = source[each]
    end
  end
end
