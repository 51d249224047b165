-- As much of git as the worktree plug needs, for a repository with no folders in it.
-- Any other command succeeds, and does nothing. A tree's id is the hash of its files, and an index file holds just such an id.
local plugrun = require("plugrun")

local FAILED = { code = 1 }

---@param call plugrun.Call
---@return string command
---@return table options by name, and the `words` after the command
local function parse(call)
  local asked, at = { words = {} }, 2 ---@type table<string, any>, integer
  while call.argv[at + 2] and call.argv[at]:find("^%-") do
    asked[call.argv[at]], at = call.argv[at + 1], at + 2
  end
  table.move(call.argv, at + 1, #call.argv, 1, asked.words)
  return call.argv[at], asked
end

---@param host plugrun.TestHost
---@param committed table<string, string> files by name
---@return { refs: table<string, string>, filesOf: fun(revision: string): table<string, string> }
return function(host, committed)
  local fs, repository = host.fs, host.project .. "/.git"
  local objects, refs, commands = {}, {}, {}

  local function store(object)
    local id = plugrun.hash(plugrun.json.encode(object))
    objects[id] = object
    return id
  end

  local function storeTree(files)
    local entries = {}
    for name, content in pairs(files) do
      entries[#entries + 1] = name .. "=" .. content
    end
    table.sort(entries)
    return store(entries)
  end

  local function resolve(revision, admin)
    local name = revision:match("^[^^]*")
    if name == "HEAD" and admin then
      name = fs.readFile(admin .. "/HEAD")
    end
    local id = refs[name] or objects[name] and name
    return id and revision:find("{tree}") and objects[id].tree or id
  end

  local function filesOf(revision)
    local files = {}
    for _, entry in ipairs(objects[resolve(revision .. "^{tree}")]) do
      files[entry:match("^[^=]*")] = entry:match("=(.*)")
    end
    return files
  end

  commands["rev-parse"] = function(words, place)
    if words[2] == "--git-common-dir" then
      return repository .. "\n" .. host.project .. "\n\n"
    elseif words[2] == "--show-toplevel" then
      return place.folder .. "\n" .. repository .. "/" .. words[4]
    elseif words[2] == "--git-path" then
      return repository .. "/" .. words[3]
    end
    return resolve(words[#words], place.admin) or FAILED
  end

  commands["for-each-ref"] = function(words)
    local found = {}
    for name in pairs(refs) do
      found[#found + 1] = name:find(words[2], 1, true) and name or nil
    end
    return table.concat(found, "\n")
  end

  commands["update-ref"] = function(words)
    refs[words[#words - 2]] = words[#words - 1]
  end

  commands["symbolic-ref"] = function(words, place)
    if words[1] == "HEAD" then
      return fs.writeFile(place.admin .. "/HEAD", words[2])
    end
    return fs.readFile(place.admin .. "/HEAD"):match("^refs/heads/(.*)") or FAILED
  end

  function commands.branch(words)
    refs["refs/heads/" .. words[#words]] = nil
  end

  function commands.worktree(words)
    if words[1] == "add" then
      local folder = words[#words - 1]
      local admin = repository .. "/worktrees/" .. folder:match("[^/]*$")
      fs.mkdir(admin)
      fs.writeFile(admin .. "/HEAD", words[#words])
      fs.writeFile(folder .. "/.git", "gitdir: " .. admin .. "\n")
    end
  end

  function commands.reset(words, place)
    for name, content in pairs(filesOf(words[#words])) do
      fs.writeFile(place.folder .. "/" .. name, content)
    end
    fs.writeFile(place.index, resolve(words[#words] .. "^{tree}"))
  end

  function commands.add(_, place)
    local files = {}
    for _, name in ipairs(fs.readdir(place.folder)) do
      files[name] = name ~= ".git" and fs.readFile(place.folder .. "/" .. name) or nil
    end
    fs.writeFile(place.index, storeTree(files))
  end

  function commands.status(_, place)
    return #fs.readdir(place.folder) > 2 and "?? some\0" or ""
  end

  commands["read-tree"] = function(words, place)
    fs.writeFile(place.index, resolve(words[1] .. "^{tree}"))
  end

  commands["write-tree"] = function(_, place)
    return fs.readFile(place.index)
  end

  commands["commit-tree"] = function(words)
    return store({ tree = words[2], made = words })
  end

  for name in ("grep merge-base merge-tree config check-ignore"):gmatch("%S+") do
    commands[name] = function()
      return FAILED
    end
  end

  fs.mkdir(repository .. "/worktrees", { recursive = true })
  fs.mkdir(repository .. "/objects/pack", { recursive = true })
  refs.HEAD = store({ tree = storeTree(committed) })

  host.script({ "cp" }, function(call)
    fs.copy(call.argv[3], call.argv[4])
    return ""
  end)
  host.script({ "git" }, function(call)
    local name, asked = parse(call)
    local folder = asked["-C"]
    local link = folder and folder ~= host.project and folder .. "/.git"
    local admin = link and (asked["--git-dir"] or fs.readFile(link):match("^gitdir: (.*)\n"))
    local index = call.env.GIT_INDEX_FILE or admin and admin .. "/index"
    local command = commands[name]
    local place = { folder = folder, admin = admin ~= repository and admin, index = index }
    return command and command(asked.words, place) or ""
  end)
  return { refs = refs, filesOf = filesOf }
end
