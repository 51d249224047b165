-- Ignored files that a checkout needs, such as .env: copied in, and kept if the session edits them.
local Git = require("worktree.git")

local copies = {}

---@param path string
---@return string
local function parentOf(path)
  return path:match("^(.*)/")
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string? file with the config's patterns and the project's; nil if there is none
local function writePatterns(ctx, the)
  local fs, listed = ctx.host.fs, the.top .. "/.worktreeinclude"
  local text = fs.exists(listed) and fs.readFile(listed):gsub("^\u{FEFF}", ""):gsub("\r", "") or ""
  for _, pattern in ipairs(ctx.inputs.copy) do
    pattern = pattern:gsub("^%./", "/")
    local sign, rest = pattern:match("^(!?)(.*)$")
    local isAnchored = rest:find("/.")
    text = text
      .. "\n"
      .. (isAnchored and sign .. "/" .. the.prefix .. rest:gsub("^/", "") or pattern)
  end
  if text == "" then
    return nil
  end
  local file = ctx.privateDir() .. "/patterns"
  fs.writeFile(file, text)
  return file
end

---Whole folders where they match and are ignored, and then single files. Only what the checkout
---ignores is taken, or it would be saved into git at teardown.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@param patterns string
---@return string[] paths
local function choose(ctx, the, patterns)
  local project = Git.new(ctx, "-C", the.top)
  if the.url then -- the project need not be a repository
    project = project:with({ "--git-dir", the.admin, "--work-tree", "." })
  end
  local listing = { "ls-files", "-z", "--others", "--ignored", "--exclude-from=" .. patterns }
  local checkout, chosen, pathspecs = Git.new(ctx, "-C", the.path), {}, { "--" }
  for _, flags in ipairs({ { "--directory" }, {} }) do
    local matching = project:must(Git.joined(listing, flags, pathspecs))
    for path in
      (matching ~= "" and checkout:try({ "check-ignore", "-z", "--stdin" }, matching) or ""):gmatch(
        "[^\0]+"
      )
    do
      local isTaken = #chosen > 0
        and chosen[#chosen]:sub(-1) == "/"
        and path:sub(1, #chosen[#chosen]) == chosen[#chosen]
      local holdsRoot = (the.root .. "/"):find(the.top .. "/" .. path, 1, true) == 1
        or (the.top .. "/" .. path):find(the.root .. "/", 1, true) == 1
      if not isTaken and not holdsRoot then
        chosen[#chosen + 1], pathspecs[#pathspecs + 1] = path, ":(exclude,literal)" .. path
      end
    end
  end
  return chosen
end

---Whatever is changed from now on is newer than this file, however coarse the disk's clock is.
---@param ctx plugrun.Ctx
local function markTime(ctx)
  local fs, folder = ctx.host.fs, ctx.privateDir()
  fs.writeFile(folder .. "/copied", "x", { durable = true })
  ctx.poll(function()
    fs.writeFile(folder .. "/later", "x")
    return fs.stat(folder .. "/later").modified > fs.stat(folder .. "/copied").modified
  end, { interval = 1 })
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string
local function keptFolder(ctx, the)
  return the.root .. "/.kept/" .. ctx.session.id
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return integer 0 if nothing was ever kept for this id
local function lastKept(ctx, the)
  local fs, folder, last = ctx.host.fs, keptFolder(ctx, the), 0
  for _, name in ipairs(fs.exists(folder) and fs.readdir(folder) or {}) do
    last = math.max(last, math.tointeger(tonumber(name)) or 0)
  end
  return last
end

---@param ctx plugrun.Ctx
---@param from string
---@param to string
local function copy(ctx, from, to)
  if not ctx.host.fs.exists(parentOf(to)) then
    ctx.host.fs.mkdir(parentOf(to), { recursive = true })
  end
  ctx.host.fs.copy(from, to)
end

---@param ctx plugrun.Ctx
---@param folder string
---@param paths string[]
---@param expression string find's, for the files among them; $NOTES is the private folder
---@return fun(): string? paths that it prints
local function filesIn(ctx, folder, paths, expression)
  local command = { "xargs", "-0", "sh", "-c", 'find "$@" ! -type d ' .. expression, "find" }
  local input = "./" .. table.concat(paths, "\0./"):gsub("/%f[\0]", "")
  return ctx.host.process
    .run(command, { cwd = folder, input = input, env = { NOTES = ctx.privateDir() } }).stdout
    :gmatch("%./([^\0]+)")
end

---Only those that are still ignored, or they would be saved into git. Their names need not be text,
---so they are noted in a file.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
local function restoreKept(ctx, the)
  local fs, last = ctx.host.fs, ctx.session.fresh and 0 or lastKept(ctx, the)
  local kept = keptFolder(ctx, the) .. "/" .. last
  local names, all = last > 0 and fs.readdir(kept) or {}, {}
  if #names == 0 then
    return
  end
  for path in filesIn(ctx, kept, names, "-print0") do
    all[#all + 1] = path .. "\0"
  end
  local asked = table.concat(all)
  local ignored = Git.new(ctx, "-C", the.path):try({ "check-ignore", "-z", "--stdin" }, asked) or ""
  for path in ignored:gmatch("[^\0]+") do
    copy(ctx, kept .. "/" .. path, the.path .. "/" .. path)
  end
  if ignored ~= "" then
    fs.writeFile(ctx.privateDir() .. "/restored", ignored, { durable = true })
    the.restoredCopies = true
    ctx.log.info("brought back the edited copies from", kept)
  end
  if #ignored < #asked then
    ctx.log.warn("edited copies that git no longer ignores stay in", kept)
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string[] paths that were copied or brought back
local function watched(ctx, the)
  local fs, note, paths = ctx.host.fs, ctx.privateDir() .. "/restored", Git.joined(the.copied or {})
  for path in (fs.exists(note) and fs.readFile(note) or ""):gmatch("[^\0]+") do
    paths[#paths + 1] = path
  end
  return paths
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
function copies.make(ctx, the)
  local patterns = writePatterns(ctx, the)
  if not patterns then
    return
  end
  the.copied = choose(ctx, the, patterns)
  for _, path in ipairs(the.copied) do
    path = path:gsub("/$", "")
    copy(ctx, the.top .. "/" .. path, the.path .. "/" .. path)
  end
  markTime(ctx)
  restoreKept(ctx, the)
  local paths = watched(ctx, the)
  if #paths > 0 then
    filesIn(ctx, the.path, paths, '-print0 >> "$NOTES/listing"')
    ctx.host.fs.sync(ctx.privateDir() .. "/listing")
  end
end

---@param ctx plugrun.Ctx
---@param original string
---@param edited string
---@return boolean
local function areAlike(ctx, original, edited)
  local fs = ctx.host.fs
  local a, b = fs.stat(original), fs.stat(edited)
  if a.type ~= b.type or a.size ~= b.size then
    return false
  elseif a.type == "symlink" then
    return fs.readlink(original) == fs.readlink(edited)
  end
  return a.type ~= "file"
    or ctx.host.process.run({ "cmp", "-s", original, edited }, { cwd = "/" }).code == 0
end

---@param ctx plugrun.Ctx
---@return fun(path: string): boolean
local function listedAsCopied(ctx)
  local listing, isListed = ctx.privateDir() .. "/listing", nil
  return function(path)
    if not isListed and ctx.host.fs.exists(listing) then
      isListed = {}
      for each in ctx.host.fs.readFile(listing):gmatch("%./([^\0]+)") do
        isListed[each] = true
      end
    end
    return not isListed or isListed[path] == true
  end
end

---@param ctx plugrun.Ctx
---@param the worktree.Plan
---@return string[] paths of copied files that the session has changed
local function findEdited(ctx, the)
  local fs, edited, isSeen, wasCopied = ctx.host.fs, {}, {}, listedAsCopied(ctx)
  local isChanged = fs.exists(ctx.privateDir() .. "/copied") and '-cnewer "$NOTES/copied"' or ""
  local paths = watched(ctx, the)
  if #paths == 0 then
    return {}
  end
  for path in filesIn(ctx, the.path, paths, isChanged .. " -print0") do
    local original = the.top .. "/" .. path
    local hasOriginal = fs.exists(original)
    local isEdited = hasOriginal and not areAlike(ctx, original, the.path .. "/" .. path)
      or not hasOriginal and wasCopied(path)
    edited[#edited + 1] = isEdited and not isSeen[path] and path or nil
    isSeen[path] = true
  end
  return edited
end

---They may hold secrets, so they stay outside git. An empty folder says that the last ones that
---were kept are not to be brought back again.
---@param ctx plugrun.Ctx
---@param the worktree.Plan
function copies.keepEdited(ctx, the)
  local edited = the.ready and the.copied and findEdited(ctx, the) or {}
  if #edited == 0 and not (the.ready and the.restoredCopies) then
    return
  end
  the.kept = the.kept or keptFolder(ctx, the) .. "/" .. lastKept(ctx, the) + 1
  ctx.state.set("plan", the)
  local fs, folders = ctx.host.fs, { [the.root] = true }
  fs.mkdir(the.kept, { recursive = true, mode = "700" })
  for _, path in ipairs(edited) do
    local file = the.kept .. "/" .. path
    copy(ctx, the.path .. "/" .. path, file)
    if fs.stat(file).type == "file" then
      fs.sync(file)
    end
    while not folders[parentOf(file)] do
      file = parentOf(file)
      folders[file] = true
    end
  end
  for folder in pairs(folders) do
    fs.sync(folder)
  end
  if #edited > 0 then
    local more = #edited > 1 and (" and %d more"):format(#edited - 1) or ""
    ctx.log.info(("kept the edited %s%s in %s"):format(edited[1], more, the.kept))
  end
end

return copies
