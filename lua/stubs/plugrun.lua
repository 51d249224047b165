---@meta plugrun
-- The API of `require("plugrun")` and of a hook's `ctx`, for editors and as its reference.

---@alias plugrun.Duration string|number "500ms", "1h30m", or a number of milliseconds
---@alias plugrun.Mode string octal digits, such as "755"
---@alias plugrun.Words (string|number)[] a program and its arguments; no shell reads them
---@alias plugrun.Reason "idle"|"exited"|"interrupted"|"waiting"|"failed"|"closed"
---@alias plugrun.Hook fun(ctx: plugrun.Ctx, next: fun(): plugrun.Pause): plugrun.Pause?

---@class plugrun
---@field definePlug fun(definition: plugrun.Plug): plugrun.Plug
---@field defineAdapter fun(definition: plugrun.Adapter): plugrun.Adapter
---@field fail fun(code: string|plugrun.Error, message?: string) raises a plugrun.Error
---@field hash fun(bytes: string): string SHA-256, in hex
---@field schema plugrun.Schemas
---@field json plugrun.Json
local plugrun = {}

---@class plugrun.Plug
---@field name string its last part, after any "/", is the plug's id unless the config gives one
---@field description? string
---@field inputs? plugrun.Schema an object; without one, the plug takes no inputs
---@field outputs? plugrun.Schema an object; with one, references are checked before a start
---@field onSession? plugrun.Hook runs on the start run and on each resume
---@field onTeardown? plugrun.Hook must be safe to run again, and after a set-up that was cut short
---@field onRecall? fun(ctx: plugrun.Ctx) gives the agent again what is not stored; runs before onTeardown and for `plugrun exec`, and makes nothing
---@field onProbe? fun(ctx: plugrun.Ctx): ("ready"|"loggedIn")? before a start, with its inputs as written: vouches for the agent, or fails, and makes nothing

---What every failure is raised as. `tostring` shows both parts.
---@class plugrun.Error
---@field code string such as "ENOENT", "TIMEOUT" or "COMMAND_FAILED"
---@field message string
---@field kind? "infrastructure"|"defect"|"agent"|"capability"|"runaway"|"childBudget" by default, the code decides
---@field retryable? boolean whether another attempt may go better; the same as the kind "infrastructure"

---@class plugrun.Pause
---@field reason? plugrun.Reason
---@field mayResume? boolean false has the session torn down at once

---@class plugrun.Json
---@field encode fun(value: any): string with sorted keys
---@field decode fun(text: string): any
---@field array fun(list?: table): table marks a table as a list, for when it is empty
---@field null lightuserdata

---@class plugrun.Schema

---@class plugrun.SchemaOptions
---@field optional? boolean
---@field default? any
---@field description? string
---@field min? number|string of a number or a duration, or else of the length
---@field max? number|string
---@field volatile? boolean an output may differ from one run to the next
---@field script? boolean a string is shell source, so references in it are refused
---@field url? boolean a string may be a URL, so a password in it is refused before it is stored
---@field relativeToCwd? boolean a path resolves against the agent's folder

---@class plugrun.Schemas
---@field string fun(options?: plugrun.SchemaOptions): plugrun.Schema
---@field number fun(options?: plugrun.SchemaOptions): plugrun.Schema
---@field integer fun(options?: plugrun.SchemaOptions): plugrun.Schema
---@field boolean fun(options?: plugrun.SchemaOptions): plugrun.Schema
---@field any fun(options?: plugrun.SchemaOptions): plugrun.Schema
---@field path fun(options?: plugrun.SchemaOptions): plugrun.Schema arrives absolute
---@field duration fun(options?: plugrun.SchemaOptions): plugrun.Schema arrives in milliseconds
---@field secret fun(options?: plugrun.SchemaOptions): plugrun.Schema arrives as the secret's value
---@field enum fun(choices: string[], options?: plugrun.SchemaOptions): plugrun.Schema
---@field array fun(items: plugrun.Schema, options?: plugrun.SchemaOptions): plugrun.Schema
---@field map fun(items: plugrun.Schema, options?: plugrun.SchemaOptions): plugrun.Schema
---@field object fun(fields: table<string, plugrun.Schema>, options?: plugrun.SchemaOptions): plugrun.Schema
---@field toJsonSchema fun(schema: plugrun.Schema): table

