-- Filling a checkout's submodules.
local Git = require("worktree.git")
local source = require("worktree.source")

local submodules = {}

---The project's own copy of a submodule needs no network, and has commits that are not pushed.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param git worktree.Git
---@param name string
---@param path string
local function cloneFromProject(ctx, the, git, name, path)
  local copy = the.repository .. "/modules/" .. name
  if name:find("%.%.") or not ctx.host.fs.exists(copy) then
    return
  end
  local url = git:try({ "config", "submodule." .. name .. ".url" })
  local fromCopy = git:with({
    "-c",
    "protocol.file.allow=always",
    "-c",
    ("submodule.%s.url=%s"):format(name, copy),
  })
  fromCopy:run({ "submodule", "--quiet", "update", "--", path })
  if url and ctx.host.fs.exists(the.path .. "/" .. path .. "/.git") then
    git:with({ "-C", path }):must({ "remote", "set-url", "origin", url })
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
function submodules.fill(ctx, the)
  local fs, git = ctx.host.fs, Git.new(ctx, "-C", the.path)
  if not ctx.inputs.submodules or not fs.exists(the.path .. "/.gitmodules") then
    return
  end
  -- The commit that a submodule was left at need not have been staged.
  if the.restore and the.restore.head == the.start then
    local index = ctx.privateDir() .. "/index"
    fs.rm(index .. ".lock", { force = true })
    git = git:with({}, { GIT_INDEX_FILE = index })
    git:must({ "read-tree", the.restore.ref })
  end
  -- What an earlier try left may be half a clone. No agent has been here yet.
  if fs.exists(the.admin .. "/modules") then
    for path in git:must({ "ls-files", "--stage", "-z" }):gmatch("%f[^\0]160000 %x+ 0\t([^\0]+)") do
      fs.rm(the.path .. "/" .. path, { recursive = true, force = true })
    end
    fs.rm(the.admin .. "/modules", { recursive = true })
  end
  Git.inTurn(ctx, the.repository, function()
    git:must({ "submodule", "--quiet", "init" })
  end)
  local listed =
    git:try({ "config", "--file", ".gitmodules", "-z", "--get-regexp", "^submodule\\..*\\.path$" })
  for name, path in (listed or ""):gmatch("submodule%.([^\n]*)%.path\n([^\0]*)") do
    cloneFromProject(ctx, the, git, name, path)
  end
  source
    .online(ctx, git, the.url)
    :must({ "submodule", "--quiet", "update", "--init", "--recursive", "--jobs=4" })
end

return submodules
