-- Real git is tried in tests/e2e. A fake one lets the plug be killed at every step.
local fakeGit = require("plugrun.testing.fakeGit")
local testing = require("plugrun.testing")
local worktree = testing.loadPlug("worktree")

describe("worktree", function()
  local host, git

  local function prepare(new)
    host, git = new, fakeGit(new, { readme = "hello" })
  end

  local function harnessFor(options)
    options = options or {}
    options.host = host
    return testing.createPlugHarness(worktree, options)
  end

  before_each(function()
    prepare(testing.memoryHost())
  end)

  it("gives the agent a checkout on a branch of its own", function()
    local harness = harnessFor()
    harness.session()
    assert.equal(host.project .. ".worktrees/test", harness.agent.cwd)
    assert.equal("hello", host.fs.readFile(harness.agent.cwd .. "/readme"))
    assert.equal(git.refs.HEAD, git.refs["refs/heads/plugrun/test"])
    harness.teardown()
    assert.same({ HEAD = git.refs.HEAD }, git.refs)
    assert.is_false(host.fs.exists(host.project .. ".worktrees"))
  end)

  it("keeps the checkout while its work cannot be saved", function()
    local harness = harnessFor()
    harness.session()
    local notes = harness.outputs.path .. "/notes"
    host.fs.writeFile(notes, "mine")
    host.fail("fs.sync")
    assert.equal("UNSAVED_WORK", select(2, pcall(harness.teardown)).code)
    assert.equal("mine", host.fs.readFile(notes))
    harness.teardown()
    assert.same({ readme = "hello", notes = "mine" }, git.filesOf(harness.outputs.saved))
  end)

  it("leaks nothing and loses no work, wherever it crashes", function()
    local hasWorked
    testing.crashTest(worktree, {
      prepare = function(new)
        prepare(new)
        hasWorked = false
      end,
      ready = function()
        local checkout = host.project .. ".worktrees/test"
        host.fs.writeFile(checkout .. "/notes", "mine")
        hasWorked = true
        return host.fs.readFile(checkout .. "/readme") == "hello"
      end,
      invariant = function()
        assert.is_nil(git.refs["refs/heads/plugrun/test"])
        return not hasWorked or git.filesOf("refs/plugrun/test/1").notes == "mine"
      end,
    })
  end)
end)
