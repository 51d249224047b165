-- The checkout's folder, its registration with git, and its branch.
local Git = require("worktree.git")
local nested = require("worktree.nested")
local plugrun = require("plugrun")
local saved = require("worktree.saved")
local source = require("worktree.source")
local spares = require("worktree.spares")

local checkout = {}

local EVERYTHING = { recursive = true, force = true }
local EXECUTABLE = tonumber("111", 8)

---Git names a registration after its folder, so this one's is the session's alone too.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string
local function draftOf(ctx, the)
  return the.root .. "/.new/" .. ctx.resourceName()
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param folder string
---@return string? admin the registration that the folder's .git file names
local function registrationOf(ctx, the, folder)
  local fs, link = ctx.host.fs, folder .. "/.git"
  local isFile = fs.exists(link) and fs.stat(link).type == "file"
  local name = isFile and fs.readFile(link):match("^gitdir: .*/worktrees/([^/\n]+)\n?$")
  return name and the.repository .. "/worktrees/" .. name or nil
end

---A copy that still names our registration, as one from a backup does, is ours too.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return "ours"|"missing"|"foreign"
function checkout.find(ctx, the)
  local fs = ctx.host.fs
  local found = fs.exists(the.path) and fs.stat(the.path)
  if not found then
    return "missing"
  elseif found.type ~= "directory" then
    return "foreign"
  elseif
    found.identity == the.identity
    or the.identity and registrationOf(ctx, the, the.path) == the.admin
  then
    return "ours"
  end
  return #fs.readdir(the.path) == 0 and "missing" or "foreign"
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string? folder where `git worktree move` has taken it
function checkout.movedTo(ctx, the)
  local fs, note = ctx.host.fs, the.ready and the.admin .. "/gitdir"
  local folder = note and fs.exists(note) and fs.readFile(note):match("^(.*)/%.git\n?$")
  local isThere = folder and registrationOf(ctx, the, folder) == the.admin
  return isThere and checkout.find(ctx, the) ~= "ours" and folder or nil
end

---Tells git where the checkout is now, as `git worktree move` does.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param folder string
function checkout.link(ctx, the, folder)
  ctx.host.fs.writeFile(the.admin .. "/gitdir.new", folder .. "/.git\n")
  ctx.host.fs.rename(the.admin .. "/gitdir.new", the.admin .. "/gitdir")
  ctx.host.fs.writeFile(folder .. "/.git", "gitdir: " .. the.admin .. "\n")
end

---Only this one, since `git worktree prune` would also take those on disks that are not mounted.
---It is moved away first, so that no git ever reads half of it.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param admin string?
local function unregister(ctx, the, admin)
  local fs, trash = ctx.host.fs, the.repository .. "/plugrun-" .. ctx.resourceName()
  fs.rm(trash, EVERYTHING)
  if admin and fs.exists(admin) then
    Git.inTurn(ctx, the.repository, function()
      fs.rename(admin, trash)
    end)
    fs.rm(trash, EVERYTHING)
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
local function discardDraft(ctx, the)
  local draft = draftOf(ctx, the)
  unregister(ctx, the, registrationOf(ctx, the, draft))
  unregister(ctx, the, the.repository .. "/worktrees/" .. ctx.resourceName())
  unregister(ctx, the, the.admin)
  ctx.host.fs.rm(draft, EVERYTHING)
end

---@param the worktree.Plan
---@param git worktree.Git of the draft
local function takeBranch(the, git)
  local ref = "refs/heads/" .. the.branch
  local tip = git:commit(ref)
  local listing = tip and git:must({ "worktree", "list", "--porcelain" }) .. "\n\n" or ""
  for path, about in listing:gmatch("worktree ([^\n]*)(.-\n)\n") do
    if about:find("\nbranch " .. ref .. "\n", 1, true) then
      local cause = ("the branch %s is checked out in %s"):format(the.branch, path)
      plugrun.fail("BRANCH_IN_USE", cause .. "; leave it there first, or give another `branch`")
    end
  end
  if tip ~= the.start and tip ~= the.oldTip and tip then -- somebody has moved it since the plan was made
    the.start, the.oldTip = tip, tip
  elseif tip ~= the.start then
    git:must({ "update-ref", "-m", "plugrun: start", ref, the.start, tip or "" })
  end
  git:must({ "symbolic-ref", "HEAD", ref })
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param git worktree.Git
---@return worktree.Git
local function forWritingFiles(ctx, the, git)
  git = git:with(spares.flags(ctx, the))
  if the.usesLfs and ctx.inputs.lfs and the.url then
    Git.inTurn(ctx, the.repository, function()
      git:must({ "lfs", "install", "--local", "--skip-repo" })
    end)
  end
  return the.usesLfs and ctx.inputs.lfs and source.online(ctx, git, the.url) or git
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string? commit of the spare that it took
local function register(ctx, the)
  local draft = draftOf(ctx, the)
  local ok, failure = pcall(ctx.host.fs.mkdir, draft, { recursive = true })
  if not ok then
    plugrun.fail("EACCES", ("%s; give a `root` for the checkouts"):format(failure))
  end
  local isSpare = spares.take(ctx, the, draft)
  if not isSpare then
    Git.new(ctx, "--git-dir", the.repository)
      :must({ "worktree", "add", "--quiet", "--detach", "--no-checkout", draft, the.start })
  end
  the.admin = registrationOf(ctx, the, draft)
  checkout.link(ctx, the, draft)
  return isSpare and ctx.host.fs.readFile(the.admin .. "/HEAD"):match("%S*") or nil
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
function checkout.build(ctx, the)
  local draft = draftOf(ctx, the)
  local git = Git.new(ctx, "-C", draft)
  discardDraft(ctx, the)
  local spare = Git.inTurn(ctx, the.repository, function()
    local taken = register(ctx, the)
    if not the.detached then
      takeBranch(the, git)
    end
    return taken
  end)
  git = forWritingFiles(ctx, the, git)
  local cleaning = spare and git:spawn({ "clean", "--quiet", "-ffdx" })
  local isAsWanted = spare == the.start and git:try({ "diff-files", "--quiet" })
  if cleaning and cleaning.wait().code ~= 0 then
    plugrun.fail("GIT_FAILED", "git clean: " .. cleaning.output())
  elseif not isAsWanted then
    git:must({ "reset", "--quiet", "--hard", the.start })
  end
  saved.restore(git, the)
  the.identity = ctx.host.fs.stat(draft).identity
  ctx.state.set("plan", the)
  ctx.host.fs.rename(draft, the.path)
