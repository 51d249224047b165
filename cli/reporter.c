#include "cli/reporter.h"

#include "base/json.h"
#include "base/text.h"
#include "host/real.h"
#include "runner/journal.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PROGRESS_AFTER = 400, PROGRESS_STEP = 100, LONGEST_DETAIL = 200 };

static void print(const char *text) {
    real_host_print(STDERR_FILENO, bytes_of(text));
}

static void clear_progress(Reporter *reporter) {
    if (reporter->progress_shown)
        print("\r\033[K");
    reporter->progress_shown = false;
}

static void print_line(Reporter *reporter, const char *line) {
    SCOPED_ARENA(scratch);
    clear_progress(reporter);

    print(arena_printf(&scratch, "%s%s\n", reporter->mid_line ? "\n" : "", line));
    reporter->mid_line = false;
}

void reporter_say(Reporter *reporter, Style style, const char *format, ...) {
    SCOPED_ARENA(scratch);
    va_list arguments;
    va_start(arguments, format);
    const char *text = harmless(&scratch, arena_vprintf(&scratch, format, arguments), true);
    va_end(arguments);
    if (!reporter->json)
        print_line(reporter,
                   arena_printf(&scratch, "%s %s",
                                styled(&scratch, STDERR_FILENO, style, "plugrun:"), text));
}

void reporter_error(Reporter *reporter, const Error *error) {
    SCOPED_ARENA(scratch);
    Value *line = value_object(&scratch);
    value_add(line, "error", error_to_value(&scratch, error));
    if (reporter->json)
        print_line(reporter, json_print(&scratch, line));
    reporter_say(reporter, RED, "%s", error->message);
}

// A plug's own code is worth showing; plugrun's add nothing to their messages.
static void say_failure(Reporter *reporter, Style style, const char *prefix, const Value *error) {
    const char *code = value_get_text(error, "code"), *message = value_get_text(error, "message");
    int first_line = (int)strcspn(message, "\n");
    if (text_equal(code, E_PLUG_ERROR))
        reporter_say(reporter, style, "%s%s", prefix, message);
    else
        reporter_say(reporter, style, "%s%.*s [%s]%s", prefix, first_line, message, code,
                     message + first_line);
}

const char *pause_text(Arena *arena, const Value *run) {
    const char *reason = value_get_text(value_get(run, "pause"), "reason");
    int exit = (int)value_integer(value_get(run, "exit"));
    return exit && text_equal(reason, "exited") ? arena_printf(arena, "exited %d", exit) : reason;
}

static void say_finished(Reporter *reporter, const char *id, const Value *data) {
    SCOPED_ARENA(scratch);
    const Value *error = value_get(data, "error");
    const char *status = value_get_text(data, "status");
    if (error)
        say_failure(reporter, RED, "", error);
    if (text_equal(status, "paused") && reporter->has_parked && !error)
        reporter_say(
            reporter, DIM,
            "%s is paused (waiting); `plugrun signal` or `plugrun gc` resumes it when that is over",
            id);
    else if (text_equal(status, "paused"))
        reporter_say(reporter, DIM,
                     "%s is paused (%s); `plugrun resume %s` or `plugrun teardown %s`", id,
                     pause_text(&scratch, data), id, id);
    else if (error && reporter->tearing_down)
        reporter_say(reporter, YELLOW,
                     "%s is still ending; run `plugrun teardown %s` again, or add %s", id, id,
                     text_equal(value_get_text(error, "code"), E_UNSAVED_WORK)
                         ? "--discard to give that work up"
                         : "--reload for today's code of its plugs, or --force to go past");
}

static void say_ended(Reporter *reporter, const char *id, const Value *leftovers) {
    SCOPED_ARENA(scratch);
    if (value_count(leftovers))
        reporter_say(reporter, YELLOW, "%s has ended, but these may be left:\n  %s", id,
                     text_join(&scratch, value_strings(&scratch, leftovers).items, "\n  "));
    else
        reporter_say(reporter, DIM, "%s has ended", id);
}

static void say_log(Reporter *reporter, const Value *data) {
    const char *level = value_get_text(data, "level"), *plug = value_get_text(data, "plug");
    const char *child = value_get_text(data, "child");
    bool plain = text_equal(level, "info");
    if (!text_equal(level, "debug"))
        reporter_say(reporter, plain ? DIM : YELLOW, "%s%s%s%s%s%s", child ? child : "",
                     child ? ": " : "", plug ? plug : "", plug ? ": " : "",
                     plain                       ? ""
                     : text_equal(level, "warn") ? "warning: "
                                                 : "error: ",
                     value_get_text(data, "message"));
}