---@class plugrun.StepOptions
---@field retry? { attempts?: integer, backoff?: plugrun.Duration } 3, and 2 s that double, by default
---@field timeout? plugrun.Duration of each attempt
---@field park? boolean to wait, the session pauses and holds no process

---@class plugrun.TaskOptions: plugrun.StepOptions
---@field id? string its name as a step; by default the task's
---@field input? plugrun.Schema
---@field output? plugrun.Schema
---@field runtime? string that a worker must have
---@field version? string likewise
---@field queueTimeout? plugrun.Duration for a worker to take it

---Its functions are called with a dot, and only while its hook runs.
---@class plugrun.Ctx
---@field inputs table<string, any> read-only
---@field plugId string
---@field session plugrun.Session
---@field run plugrun.Run
---@field agent plugrun.Agent
---@field outputs table<string, table<string, any>> by plug id; at teardown, the last values
---@field state plugrun.State
---@field log plugrun.Log
---@field host plugrun.Host
---@field exec fun(command: plugrun.Words, options?: plugrun.RunOptions): plugrun.Result starts it as the agent will be, and raises with its last output if it fails
---@field setOutput fun(name: string, value: any)
---@field resourceName fun(options?: { max?: integer, separator?: string }): string the same on each run, and no other session's; 63 and "-" by default
---@field privateDir fun(): string a folder for this plug and session, which goes when the session ends
---@field sharedDir fun(): string a folder that this kind of plug shares among all sessions on the machine
---@field offLimits fun(): { store: string[], sessions: string[] } what to keep an agent from: the store, and other live sessions' folders
---@field reserve fun(name: string): boolean takes it until the session ends, unless another session or plug has it
---@field keepOutOfLogs fun(value: string) for what only may be a secret: masked in kept logs and events, and nowhere else
---@field secret fun(value: string): string masked from now on, and never stored
---@field holdsSecret fun(value: any): boolean
---@field defer fun(callback: fun()) runs when the hook ends, however it does; last first
---@field pause fun(pause?: plugrun.Pause): plugrun.Pause return it from a hook or a handler
---@field poll fun(check: (fun(): any), options?: { timeout?: plugrun.Duration, interval?: plugrun.Duration }): any the first true result
---@field on fun(type: string, handler: fun(event: table): plugrun.Pause?) "*" matches every type
---@field after fun(delay: plugrun.Duration, handler: fun(): plugrun.Pause?) once, from the centre of the chain
---@field step fun(name: string, work: (fun(key: string): any), options?: plugrun.StepOptions): any done once; later runs get the recorded result
---@field undo fun(name: string, compensate: fun(key: string, result: any)) in onTeardown, once for each time that the step succeeded or may have
---@field forget fun(name: string) the next step of that name is done anew
---@field continueAsNew fun() ends this run, and begins one in which every step and wait is new
---@field sleep fun(name: string, duration: plugrun.Duration, options?: { park?: boolean }) keeps its deadline across runs
---@field awaitSignal fun(name: string, options?: { timeout?: plugrun.Duration, park?: boolean }): any its payload, or nil after the timeout
---@field onSignal fun(name: string, handler: fun(payload: any): plugrun.Pause?) for each one, while the agent works
---@field task fun(name: string, input: any, options?: plugrun.TaskOptions): any a step that an outside worker does
---@field usage fun(): { tokens: integer, time: integer, children: integer, held: boolean } over all runs
---@field report plugrun.Reports
---@field children plugrun.Children

---@class plugrun.Report
---@field status "done"|"blocked"|"cancelled" the last only for a child
---@field text string the agent's last answer, or why it is blocked
---@field result? any stands in for the text
---@field facts? table<string, table<string, any>> by plug id
---@field id? string of a child
---@field error? plugrun.Error that blocked a child

