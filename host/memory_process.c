// The memory host's processes. A script says at once what a command does and answers; the runner
// hears of it when it waits, and waiting is what moves the clock.
#include "base/json.h"
#include "base/text.h"
#include "host/files.h"
#include "host/memory_parts.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { FIRST_PID = 1000, SHOWN_WORDS = 2 };

struct MemoryProcess {
    Process shown;
    ProcessSpec spec; // only its callbacks and flags are valid after spawning
    const Value *call;
    MemoryAnswer answer;
    Millis exits_at;
    int actor;
    const MemoryThread *thread; // that hears of it
    Channel *far_end;
    MemoryHost *host;
    bool has_spoken, released;
};

// NULL for the first, which it is even before there are others.
static const MemoryThread *own_thread(const MemoryHost *host) {
    return host->running && host->running->body ? host->running : NULL;
}

void memory_host_script(MemoryHost *host, const char *const *pattern, MemoryScript *script,
                        void *context) {
    const char *const *words =
        value_strings(&host->arena, value_of_strings(&host->arena, pattern)).items;
    PUSH(&host->arena, &host->rules, (MemoryRule){words, script, context});
}

static bool matches(const char *const *pattern, const char *const *argv) {
    for (; pattern && *pattern; pattern++, argv++)
        if (!*argv || !(text_equal(*pattern, "*") || text_equal(*pattern, *argv)))
            return false;
    return true;
}

static Error *refuse_unscripted(MemoryHost *host, const char *const *argv) {
    SCOPED_ARENA(scratch);
    Strings quoted = {0};
    for (size_t i = 0; argv[i] && i < SHOWN_WORDS; i++)
        PUSH(&scratch, &quoted, json_print(&scratch, value_string(&scratch, argv[i])));
    Error *error =
        error_new(E_UNSCRIPTED,
                  "the command `%s` is not scripted; add host.script({ %s }, { stdout = \"\" })",
                  text_command(&scratch, argv), text_join(&scratch, quoted.items, ", "));
    host->unscripted = error_first(host->unscripted, error_copy(error));
    return error;
}

static const Value *describe_call(Arena *arena, const ProcessSpec *spec) {
    Value *call = value_object(arena), *env = value_object(arena);
    for (const char *const *entry = spec->env; entry && *entry; entry++)
        value_add_string(env, arena_copy(arena, *entry, strcspn(*entry, "=")),
                         strchr(*entry, '=') + 1);
    value_add(call, "argv", value_of_strings(arena, spec->argv));
    value_add_string(call, "cwd", spec->cwd);
    value_add(call, "env", env);
    value_add_string(call, "restart",
                     spec->restart == RESTART_ALWAYS ? "always"
                     : spec->restart                 ? "on-failure"
                                                     : NULL);
    value_add_string(call, "input", arena_copy(arena, spec->input.data, spec->input.size));
    return call;
}

static void speak(MemoryProcess *process) {
    const ProcessSpec *spec = &process->spec;
    const Bytes streams[] = {process->answer.out, process->answer.err};
    if (process->has_spoken)
        return;
    process->has_spoken = true;
    for (Stream stream = 0; stream < STREAM_COUNT; stream++) {
        bool by_channel = spec->talk == TALK_BY_TERMINAL || (spec->talk && stream == STREAM_OUT);
        if (by_channel)
            buffer_add(&process->shown.channel->input, streams[stream].data, streams[stream].size);
        else if (streams[stream].size)
            spec->on_output(spec->context,
                            spec->routes[stream] == ROUTE_MERGED ? STREAM_OUT : stream,
                            streams[stream]);
    }
}

static void finish(MemoryProcess *process, int code, int signal) {
    Process *shown = &process->shown;
    if (shown->gone)
        return;
    for (Stream stream = 0; stream < STREAM_COUNT && !process->released; stream++)
        process->spec.on_output(process->spec.context, stream, (Bytes){"", 0});
    shown->exited = shown->drained = shown->gone = true;
    shown->code = signal ? -1 : code;
    shown->signal = signal;
    if (process->far_end) {
        memory_channel_cut(process->host, process->far_end);
        process->far_end->ended = true;
    }
}

// Returns whether there was any news.
static bool catch_up(MemoryProcess *process, Millis now) {
    bool due = !process->shown.gone &&
               (process->exits_at <= now || (process->far_end && process->far_end->ended));
    bool news = due || (!process->has_spoken && !process->released);
    if (!process->released)
        speak(process);
    if (due)
        finish(process, process->answer.code, process->answer.signal);
    return news;
}

Channel *memory_host_far_end(MemoryHost *host) {
    return host->starting ? host->starting->far_end : NULL;
}

void memory_host_exit(MemoryHost *host, Channel *far_end, int code) {
    EACH (process, &host->processes) {
        if ((*process)->far_end == far_end) {
            (*process)->answer.code = code;
            (*process)->exits_at = 0;
        }
    }
    host->news++;
}

