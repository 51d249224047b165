// Times each call in plugrun.h, as calls.lua does, and writes a line of name and microseconds for
// each. What a call returns lasts as long as the hook, and makes a fork slow, so commands come
// first.
#include <plugrun.h>

#include <stdlib.h>
#include <string.h>

enum { TIME_FOR_EACH = 200 };

static void must(plugrun_error *error) {
    if (error)
        abort();
}

static void note(plugrun_ctx *ctx, const char *name, int64_t began, int count) {
    const char *line = plugrun_format(ctx, "%s\t%f\n", name,
                                      (double)(plugrun_clock_now(ctx) - began) * 1000 / count);
    must(plugrun_fs_write_file(ctx, "times", (plugrun_bytes){line, strlen(line)},
                               &(plugrun_fs_options){.append = true}));
}

#define TIME(name, ...)                                             \
    do {                                                            \
        int n = 0;                                                  \
        int64_t began = plugrun_clock_now(ctx);                     \
        for (; plugrun_clock_now(ctx) < began + TIME_FOR_EACH; n++) \
            __VA_ARGS__;                                            \
        note(ctx, name, began, n);                                  \
    } while (0)

#define NUMBERED(prefix) plugrun_format(ctx, prefix "%d", n)

static plugrun_error *give(plugrun_ctx *ctx, const char *key, void *value,
                           const plugrun_value **result) {
    *result = value;
    return NULL;
}

// clang-format off
static plugrun_error *on_session(plugrun_ctx *ctx) {
    const plugrun_fs_options all = {.recursive = true};
    const char *url = plugrun_env_get(ctx, "URL"), *name = NULL, *const *names = NULL;
    int port = (int)strtol(strrchr(url, ':') + 1, NULL, 10);
    const plugrun_value *value = NULL;
    plugrun_process *process = NULL;
    plugrun_bytes text, read;
    plugrun_result result;
    plugrun_response response;
    plugrun_stat stat;
    char noise[16];
    bool yes;
    plugrun_secret(ctx, "sk-live-4f9a2c7e1b8d");
    must(plugrun_fs_read_file(ctx, "text", &text));
    const plugrun_value *string = plugrun_string(ctx, text.data);

    TIME("children.start, wait, cancel",
         must(plugrun_children_start(ctx, NUMBERED("c"), &(plugrun_child_options){.chain = "bare"}, &name)),
         must(plugrun_children_wait(ctx, NUMBERED("c"), 0, false, &value)), must(plugrun_children_cancel(ctx, NUMBERED("c"))));
    TIME("exec", must(plugrun_exec(ctx, PLUGRUN_LIST("true"), NULL, &result)));
    TIME("process.run, in and out",
         must(plugrun_process_run(ctx, PLUGRUN_LIST("cat"), &(plugrun_process_options){.input = text}, &result)));
    TIME("process.spawn, stop", must(plugrun_process_spawn(ctx, PLUGRUN_LIST("sleep", "9"), NULL, &process)),
         must(plugrun_process_stop(process)));
    TIME("fs.mkdir, fs.rm", must(plugrun_fs_mkdir(ctx, "made", NULL, NULL)), must(plugrun_fs_rm(ctx, "made", &all)));
    TIME("fs.stat, fs.exists", must(plugrun_fs_stat(ctx, "tree", NULL, &stat)), must(plugrun_fs_exists(ctx, "tree", &yes)));
    TIME("fs.writeFile", must(plugrun_fs_write_file(ctx, "file", text, NULL)));
    TIME("fs.readFile", must(plugrun_fs_read_file(ctx, "file", &read)));
    TIME("fs.readdir", must(plugrun_fs_readdir(ctx, "tree", &names)));
    TIME("fs.rename twice", must(plugrun_fs_rename(ctx, "file", "other")), must(plugrun_fs_rename(ctx, "other", "file")));
    TIME("fs.copy, fs.rm of a tree", must(plugrun_fs_copy(ctx, "tree", "copy")), must(plugrun_fs_rm(ctx, "copy", &all)));
    TIME("fs.symlink, fs.readlink, fs.rm", must(plugrun_fs_symlink(ctx, "file", "link")),
         must(plugrun_fs_readlink(ctx, "link", &name)), must(plugrun_fs_rm(ctx, "link", NULL)));
    TIME("fs.chmod, fs.sync", must(plugrun_fs_chmod(ctx, "file", 0644)), must(plugrun_fs_sync(ctx, "file")));
    TIME("process.find", must(plugrun_process_find(ctx, "none", &process)));
    TIME("http.request, in and out", must(plugrun_http_request(ctx, "POST", url, &(plugrun_request){.body = text}, &response)));
    TIME("clock, env, random", plugrun_clock_now(ctx), plugrun_env_get(ctx, "URL"),
         plugrun_random_bytes(ctx, noise, sizeof noise));
    TIME("lock.acquire, lock.release", must(plugrun_lock_acquire(ctx, "l", 0)), plugrun_lock_release(ctx, "l"));
    TIME("state.set", must(plugrun_state_set(ctx, "k", string)));
    TIME("state.get", must(plugrun_state_get(ctx, "k", &value)));
    TIME("step", must(plugrun_step(ctx, NUMBERED("s"), give, (void *)string, NULL, &value)));
    TIME("sleep", must(plugrun_sleep(ctx, NUMBERED("w"), 0, false)));
    TIME("setOutput", must(plugrun_set_output(ctx, "o", plugrun_number(ctx, n))));
    TIME("log", plugrun_log(ctx, PLUGRUN_DEBUG, "a line"));
    TIME("reserve", must(plugrun_reserve(ctx, NUMBERED("r"), &yes)));
    TIME("resourceName, privateDir, sharedDir", must(plugrun_resource_name(ctx, 0, NULL, &name)),
         must(plugrun_private_dir(ctx, &name)), must(plugrun_shared_dir(ctx, &name)));
    TIME("offLimits", must(plugrun_off_limits(ctx, &value)));
    TIME("holdsSecret", plugrun_holds_secret(ctx, string));
    TIME("usage, report.get", must(plugrun_usage(ctx, &value)), must(plugrun_report_get(ctx, &value)));
    TIME("net.isFree, net.canConnect", must(plugrun_net_is_free(ctx, port, &yes)),
         must(plugrun_net_can_connect(ctx, port, "127.0.0.1", &yes)));
    return plugrun_next(ctx);
}
// clang-format on

const plugrun_plug plugrun_export = {.abi = PLUGRUN_ABI, .name = "calls", .on_session = on_session};