end

---As `git worktree add` would have, but now that the checkout is in its place.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param hook string
local function runHook(ctx, the, hook)
  local mode = ctx.host.fs.exists(hook)
    and tonumber(ctx.host.fs.stat(hook, { follow = true }).mode, 8)
  if mode and mode & EXECUTABLE ~= 0 then
    local arguments = { hook, ("0"):rep(#the.start), the.start, "1" }
    local result =
      ctx.host.process.run(arguments, { cwd = the.path, env = Git.new(ctx).env, echo = true })
    if result.code ~= 0 then
      ctx.log.warn("the post-checkout hook failed")
    end
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
function checkout.settleIn(ctx, the)
  local paths = { "--show-toplevel", "--git-path", "hooks/post-checkout" }
  local realPath, hook = Git.new(ctx, "-C", the.path)
    :must(Git.joined({ "rev-parse", "--path-format=absolute" }, paths))
    :match("^(.*)\n(.*)$")
  the.realPath = realPath
  runHook(ctx, the, hook)
end

---@param ctx plugrun.Ctx
function checkout.prepareEnvironment(ctx)
  for _, name in ipairs(Git.INHERITED) do
    if ctx.host.env.get(name) then
      ctx.agent.env[name] = nil
    end
  end
  if not ctx.inputs.lfs then
    ctx.agent.env.GIT_LFS_SKIP_SMUDGE = "1"
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
function checkout.unlockBranch(ctx, the)
  -- Until it is checked out here, a branch that was there before may be in use elsewhere.
  if the.ownsBranch or the.identity or not ctx.inputs.branch then
    Git.clearStaleLock(ctx, the.repository, "refs/heads/" .. the.branch)
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
local function dropBranch(ctx, the)
  local git = Git.new(ctx, "--git-dir", the.repository)
  local tip = the.ownsBranch and git:commit("refs/heads/" .. the.branch)
  local isUnused = tip == the.base and not the.oldTip
  if not tip then
    return
  elseif not isUnused and not saved.isMerged(git, the, tip) then
    ctx.log.info("kept the branch", the.branch .. ", which is not merged")
    return
  end
  local result = Git.inTurn(ctx, the.repository, function()
    return git:run({ "branch", "--quiet", "-D", the.branch })
  end)
  if result.code ~= 0 and result.stderr:find("%.lock") then
    plugrun.fail("GIT_FAILED", "git branch: " .. Git.complaint(result))
  elseif result.code ~= 0 then
    ctx.log.warn("kept the branch", the.branch .. ":", Git.complaint(result))
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
local function dropEmptyFolders(ctx, the)
  local fs = ctx.host.fs
  for _, folder in ipairs({ the.root .. "/.new", not ctx.inputs.root and the.root or nil }) do
    if fs.exists(folder) and #fs.readdir(folder) == 0 then
      fs.rm(folder)
    end
  end
end

---A `git gc`, which any commit can set off, makes a registration's folder again to lock its HEAD if
---that was unregistered meanwhile. The session that ran the gc ends later, and finds it here.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
local function dropHusks(ctx, the)
  local fs, all = ctx.host.fs, the.repository .. "/worktrees/"
  for _, name in ipairs(fs.exists(all) and fs.readdir(all) or {}) do
    local admin = all .. name
    local isOurs = name:find("%-" .. ("%x"):rep(12) .. "$") or name:find("^plugrun%-spare%-")
    if isOurs and not fs.exists(admin .. "/gitdir") and not fs.exists(admin .. "/locked") then
      fs.rm(admin, EVERYTHING)
    end
  end
end

---The folder is renamed first, since half a checkout would look like work to be saved.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param isThere boolean
function checkout.remove(ctx, the, isThere)
  local trash = the.root .. "/.trash-" .. ctx.resourceName()
  if isThere then
    ctx.host.fs.rm(trash, EVERYTHING)
    ctx.host.fs.rename(the.path, trash)
  end
  for admin in pairs(the.checked and nested.worktrees(ctx, the) or {}) do
    unregister(ctx, the, admin)
  end
  discardDraft(ctx, the)
  checkout.unlockBranch(ctx, the)
  dropBranch(ctx, the)
  ctx.host.fs.rm(trash, { recursive = true, force = true, background = true })
  Git.inTurn(ctx, the.repository, function()
    dropEmptyFolders(ctx, the)
    dropHusks(ctx, the)
  end)
end

return checkout