---@class plugrun.Reports
---@field get fun(): plugrun.Report? nil unless the agent has finished
---@field set fun(fields: { status?: string, text?: string, result?: any }) makes one, if need be
---@field addFact fun(name: string, value: any) does nothing if there is no report

---@class plugrun.Children
---@field start fun(name: string, options?: { prompt?: string, chain?: string, inputs?: table }): string its id; an earlier run's is found again
---@field wait fun(name: string, options?: { timeout?: plugrun.Duration, allowBlocked?: boolean }): plugrun.Report raises CHILD_BLOCKED unless it is done
---@field cancel fun(name: string) stops it and tears it down
---@field limit fun(most: integer) for the rest of this run

---@class plugrun.Adapter
---@field name string
---@field command? string[] for a config that gives none
---@field probe? fun(ctx: plugrun.Ctx, wire: plugrun.Wire, request: plugrun.AgentRequest) fails if the agent is not ready; sends no prompt
---@field open fun(ctx: plugrun.Ctx, wire: plugrun.Wire, request: plugrun.AgentRequest): plugrun.Conversation

---@class plugrun.AgentRequest
---@field command string[]
---@field cwd string
---@field model? string
---@field effort? string
---@field options table<string, any>
---@field conversation? string the id of the one to go on with
---@field instructions? string for its system prompt
---@field tools? string[] the command of the MCP server that has the delegate tool

---The agent's process. In its messages, a member that is null is left out.
---@class plugrun.Wire
---@field start fun(arguments?: plugrun.Words) after the agent's command
---@field stop fun() so that `open` can start it again
---@field send fun(message: table)
---@field next fun(): table waits for a message, which `receive` then does not get
---@field emit fun(type: string, fields?: table)

---@class plugrun.Conversation
---@field id? string by which a later run can go on with it
---@field resumed? boolean it is the one that the request named
---@field canResume? boolean true by default
---@field receive fun(message: table)
---@field prompt fun(text: string) begins a turn, which the event agent.idle ends
---@field steer? fun(text: string): boolean? unless it returns true, the text is the next turn
---@field interrupt? fun()
---@field decide? fun(id: any, allowed: boolean) answers a permission.requested

---@class plugrun.Session
---@field id string
---@field parent? string
---@field project string the config's folder
---@field fresh boolean it was started with --fresh

---@class plugrun.Run
---@field kind "start"|"resume"|"teardown"|"exec"|"probe" the last two only in onRecall and onProbe
---@field number integer
---@field recovered boolean the run before this one crashed
---@field discard boolean this teardown may destroy unsaved work

---How the agent, and the commands of plugs further in, will start.
---@class plugrun.Agent
---@field cwd string
---@field env table<string, string|number|nil> reads through to the inherited one; nil unsets
---@field command plugrun.Words?
---@field wrap fun(command: plugrun.Words) goes in front of the command, inside outer wrappers
---@field lendEnv fun(name: string, value: string) sets a variable whose value is not stored; onRecall has to give it again

---JSON, for this plug and session. A write is on the disk when it returns.
---@class plugrun.State
---@field get fun(key: string): any
---@field set fun(key: string, value: any)
---@field delete fun(key: string)

---Each takes its arguments as `print` does. `debug` goes to the journal only.
---@class plugrun.Log
---@field debug fun(...: any)
---@field info fun(...: any)
---@field warn fun(...: any)
---@field error fun(...: any)

---@class plugrun.Host
---@field fs plugrun.Fs
---@field process plugrun.Processes
---@field clock plugrun.Clock
---@field env plugrun.Env
---@field random plugrun.Random
---@field lock plugrun.Locks
---@field net plugrun.Net
---@field http plugrun.Http

---@class plugrun.Stat
---@field type "file"|"directory"|"symlink"|"other"
---@field mode plugrun.Mode
---@field size integer
---@field modified integer milliseconds since 1970
---@field created integer the last change, on a disk that does not keep it
---@field identity string differs for a file that was made anew under the same name

