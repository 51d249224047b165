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
---@field createRunner? fun(config: table, options?: plugrun.RunnerOptions): plugrun.Runner a `use` may be a plug, and an `agent` a stub
---@field simulate? fun(config: table, options?: plugrun.SimulateOptions): plugrun.Simulation
---@field mock? fun(host: plugrun.TestHost, mocks: plugrun.Mocks)
---@field stubs? plugrun.Stubs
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

---@class plugrun.RunnerOptions
---@field host? plugrun.TestHost a memory host; runners on the same one share its store
---@field store? string a SQLite file on the real disk, in place of that
---@field probe? fun(request: plugrun.AgentRequest) the stub agents' probe, which fails by raising

---@class plugrun.Receipt
---@field status "applied"|"rejected"|"queued"
---@field reason? string

---Whole sessions, each run as if detached. Only `wait`, `teardown` and the host's clock let time pass.
---@class plugrun.Runner
---@field host plugrun.TestHost
---@field start fun(id: string, options?: { prompt?: string, rm?: boolean, keep?: boolean })
---@field resume fun(id: string, options?: { prompt?: string, rm?: boolean, skip?: string[] })
---@field teardown fun(id: string, options?: { force?: boolean, discard?: boolean }): table as `wait`
---@field wait fun(id: string): table as `show`, once it has no runner; raises STUCK if it always will
---@field show fun(id: string): table what `plugrun show --json` gives
---@field events fun(id: string): table[]
---@field stop fun(id: string)
---@field kill fun(id?: string) as kill -9 does; by default, every runner that it has started
---@field signal fun(id: string, name: string, payload?: any)
---@field steer fun(id: string, text: string): plugrun.Receipt
---@field message fun(id: string, text: string): plugrun.Receipt
---@field interrupt fun(id: string): plugrun.Receipt
---@field release fun(id: string): plugrun.Receipt
---@field approve fun(id: string, request?: integer): plugrun.Receipt
---@field deny fun(id: string, request?: integer): plugrun.Receipt

---@class plugrun.StubAgent
---@class plugrun.ScriptStep

---`settings` are more of the config's `agent`.
---@class plugrun.Stubs
---@field completes fun(answer?: string, settings?: table): plugrun.StubAgent
---@field works fun(duration: plugrun.Duration, answer?: string, settings?: table): plugrun.StubAgent
---@field agent fun(work: (fun(turn: plugrun.StubTurn): string?), settings?: table): plugrun.StubAgent `work` returns the answer, or fails the turn with plugrun.fail
---@field scripted fun(steps: (plugrun.ScriptStep|fun(request: table): plugrun.ScriptStep)[], settings?: table): plugrun.StubAgent a function's request has the `reports` so far
---@field delegate fun(task: string, chain?: string): plugrun.ScriptStep
---@field answer fun(text: string): plugrun.ScriptStep
---@field children fun(settings?: table): plugrun.StubChildren

---@class plugrun.StubBase
---@field request table an adapter's request, with the `prompt` and the `session`
---@field emit fun(type: string, fields?: table)
---@field interventions fun(): { action: "steer"|"interrupt", text?: string }[] in this turn

---An interrupt ends the function at its next wait.
---@class plugrun.StubTurn: plugrun.StubBase
---@field sleep fun(duration: plugrun.Duration)
---@field ask fun(tool: string, input?: any): boolean for permission
---@field delegate fun(task: string, chain?: string): string, boolean the report, and whether it is a failure

---@class plugrun.StubChild: plugrun.StubBase
---@field reply fun(text: string)
---@field block fun(reason: string)
---@field waitUntilInterrupted fun() or stopped

---@class plugrun.StubChildren: plugrun.StubAgent
---@field take fun(): plugrun.StubChild the next turn that any of them begins

---One of `returns`, `fails` and `hangs`.
---@class plugrun.MockAnswer
---@field returns? any or a function of the step's key, the task's input, the call or the request
---@field fails? string|{ code?: string|integer, message?: string, retryable?: boolean }
---@field hangs? boolean|"queued" "queued" is a task that no worker takes
---@field times? integer in a list, whose last answer repeats

---@alias plugrun.Mock plugrun.MockAnswer|plugrun.MockAnswer[]|fun(input: any): any

---@class plugrun.Mocks
---@field steps? table<string, plugrun.Mock>
---@field tasks? table<string, plugrun.Mock>
---@field signals? table<string, plugrun.Mock> for a harness, which has no operator to send them
---@field commands? table<string, plugrun.Mock> by their first words
---@field http? table<string, plugrun.Mock> by "METHOD URL", or the URL's beginning

---@class plugrun.SimulatedSignal
---@field name string
---@field payload? any
---@field after? plugrun.Duration not before this much of the simulation has passed

---@class plugrun.SimulateOptions
---@field id? string "sim" by default
---@field prompt? string
---@field seed? integer
---@field env? table<string, string>
---@field prepare? fun(host: plugrun.TestHost)
---@field mocks? plugrun.Mocks
---@field signals? (string|plugrun.SimulatedSignal)[] in order, each once something waits for it
---@field resumes? integer after the start; none by default
---@field teardown? boolean false leaves the session as it is
---@field crashAt? integer[] of the result's `crashPoints`; it is resumed after each kill
---@field rounds? integer a lower limit than 100,000
---@field allowProblems? boolean they are in the result, and do not fail the test

---@class plugrun.SimulatedStep
---@field status "done"|"failed"|"uncertain"
---@field output any
---@field attempts integer
---@field error? string its code
---@field undone boolean
---@field calls? plugrun.SimulatedStep[] one for each call of a signal's handler, or use after `forget`

---@class plugrun.Expectation
---@field status? string
---@field outputs? table<string, table> some of them, by plug id
---@field error? string its code; without one, none is expected
---@field runs? integer with the teardown
---@field steps? table<string, table|false> some of each one's fields, or false if it must not run

---@class plugrun.SimulatedSession
---@field id string
---@field status string
---@field state table what `plugrun show --json` gives
---@field history table[] its events
---@field steps table<string, plugrun.SimulatedStep> by "PLUG/NAME"
---@field error? plugrun.Error
---@field expect fun(expected: plugrun.Expectation)

---@class plugrun.Simulation
---@field root plugrun.SimulatedSession
---@field children plugrun.SimulatedSession[] oldest first
---@field problems string[]
---@field unsentSignals string[]
---@field unusedMocks string[]
---@field time integer in milliseconds, up to the last event
---@field crashPoints integer
---@field host plugrun.TestHost
---@field expect fun(expected: plugrun.Expectation) of the root

return testing