static const char *field(Arena *arena, const Value *data, const char *name) {
    const Value *value = value_get(data, name);
    return value ? text_cut(arena, harmless(arena, json_plain(arena, value), false), LONGEST_DETAIL)
                 : "";
}

const char *waiting_text(Arena *arena, const Value *wait) {
    const char *until = value_get_text(wait, "until");
    return arena_printf(arena, "%s waits for the %s %s%s%s", value_get_text(wait, "plug"),
                        value_get_text(wait, "kind"), value_get_text(wait, "name"),
                        until ? ", until " : "", until ? until : "");
}

static void say_work_event(Reporter *reporter, const char *id, const char *type,
                           const Value *data) {
    SCOPED_ARENA(scratch);
    Arena *arena = &scratch;
    if (text_equal(type, "tool.started"))
        reporter_say(reporter, DIM, "%s %s", field(arena, data, "name"),
                     field(arena, data, "input"));
    else if (text_equal(type, "permission.requested"))
        reporter_say(reporter, YELLOW, "the agent asks to use %s %s", field(arena, data, "tool"),
                     field(arena, data, "input"));
    else if (text_equal(type, "permission.decided"))
        reporter_say(reporter, YELLOW, "%s by the %s",
                     value_true(value_get(data, "allowed")) ? "allowed" : "denied",
                     text_equal(value_get_text(data, "by"), "config")
                         ? "config's `permissions` and `allow`"
                         : "operator");
    else if (text_equal(type, "agent.retrying") || text_equal(type, "plug.retrying"))
        reporter_say(reporter, YELLOW, "%s; trying again in %s",
                     field(arena, value_get(data, "error"), "message"),
                     duration_text(arena, value_integer(value_get(data, "delay"))));
    else if (text_equal(type, "agent.finished") && value_get(data, "again"))
        reporter_say(reporter, DIM, "the agent had finished already; give it more with --prompt");
    else if (text_equal(type, "step.failed") && value_get(data, "retryIn"))
        reporter_say(reporter, YELLOW, "step %s: %s; trying again in %s",
                     field(arena, data, "step"), field(arena, value_get(data, "error"), "message"),
                     duration_text(arena, value_integer(value_get(data, "retryIn"))));
    else if (text_equal(type, "wait.started") && !text_equal(value_get_text(data, "kind"), "retry"))
        reporter_say(reporter, DIM, "%s", waiting_text(arena, data));
    else if (text_equal(type, "session.held"))
        reporter_say(reporter, YELLOW, "%s is on hold until `plugrun release %s`", id, id);
    else if (text_equal(type, "child.started") || text_equal(type, "child.finished"))
        reporter_say(reporter, DIM, "child %s is %s", field(arena, data, "child"),
                     value_get(data, "status") ? field(arena, data, "status") : "started");
}

static void say_event(Reporter *reporter, const Session *session, const Event *event) {
    SCOPED_ARENA(scratch);
    const char *type = event->type, *plug = value_get_text(event->data, "plug");
    const Value *data = event->data;
    if (reporter->json && event->seq)
        print_line(reporter, json_print(&scratch, event_to_value(&scratch, event)));
    if (text_equal(type, "wait.started") || text_equal(type, "run.started"))
        reporter->has_parked = value_true(value_get(data, "parked"));
    if (text_equal(type, "log")) {
        say_log(reporter, data);
    } else if (text_equal(type, "plug.failed") &&
               !((event->seq || reporter->as_guest) && value_true(value_get(data, "decisive")))) {
        say_failure(reporter, YELLOW,
                    arena_printf(&scratch, "%splug %s: ",
                                 value_true(value_get(data, "passed")) ? "going on past " : "",
                                 plug),
                    value_get(data, "error"));
    } else if (!event->seq) {
        return;
    } else if (text_equal(type, "run.started")) {
        reporter->tearing_down = text_equal(value_get_text(data, "kind"), "teardown");
        if (reporter->announce_id && event->run == 1)
            reporter_say(reporter, DIM, "the session's id is %s", session->id);
        if (reporter->has_ordered)
            reporter_say(reporter, DIM, "%s runs on %s", session->id, session->node);
        reporter->has_ordered = false;
    } else if (text_equal(type, "run.ordered")) {
        reporter->has_ordered = true;
    } else if (text_equal(type, "run.crashed")) {
        reporter_say(reporter, YELLOW, "the runner of %s had died; that run's processes are ended",
                     session->id);
    } else if (text_equal(type, "run.interrupted")) {
        reporter_say(reporter, YELLOW, "%s; a second signal leaves at once",
                     reporter->tearing_down ? "finishing the teardown first" : "stopping");
    } else if (text_equal(type, "plug.skipped")) {
        reporter_say(reporter, YELLOW, "skipping plug %s", plug);
    } else if (text_equal(type, "run.finished")) {
        say_finished(reporter, session->id, data);
    } else if (text_equal(type, "session.ended")) {
        say_ended(reporter, session->id, value_get(data, "leftovers"));
    } else {
        say_work_event(reporter, session->id, type, data);
    }
}

