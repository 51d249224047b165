-- Other repositories inside a checkout. Their commits would go with it, and cannot be saved.
local Git = require("worktree.git")

local nested = {}

local STATUS = { "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none" }
local UNCOMMITTED, UNPUSHED = "changes that are not committed", "commits that are not pushed"

---@param git worktree.Git
---@param revisions string[]
---@return boolean
local function hasCommits(git, revisions)
  return git:must(Git.joined({ "rev-list", "--max-count=1", "--ignore-missing" }, revisions)) ~= ""
end

---A submodule is seldom on a branch, so only its reflog tells what was made there and then left.
---@param git worktree.Git
---@return boolean
local function hasOwnCommits(git)
  local tips, wasLeft = { "--branches", "refs/stash" }, true
  local log = git:try({ "log", "--walk-reflogs", "--format=%H %gs" }) or ""
  for commit, action in log:gmatch("(%x+) ([^\n]*)") do
    local isCheckout = action:find("^checkout:") ~= nil
    tips[#tips + 1] = wasLeft and not isCheckout and not action:find("^clone:") and commit or nil
    wasLeft = isCheckout
  end
  return hasCommits(git, Git.joined(tips, { "--not", "--remotes" }))
end

---@param ctx plugrun.Ctx
---@param folder string
---@param known string? a commit that it is known to have come with
---@return string? what in it exists nowhere else
local function workIn(ctx, folder, known)
  local fs, git = ctx.host.fs, Git.new(ctx, "-C", folder)
  if not fs.exists(folder .. "/.git") then
    local isFolder = fs.exists(folder) and fs.stat(folder).type == "directory"
    return isFolder and #fs.readdir(folder) > 0 and "files that git does not see" or nil
  elseif git:must(STATUS) ~= "" then
    return UNCOMMITTED
  end
  local isSubmodule = fs.stat(folder .. "/.git").type == "file"
  local elsewhere = Git.joined({ "--not", "--remotes", known }, { isSubmodule and "--tags" or nil })
  if hasCommits(git, Git.joined({ "--all" }, elsewhere)) then
    return UNPUSHED
  end
  local listing = git:must({ "ls-files", "--stage", "-z" })
  for commit, path in listing:gmatch("%f[^\0]160000 (%x+) 0\t([^\0]+)") do
    local inner = workIn(ctx, folder .. "/" .. path, known and commit)
    if inner then
      return inner .. ", in " .. path
    end
  end
end

---@alias worktree.Note fun(name: string, work: string?)

---A submodule's git folder is there even after it is taken out of the checkout.
---@param ctx plugrun.Ctx
---@param folder string
---@param name string
---@param note worktree.Note
local function searchModules(ctx, folder, name, note)
  local fs = ctx.host.fs
  if not fs.exists(folder) or fs.stat(folder).type ~= "directory" then
    return
  elseif fs.exists(folder .. "/HEAD") and fs.exists(folder .. "/objects") then
    local git = Git.new(ctx, "--git-dir", folder, "--work-tree", folder)
    note(name, hasOwnCommits(git) and UNPUSHED or nil)
    folder = folder .. "/modules"
  end
  for _, each in ipairs(fs.exists(folder) and fs.readdir(folder) or {}) do
    searchModules(ctx, folder .. "/" .. each, name == "" and each or name .. "/" .. each, note)
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param git worktree.Git
---@param files string the tree of all that is in the checkout
---@param note worktree.Note
local function searchFolders(ctx, the, git, files, note)
  local fs, listing = ctx.host.fs, git:must({ "ls-tree", "-r", "-d", "-z", files })
  for kind, path in ("040000 tree 0\t.\0" .. listing):gmatch("%d+ (%a+) %x+\t([^\0]+)") do
    local folder = the.path .. "/" .. path
    local isOwn = fs.exists(folder .. "/.git/HEAD")
    if kind == "commit" then
      local known = git:try({ "rev-parse", "--verify", "--quiet", the.base .. ":" .. path })
      local work = workIn(ctx, folder, known)
      note(path, work)
      if isOwn and not work then
        ctx.log.warn(path, "is a clone with nothing of its own, and will not be brought back")
      end
    elseif isOwn and hasCommits(Git.new(ctx, "-C", folder), { "--all", "--not", "--remotes" }) then
      note(path == "." and ".git" or path, UNPUSHED)
    end
  end
end

---Agents make these, often in a folder that is ignored.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return table<string, string> folders inside the checkout, by their registrations
function nested.worktrees(ctx, the)
  local fs, all, found = ctx.host.fs, the.repository .. "/worktrees/", {}
  local isListed, names = pcall(fs.readdir, all)
  for _, name in ipairs(isListed and names or {}) do
    local isRead, link = pcall(fs.readFile, all .. name .. "/gitdir") -- others come and go
    local folder = isRead and link:match("^(.*)/%.git\n?$")
    local isInside = folder and folder:find(the.realPath .. "/", 1, true) == 1
    found[all .. name] = folder and isInside and folder or nil
  end
  return found
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param git worktree.Git
---@param files string the tree of all that is in the checkout
---@return string[] troubles
function nested.findUnsaved(ctx, the, git, files)
  local troubles, isNoted = {}, {}
  ---@type worktree.Note
  local function note(name, work)
    if work and not isNoted[name] then
      troubles[#troubles + 1] = ("%s is a repository of its own, with %s"):format(name, work)
      isNoted[name] = true
    end
  end
  searchFolders(ctx, the, git, files, note)
  searchModules(ctx, the.admin .. "/modules", "", note)
  for admin, folder in pairs(nested.worktrees(ctx, the)) do
    local name, inner = folder:sub(#the.realPath + 2), Git.new(ctx, "--git-dir", admin)
    if ctx.host.fs.exists(folder) and inner:with({ "--work-tree", folder }):must(STATUS) ~= "" then
      note(name, UNCOMMITTED)
    elseif hasCommits(inner, { "HEAD", "--not", "--branches", "--remotes", "--tags" }) then
      note(name, "commits that no branch has")
    end
  end
  return troubles
end

return nested
