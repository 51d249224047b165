-- Reading all that is in a checkout into git's objects, whatever state it is in.
local Git = require("worktree.git")
local nested = require("worktree.nested")
local plugrun = require("plugrun")

---@class worktree.Snapshot
---@field head string
---@field branch? string
---@field staged string a tree
---@field files string a tree
---@field hasChanges boolean
---@field others string[] commits that nothing else keeps
---@field isMidway boolean in a merge or a rebase
---@field troubles string[] what could not be taken

local STATUS =
  { "status", "--porcelain", "-z", "--no-renames", "-unormal", "--ignore-submodules=dirty" }

-- Files of git's in which an operation that is under way, or was abandoned, names commits.
local TRACES = {
  "logs/HEAD",
  "MERGE_HEAD",
  "MERGE_AUTOSTASH",
  "rebase-merge/orig-head",
  "rebase-merge/autostash",
  "rebase-apply/orig-head",
  "rebase-apply/autostash",
}

---A copy of the checkout's index, to work on whatever state that is in, and even if it is locked.
---`cp -p` keeps its time, by which git knows which files to read again.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param git worktree.Git
---@param head string
---@return worktree.Git
---@return string listing
local function borrowIndex(ctx, the, git, head)
  local index = ctx.privateDir() .. "/index"
  ctx.host.fs.rm(index, { force = true })
  ctx.host.fs.rm(index .. ".lock", { force = true })
  git = git:with(
    { "-c", "core.splitIndex=false", "-c", "core.ignoreStat=false" },
    { GIT_INDEX_FILE = index }
  )
  local original = the.admin .. "/index"
  if ctx.host.fs.exists(original) then
    local copied = ctx.host.process.run({ "cp", "-p", original, index }, { cwd = "/" })
    if copied.code ~= 0 then
      plugrun.fail("COMMAND_FAILED", Git.complaint(copied))
    end
    local listing = git:try({ "ls-files", "-v", "-z" })
    if listing then
      return git, listing
    end
    ctx.log.warn("git cannot read the checkout's index, so all changes are saved as unstaged")
    ctx.host.fs.rm(index)
  end
  git:must({ "read-tree", head })
  return git, ""
end

---Git can be told to overlook a file's changes, and cannot make a tree of a conflict.
---@param git worktree.Git
---@param the worktree.Plan
---@param listing string
---@param head string
---@return string conflicts their paths, which are no longer staged
local function uncover(git, the, listing, head)
  local assumed, skipped, conflicted = {}, {}, {}
  for tag, path in listing:gmatch("%f[^\0]([^H]) ([^\0]+)") do
    assumed[#assumed + 1] = tag:find("[hs]") and path or nil
    skipped[#skipped + 1] = tag:find("[Ss]")
        and git.ctx.host.fs.exists(the.path .. "/" .. path)
        and path
      or nil
    conflicted[#conflicted + 1] = tag:find("[Mm]") and path or nil
  end
  for paths, words in pairs({
    [assumed] = { "update-index", "--no-assume-unchanged", "-z", "--stdin" },
    [skipped] = { "update-index", "--no-skip-worktree", "-z", "--stdin" },
    [conflicted] = { "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", head },
  }) do
    if #paths > 0 then
      git:with({ "--literal-pathspecs" }):must(words, table.concat(paths, "\0"))
    end
  end
  return table.concat(conflicted, "\0")
end

---@param git worktree.Git with a borrowed index
---@return string? complaint about what could not be added
local function addFiles(git)
  git = git:with({ "-c", "core.safecrlf=false", "-c", "core.sparseCheckout=false" })
  -- Looking is cheaper than adding, which reads the files of a young checkout twice more.
  local status = git:with({}, { GIT_OPTIONAL_LOCKS = "0" }):run(STATUS)
  if status.code == 0 and status.stderr == "" and not status.stdout:find("%f[^\0].[^ ]") then
    return nil
  end
  local result = git:run({ "add", "--all", "--ignore-errors" })
  local hasFailed = result.code ~= 0 or result.stderr:find("could not open directory")
  return hasFailed and Git.complaint(result) or nil
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param git worktree.Git
---@param head string
---@return string[] commits that neither HEAD nor any ref leads to
local function strays(ctx, the, git, head)
  local named, isNamed = {}, { [head] = true, [the.start] = true, [the.base] = true }
  for _, name in ipairs(TRACES) do
    local file = the.admin .. "/" .. name
    for line in (ctx.host.fs.exists(file) and ctx.host.fs.readFile(file) or ""):gmatch("[^\n]+") do
      local commit = line:match("^%x+ (%x+) ") or line:match("^%x+$")
      if commit and commit:find("[^0]") and not isNamed[commit] then
        named[#named + 1], isNamed[commit] = commit, true
      end
    end
  end
  local asked = {
    "rev-list",
    "--ignore-missing",
    "--parents",
    "--stdin",
    "--not",
    head,
    "--branches",
    "--remotes",
    "--tags",
    "--glob=refs/plugrun",
  }
  local listed, tips = #named > 0 and git:must(asked, table.concat(named, "\n") .. "\n") or "", {}
  for commit in listed:gmatch("%f[^\n\0]%x+") do
    tips[#tips + 1] = not listed:find(" " .. commit, 1, true) and commit or nil
  end
  return tips
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param hasFiles boolean
---@return worktree.Snapshot
return function(ctx, the, hasFiles)
  local fs = ctx.host.fs
  local isRegistered = fs.exists(the.admin .. "/HEAD")
  local place = hasFiles and the.path or ctx.privateDir()
  local folder = isRegistered and the.admin or the.repository
  local git = Git.new(ctx, "-C", place, "--git-dir", folder, "--work-tree", ".")
  if the.usesLfs and not git:try({ "lfs", "version" }) then
    git = git:with({ "-c", "filter.lfs.process=", "-c", "filter.lfs.required=false" })
  end
  local tip = git:commit("refs/heads/" .. the.branch)
  local head = isRegistered and git:commit("HEAD") or tip or the.start
  local borrowed, listing = borrowIndex(ctx, the, git, head)
  local conflicts = uncover(borrowed, the, listing, head)
  local staged = borrowed:must({ "write-tree" })
  -- Or a file that is ignored, and new in the conflict, would be left out.
  if hasFiles and conflicts ~= "" then
    borrowed:must({ "update-index", "--add", "--remove", "-z", "--stdin" }, conflicts)
  end
  local complaint = hasFiles and addFiles(borrowed) or nil
  local files = borrowed:must({ "write-tree" })
  local committed = git:must({ "rev-parse", head .. "^{tree}" })
  local inside = hasFiles and the.ready and nested.findUnsaved(ctx, the, git, files) or {}
  local others = strays(ctx, the, git, head)
  others[#others + 1] = tip and not git:isAncestor(tip, head) and tip or nil
  return {
    head = head,
    branch = isRegistered and git:try({ "symbolic-ref", "--quiet", "--short", "HEAD" }) or nil,
    staged = staged,
    files = files,
    hasChanges = staged ~= committed or files ~= committed,
    others = others,
    isMidway = fs.exists(the.admin .. "/MERGE_HEAD")
      or fs.exists(the.admin .. "/rebase-merge")
      or fs.exists(the.admin .. "/rebase-apply"),
    troubles = Git.joined({ complaint }, inside),
  }
end