---Relative paths resolve against the config's folder.
---@class plugrun.Fs
---@field mkdir fun(path: string, options?: { recursive?: boolean, mode?: plugrun.Mode }): boolean false if it held somebody else's contents, which `rm` will leave
---@field rm fun(path: string, options?: { recursive?: boolean, force?: boolean, background?: boolean }) with `force`, it may be missing; with `background`, a large tree is left to a job
---@field stat fun(path: string, options?: { follow?: boolean }): plugrun.Stat
---@field exists fun(path: string): boolean a broken link does
---@field readFile fun(path: string): string
---@field writeFile fun(path: string, contents: string, options?: { append?: boolean, exclusive?: boolean, durable?: boolean, mode?: plugrun.Mode })
---@field readdir fun(path: string): string[] sorted
---@field rename fun(from: string, to: string)
---@field copy fun(from: string, to: string) a file or a tree, with links and modes; it can be run again
---@field symlink fun(target: string, path: string)
---@field readlink fun(path: string): string
---@field chmod fun(path: string, mode: plugrun.Mode)
---@field sync fun(path: string) puts a file, or a folder's list of names, on the disk

---@class plugrun.ProcessOptions
---@field cwd? string
---@field env? table<string, string|number|false> false unsets
---@field input? string
---@field echo? boolean show and log the output as it comes; `stdout` is then only its end
---@field terminal? boolean it may ask the user for something
---@field finishes? boolean SIGTERM is held back from it, so it has the grace period to finish
---@field asAgent? boolean with the agent's folder, environment and wrappers; `exec` always is, and does not take it

---@class plugrun.RunOptions: plugrun.ProcessOptions
---@field timeout? plugrun.Duration

---@class plugrun.SpawnOptions: plugrun.ProcessOptions
---@field lifetime? "run"|"session"|"job"
---@field restart? "never"|"on-failure"|"always" after 0.1 s at first, and at most 10 s
---@field name? string names its log; spawning a "session" process of that name again finds it

---@class plugrun.Result
---@field code? integer
---@field signal? integer
---@field stdout string
---@field stderr string

---@class plugrun.Processes
---@field run fun(command: plugrun.Words, options?: plugrun.RunOptions): plugrun.Result in the config's folder
---@field spawn fun(command: plugrun.Words, options?: plugrun.SpawnOptions): plugrun.Process a job gives no handle
---@field find fun(name: string): plugrun.Process? one that lasts until teardown, if it is running

---@class plugrun.Process
---@field pid? integer missing if an earlier run started it
---@field wait fun(options?: { timeout?: plugrun.Duration }): plugrun.Result
---@field stop fun() ends it with all its descendants
---@field running fun(): boolean
---@field restarts fun(): integer that this run has seen
---@field output fun(): string the last 64 KiB of both streams, masked

---@class plugrun.Net
---@field isFree fun(port: integer): boolean
---@field canConnect fun(port: integer, host?: string): boolean on this machine by default

---@class plugrun.Request
---@field headers? table<string, string|number>
---@field body? string
---@field json? any in place of `body`
---@field timeout? plugrun.Duration a minute by default

---@class plugrun.Response
---@field status integer
---@field headers table<string, string> by their names in lower case
---@field body string

---Redirects are not followed.
---@class plugrun.Http
---@field request fun(method: string, url: string, options?: plugrun.Request): plugrun.Response whatever its status
---@field json fun(method: string, url: string, options?: plugrun.Request): any the decoded answer; a status such as 404 raises "HTTP_404"
---@field escape fun(text: string): string for a part of a URL

---@class plugrun.Clock
---@field now fun(): integer milliseconds since 1970
---@field sleep fun(duration: plugrun.Duration)

---@class plugrun.Env
---@field get fun(name: string): string?

---@class plugrun.Random
---@field bytes fun(count: integer): string
---@field hex fun(bytes: integer): string
---@field integer fun(low: integer, high: integer): integer

---Shared by every session on the machine, and released when the hook ends at the latest.
---@class plugrun.Locks
---@field acquire fun(name: string, options?: { timeout?: plugrun.Duration })
---@field release fun(name: string)
---@field with fun(name: string, action: (fun(): ...), options?: { timeout?: plugrun.Duration }): ...

return plugrun