static Error *run_script(MemoryHost *host, const MemoryRule *rule, MemoryProcess *process) {
    MemoryAnswer *answer = &process->answer;
    if (process->spec.talk)
        process->shown.channel = memory_channel_pair(host, &process->far_end);
    host->starting = process;
    Error *error = rule->script(rule->context, process->call, answer);
    host->starting = NULL;
    TRY(error);
    answer->out.data = arena_copy(&host->arena, answer->out.data, answer->out.size);
    answer->err.data = arena_copy(&host->arena, answer->err.data, answer->err.size);
    process->exits_at = answer->delay == NEVER ? NEVER : host_steady(&host->host) + answer->delay;
    PUSH(&host->arena, &host->processes, process);
    const ProcessSpec *spec = &process->spec;
    if (!spec->outlives)
        return NULL;
    catch_up(process, host_steady(&host->host)); // while its callbacks' context is still there
    if (process->shown.gone && spec->on_unseen_end)
        spec->on_unseen_end(spec->context, &process->shown.identity,
                            !answer->code && !answer->signal);
    return NULL;
}

static Error *remove_tree(void *context, const Value *call, MemoryAnswer *answer) {
    const Value *argv = value_get(call, "argv");
    return files_remove(context, value_text(value_at(argv, value_count(argv) - 1)), true, true);
}

static Error *memory_spawn(Host *any, const ProcessSpec *spec, Process **spawned) {
    MemoryHost *host = memory_of(any);
    MemoryProcess *process = NEW(&host->arena, MemoryProcess);
    int pid = FIRST_PID + (int)++host->last_inode;
    *process = (MemoryProcess){
        .shown = {identity_of(arena_printf(&host->arena, "%d", pid)), pid},
        .spec = *spec,
        .call = describe_call(&host->arena, spec),
        .actor = host->actor,
        .thread = own_thread(host),
        .host = host,
    };
    MemoryRule rule = {0};
    EACH (each, &host->rules)
        rule = matches(each->pattern, spec->argv) ? *each : rule;
    if (spec->removes)
        rule = (MemoryRule){NULL, remove_tree, any};
    TRY(spec->on_record(spec->context, &process->shown.identity));
    if (!files_is_folder(any, spec->cwd))
        return error_system(ENOENT, "enter the folder %s", spec->cwd);
    if (!memory_step_begin(host))
        return error_system(EIO, "run %s", spec->argv[0]);
    value_push(host->calls, process->call);
    TRY(rule.script ? run_script(host, &rule, process) : refuse_unscripted(host, spec->argv));
    memory_step_end(host, STEP_DONE);
    *spawned = &process->shown;
    return NULL;
}

static void memory_stop(Host *host, Process *process) {
    if (memory_host_is_dead(memory_of(host)))
        return;
    catch_up((MemoryProcess *)process, host_steady(host));
    finish((MemoryProcess *)process, 0, SIGTERM);
}

static void memory_release(Host *host, Process *shown) {
    MemoryProcess *process = (MemoryProcess *)shown;
    process->released = true;
    host->ops->hang_up(host, shown->channel);
    if (!process->spec.outlives)
        finish(process, 0, SIGTERM);
}

static bool is_running(MemoryHost *host, const MemoryProcess *process) {
    return !process->shown.gone && process->exits_at > host_steady(&host->host);
}

static MemoryProcess *find_living(Host *host, const Identity *identity) {
    EACH (process, &memory_of(host)->processes)
        if (text_equal((*process)->shown.identity.text, identity->text))
            return is_running(memory_of(host), *process) ? *process : NULL;
    return NULL;
}

static bool memory_alive(Host *host, const Identity *identity) {
    return find_living(host, identity);
}

static bool memory_end(Host *host, const Identity *identity, Millis grace,
                       bool (*unaccounted)(void *), void *context) {
    MemoryProcess *process = find_living(host, identity);
    if (!process || !memory_step_begin(memory_of(host)))
        return !process;
    finish(process, 0, SIGTERM);
    memory_step_end(memory_of(host), STEP_DONE);
    return true;
}

// A thread hears only of its own processes, as a runner does.
static bool catch_up_all(MemoryHost *host, Millis *next_exit) {
    const MemoryThread *thread = own_thread(host);
    bool news = false;
    *next_exit = NEVER;
    EACH (each, &host->processes) {
        MemoryProcess *process = *each;
        if (process->thread != thread)
            continue;
        news |= catch_up(process, host_steady(&host->host));
        *next_exit = process->shown.gone ? *next_exit : MIN(*next_exit, process->exits_at);
    }
    return news;
}

static void memory_wait(Host *any, Millis deadline) {
    MemoryHost *host = memory_of(any);
    Millis next_exit;
    if (catch_up_all(host, &next_exit))
        return;
    // Only looking takes a moment too, or a loop that waits for a process that way would never end.
    Millis soonest = host_steady(any) + (next_exit != NEVER);
    memory_wait_until(host, MIN(MAX(deadline, soonest), next_exit));
    catch_up_all(host, &next_exit);
}

void memory_end_processes(MemoryHost *host, int actor) {
    EACH (process, &host->processes) {
        if ((*process)->actor != actor)
            continue;
        (*process)->released = true;
        if (!(*process)->spec.outlives)
            finish(*process, 0, SIGKILL);
    }
}

bool memory_is_listening(MemoryHost *host, int port) {
    EACH (process, &host->processes)
        if ((*process)->answer.port == port && is_running(host, *process))
            return true;
    return false;
}

const Value *memory_host_running(MemoryHost *host, Arena *arena) {
    Value *running = value_array(arena);
    EACH (process, &host->processes)
        if (is_running(host, *process))
            value_push(running, (*process)->call);
    return running;
}

void memory_add_process_ops(HostOps *ops) {
    ops->spawn = memory_spawn;
    ops->stop = memory_stop;
    ops->release = memory_release;
    ops->alive = memory_alive;
    ops->end = memory_end;
    ops->wait = memory_wait;
}
