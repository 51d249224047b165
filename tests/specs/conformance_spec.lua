-- The two hosts must be alike in all that a plug can see.
local json = require("plugrun").json
local testing = require("plugrun.testing")

local function codeOf(...)
  local ok, failure = pcall(...)
  return ok and "ok" or failure.code
end

local function isRoot()
  local host <close> = testing.realHost()
  host.fs.mkdir("locked", { mode = "500" })
  return codeOf(host.fs.mkdir, "locked/inside") == "ok"
end

local asRoot = isRoot()
local makers = {
  memory = function()
    local host = testing.memoryHost({ asRoot = asRoot })
    host.script({ "cat" }, function(call)
      return call.input
    end)
    host.script({ "printenv" }, function(call)
      local value = call.env[call.argv[2]]
      return value and value .. "\n" or { code = 1 }
    end)
    host.script({ "sleep" }, { hang = true })
    return host
  end,
  real = testing.realHost,
}

for _, kind in ipairs({ "memory", "real" }) do
  describe("the " .. kind .. " host", function()
    local host, fs
    before_each(function()
      host = makers[kind]()
      fs = host.fs
    end)
    after_each(function()
      host.close()
    end)

    it("makes, reads, lists and removes files", function()
      fs.mkdir("a/b", { recursive = true })
      fs.writeFile("a/f", "one\0", { mode = "640" })
      fs.writeFile("a/f", "two", { append = true })
      assert.equal("one\0two", fs.readFile(host.project .. "/a/b/../f"))
      assert.same({ "b", "f" }, fs.readdir("a"))
      local file = fs.stat("a/f")
      assert.same(
        { "file", "640", 7, "755" },
        { file.type, file.mode, file.size, fs.stat("a").mode }
      )
      fs.rm("a", { recursive = true })
      assert.same({}, fs.readdir("."))
    end)

    it("gives the real error codes", function()
      fs.mkdir("d/e", { recursive = true })
      fs.writeFile("f", "")
      fs.symlink("loop", "loop")
      for _, case in ipairs({
        { "ENOENT", fs.stat, "none" },
        { "ENOENT", fs.mkdir, "none/x" },
        { "EEXIST", fs.mkdir, "d" },
        { "EEXIST", fs.mkdir, "f", { recursive = true } },
        { "EEXIST", fs.writeFile, "loop", "", { exclusive = true } },
        { "ENOTDIR", fs.readFile, "f/x" },
        { "ENOTDIR", fs.rename, "d", "f" },
        { "EISDIR", fs.readFile, "d" },
        { "EISDIR", fs.rename, "f", "d" },
        { "ENOTEMPTY", fs.rm, "d" },
        { "EINVAL", fs.rename, "d", "d/e/inside" },
        { "EINVAL", fs.readlink, "f" },
        { "ELOOP", fs.readFile, "loop" },
        { "ENAMETOOLONG", fs.mkdir, ("n"):rep(256) },
        { "PROTECTED", fs.rm, "." },
      }) do
        assert.equal(case[1], codeOf(table.unpack(case, 2)), case[3])
      end
    end)

    it("follows links, except to remove or to look at them", function()
      fs.mkdir("target")
      fs.symlink("target", "link")
      fs.writeFile("link/f", "through")
      assert.same(
        { "symlink", "directory" },
        { fs.stat("link").type, fs.stat("link", { follow = true }).type }
      )
      fs.rm("link", { recursive = true })
      assert.equal("through", fs.readFile("target/f"))
    end)

    it("holds a user to the modes", function()
      fs.mkdir("d")
      fs.writeFile("d/f", "")
      fs.chmod("d", "500")
      assert.equal(asRoot and "ok" or "EACCES", codeOf(fs.rm, "d/f"))
      fs.rm("d", { recursive = true })
    end)

    it("keeps a file's identity through a rename", function()
      fs.writeFile("a", "")
      fs.writeFile("other", "")
      local identity = fs.stat("a").identity
      fs.rename("a", "b")
      assert.equal(identity, fs.stat("b").identity)
      assert.not_equal(identity, fs.stat("other").identity)
    end)

    it("runs commands, with input and an environment", function()
      assert.same(
        { code = 0, stdout = "in", stderr = "" },
        host.process.run({ "cat" }, { input = "in" })
      )
      assert.equal(1, host.process.run({ "printenv", "SET_BY_TEST" }).code)
      host.setEnv("SET_BY_TEST", "yes")
      assert.same(
        { "yes", "yes\n" },
        { host.env.get("SET_BY_TEST"), host.process.run({ "printenv", "SET_BY_TEST" }).stdout }
      )
      assert.equal("ENOENT", codeOf(host.process.run, { "cat" }, { cwd = "none" }))
    end)

    it("times commands out and stops them", function()
      local began = host.clock.now()
      assert.equal("TIMEOUT", codeOf(host.process.run, { "sleep", "100" }, { timeout = 20 }))
      assert.is_true(host.clock.now() - began >= 19)
      local process = host.process.spawn({ "sleep", "100" })
      assert.is_true(process.running())
      process.stop()
      assert.same({ false, 15 }, { process.running(), process.wait().signal })
    end)
  end)