static bool is_time_to_detach(const Reporter *reporter, const Event *event) {
    const char *type = event->type;
    if (reporter->detaches == DETACH_WHEN_SET_UP && text_equal(type, "wait.started"))
        return !value_true(value_get(event->data, "parked")) &&
               !text_equal(value_get_text(event->data, "kind"), "retry");
    if (reporter->detaches == DETACH_WHEN_BEGUN)
        return text_equal(type, "run.started");
    return reporter->detaches == DETACH_WHEN_SET_UP &&
           text_index(
               PLUGRUN_LIST("agent.started", "agent.resumed", "session.held", "child.awaited"),
               type) >= 0;
}

static void on_event(Observer *observer, const Session *session, const Event *event) {
    Reporter *reporter = (Reporter *)observer;
    if (reporter->detaches == DETACH_NEVER || reporter->detaches == DETACH_WHEN_SET_UP)
        say_event(reporter, session, event);
    if (!event->seq || !is_time_to_detach(reporter, event))
        return;
    if (reporter->detaches == DETACH_WHEN_SET_UP)
        reporter_say(reporter, DIM,
                     "%s is running; `plugrun logs %s --follow`, `attach`, `wait` or `stop` it",
                     session->id, session->id);
    reporter->detaches = DETACHED;
    observer->progress = NULL;
    observer->has_left = true;
    real_host_detach();
}

static int on_output(Observer *observer, Stream stream, Bytes bytes) {
    Reporter *reporter = (Reporter *)observer;
    int descriptor = stream == STREAM_OUT ? STDOUT_FILENO : STDERR_FILENO;
    if (reporter->detaches == DETACHED)
        return 0;
    clear_progress(reporter);
    if (stream == STREAM_ERR || reporter->one_stream)
        reporter->mid_line = bytes.data[bytes.size - 1] != '\n';
    return real_host_print(descriptor, bytes);
}

static void on_progress(Observer *observer, const char *plug, Millis elapsed) {
    static const char *const frames[] = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
    Reporter *reporter = (Reporter *)observer;
    Millis step = elapsed / PROGRESS_STEP;
    if (!plug)
        clear_progress(reporter);
    if (elapsed < PROGRESS_AFTER || reporter->mid_line ||
        (reporter->progress_shown && step == reporter->progress_at))
        return;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp()) // the line is the shell's now
        return;
    SCOPED_ARENA(scratch);
    const char *time = elapsed < MINUTE ? arena_printf(&scratch, "%.1fs", (double)elapsed / SECOND)
                                        : duration_text(&scratch, elapsed);
    print(arena_printf(&scratch, "\r%s %s %s\033[K", frames[(size_t)step % COUNT(frames)], plug,
                       styled(&scratch, STDERR_FILENO, DIM, time)));
    reporter->progress_shown = true;
    reporter->progress_at = step;
}

void reporter_open(Reporter *reporter, bool json) {
    bool shows_progress = !json && style_is_terminal(STDERR_FILENO);
    *reporter = (Reporter){.observer = {on_event, on_output, shows_progress ? on_progress : NULL},
                           .json = json};
}

// Two streams to one place share a pipe, or their order would be lost.
void reporter_route_agent(Reporter *reporter, Route routes[STREAM_COUNT]) {
    struct stat out, err;
    bool interactive = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);
    bool same = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                out.st_dev == err.st_dev && out.st_ino == err.st_ino;
    reporter->one_stream = same;
    routes[STREAM_OUT] = interactive ? ROUTE_INHERIT : ROUTE_SINK;
    routes[STREAM_ERR] = interactive && isatty(STDERR_FILENO) ? ROUTE_INHERIT
                         : same                               ? ROUTE_MERGED
                                                              : ROUTE_SINK;
}
