---@meta plugrun.testing
-- The API of `require("plugrun.testing")`, for editors and as its reference.

---@alias plugrun.Chain plugrun.Plug|(plugrun.Plug|plugrun.Link)[] one plug, or several, outermost first
---@alias plugrun.HostCheck fun(host: plugrun.TestHost): boolean?, string? fails by raising, or by returning false or nil

---@class plugrun.testing
---@field memoryHost fun(options?: { env?: table<string, string>, seed?: integer, asRoot?: boolean }): plugrun.TestHost
---@field realHost fun(options?: { env?: table<string, string> }): plugrun.TestHost this machine, with a new scratch folder as the project
---@field createPlugHarness fun(chain: plugrun.Chain, options?: plugrun.HarnessOptions): plugrun.Harness
---@field crashTest fun(chain: plugrun.Chain, options?: plugrun.CrashOptions): { trials: integer } raises its report
---@field loadPlug fun(use: string): plugrun.Plug a built-in one, or a .c, .so or .lua file beside the spec
local testing = {}

---@class plugrun.Link
---@field plug plugrun.Plug
---@field inputs? table
---@field id? string
---@field timeout? string

---@class plugrun.Call
---@field argv string[]
---@field cwd string
---@field env table<string, string>
---@field input string
---@field restart? string the policy, which the memory host only records

---@class plugrun.Answer
---@field stdout? string
---@field stderr? string
---@field code? integer
---@field signal? integer
---@field delay? plugrun.Duration before it exits; its output comes at once
---@field hang? boolean it runs until it is stopped
---@field port? integer on which it listens while it runs

---@class plugrun.HttpCall
---@field method string
---@field url string
---@field headers table<string, string> by their names in lower case
---@field body string

---@class plugrun.HttpAnswer
---@field status? integer 200 by default
---@field headers? table<string, string>
---@field body? string
---@field json? any in place of `body`
---@field delay? plugrun.Duration
---@field hang? boolean
---@field refused? boolean the connection is

---@class plugrun.Fault
---@field subject? string only if the call's path, command or key has this in it
---@field code? string "EIO" by default
---@field after? integer how many such calls succeed first
---@field times? integer how many then fail: 1 by default, and -1 for all

---A plug's `ctx.host`, with a test's controls. It outlives runs, and carries their state.
---@class plugrun.TestHost: plugrun.Host
---@field project string where relative paths lead
---@field script fun(command: plugrun.Words, answer?: string|plugrun.Answer|fun(call: plugrun.Call): (string|plugrun.Answer)?) for commands that begin so; "*" is any word, and the last script wins
---@field calls fun(): plugrun.Call[]
---@field running fun(): plugrun.Call[]
---@field route fun(method: string, url: string, answer?: string|plugrun.HttpAnswer|fun(request: plugrun.HttpCall): (string|plugrun.HttpAnswer)?) for URLs that begin so; the method may be "*", and the last route wins
---@field requests fun(): plugrun.HttpCall[]
---@field fail fun(call: string, fault?: plugrun.Fault) makes a plug's call fail, such as "fs.mkdir", "process.run" or "state.set"
---@field setEnv fun(name: string, value?: string)
---@field close fun() ends its processes and removes its scratch folder now, rather than when it is collected

---@class plugrun.ChainOptions
---@field inputs? table
---@field id? string
---@field timeout? string
---@field session? { id?: string, fresh?: boolean } "test" by default
---@field outputs? table<string, table<string, any>> of plugs further out, by their ids
---@field agent? { cwd?: string, env?: table<string, string>, command?: string[] } as those plugs left it
---@field state? table to store first; for a list of links, by their ids

---@class plugrun.HarnessOptions: plugrun.ChainOptions
---@field host? plugrun.TestHost by default, a memory host of its own
---@field run? { kind?: "start"|"resume"|"teardown", number?: integer, recovered?: boolean, discard?: boolean } by default, the session's next

---@class plugrun.Centre
---@field inside? fun(harness: plugrun.Harness) runs while the chain is open
---@field fail? string|plugrun.Error what `next()` raises
---@field events? table[] for the plugs' handlers: each is { type = ..., ... }

---@class plugrun.SessionCentre: plugrun.Centre
---@field pause? plugrun.Pause what `next()` returns

---Each call is one run, and raises its failure. The fields tell of the latest run.
---@class plugrun.Harness
---@field session fun(centre?: plugrun.SessionCentre): plugrun.Pause
---@field teardown fun(centre?: plugrun.Centre)
---@field host plugrun.TestHost
---@field outputs table for a list of links, by their ids
---@field state table likewise
---@field agent? { cwd: string, env: table<string, string|false>, command?: string[], wrappers: string[] } at the centre
---@field logs { plug: string, level: string, message: string }[]
---@field events table[]
---@field pause? plugrun.Pause

---@class plugrun.CrashOptions: plugrun.ChainOptions
---@field prepare? fun(host: plugrun.TestHost) sets up each trial's new host, and any fake
---@field ready? plugrun.HostCheck must hold whenever the agent would start
---@field invariant? plugrun.HostCheck must hold after each teardown
---@field waiver? string why the plug's commands need no invariant
---@field keeps? string[] paths that it may leave or change, such as a shared cache
---@field seed? integer
---@field asRoot? boolean

return testing