end

describe("random sequences of file operations", function()
  local SEQUENCES, STEPS = 60, 120

  local function pick(list)
    return list[math.random(#list)]
  end

  -- Links never lead upward, so that nothing can happen outside the scratch folder.
  local function somePath()
    local parts = {}
    for i = 1, pick({ 1, 1, 1, 2, 2, 3 }) do
      parts[i] = pick({ "a", "b", "c" })
    end
    return table.concat(parts, pick({ "/", "/", "/", "//", "/./" }))
  end

  local function maybe()
    return math.random(3) == 1
  end

  local function someOperation()
    local mode = pick({ "755", "755", "700", "644", "500", "300", "400", "000" })
    return pick({
      { "mkdir", somePath(), { recursive = true } },
      { "mkdir", somePath(), { recursive = maybe(), mode = pick({ "777", "700", "500" }) } },
      {
        "writeFile",
        somePath(),
        pick({ "x", "yy", "" }),
        { append = maybe(), exclusive = maybe() },
      },
      { "symlink", somePath() .. pick({ "", "", "/" }), somePath() },
      { "rm", somePath(), { recursive = maybe(), force = maybe() } },
      { "rename", somePath(), somePath() },
      { "copy", somePath(), somePath() },
      { "chmod", somePath(), mode },
      {
        pick({ "readFile", "readdir", "readlink", "exists" }),
        somePath() .. pick({ "", "", "/../a" }),
      },
      { "stat", somePath(), { follow = maybe() } },
    })
  end

  local function outcome(host, operation)
    local ok, result = pcall(host.fs[operation[1]], table.unpack(operation, 2))
    if ok and operation[1] == "stat" then
      return { result.type, result.mode, result.type ~= "directory" and result.size }
    end
    return { ok and "ok" or result.code, ok and result }
  end

  local function tree(fs, folder)
    local found = {}
    for _, name in ipairs(fs.readdir(folder)) do
      local path = folder .. "/" .. name
      local stat = fs.stat(path)
      if stat.type ~= "symlink" then
        fs.chmod(path, "700")
      end
      local contents = ({ file = fs.readFile, symlink = fs.readlink })[stat.type]
      found[name] = { stat.mode, contents and contents(path) or tree(fs, path) }
    end
    return found
  end

  it("give the same results, error codes and trees on both hosts", function()
    local codes = {}
    for seed = 1, tonumber(os.getenv("PLUGRUN_SEQUENCES")) or SEQUENCES do
      local memory <close>, history = makers.memory(), {}
      local real <close> = makers.real()
      math.randomseed(seed)
      for step = 1, STEPS do
        local operation = someOperation()
        local expected = outcome(real, operation)
        history[step], codes[expected[1]] = json.encode(operation) .. " " .. expected[1], true
        local story = "seed " .. seed .. ":\n" .. table.concat(history, "\n", math.max(1, step - 3))
        assert.same(expected, outcome(memory, operation), story)
      end
      assert.same(tree(real.fs, "."), tree(memory.fs, "."), "seed " .. seed)
    end
    for code in ("ok ENOENT EEXIST ENOTDIR EISDIR ENOTEMPTY EINVAL ELOOP"):gmatch("%S+") do
      assert.is_true(codes[code], code .. " never came up")
    end
  end)
end)
