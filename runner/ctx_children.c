// A plug's calls on child sessions.
#include "base/text.h"
#include "runner/children.h"
#include "runner/hook.h"

#include <sys/param.h>

Error *plugrun_children_start(Ctx *ctx, const char *name, const plugrun_child_options *options,
                              const char **id) {
    Child *child = NULL;
    if (ctx->run->kind == RUN_TEARDOWN || ctx->run->is_probe)
        return error_new(E_MISUSE, "only onSession can start a child");
    TRY(hook_call(ctx, "children.start", name));
    TRY(children_start(ctx->run, name, options ? options : &(plugrun_child_options){0}, NULL,
                       &child));
    if (id)
        *id = value_get_text(child->record, "id");
    return NULL;
}

static Error *find_child(Ctx *ctx, const char *call, const char *name, Child **child) {
    Strings names = {0};
    TRY(hook_call(ctx, call, name));
    TRY(children_load(ctx->run));
    EACH (each, &ctx->run->children->all)
        PUSH(&ctx->results, &names, (*each)->name);
    if (!(*child = children_find(ctx->run, name)))
        return error_new(E_NO_SESSION, "no child \"%s\" has been started%s", name,
                         text_suggest(&ctx->results, name, names.items));
    return NULL;
}

Error *plugrun_children_wait(Ctx *ctx, const char *name, Millis timeout, bool allow_blocked,
                             const Value **report) {
    Millis deadline = hook_deadline_in(ctx, timeout > 0 ? timeout : NEVER);
    Child *child = NULL;
    TRY(find_child(ctx, "children.wait", name, &child));
    for (bool is_first = true;; is_first = false) {
        TRY(children_look(ctx->run, child));
        if (child->report)
            break;
        if (is_first)
            value_add_string(ctx_event(ctx, "child.awaited"), "child", child->session.id);
        if (host_steady(ctx->run->host) >= deadline)
            return error_new(E_TIMEOUT, "child %s did not finish within %s", child->session.id,
                             duration_text(&ctx->results, timeout));
        TRY(hook_wait_long(ctx, MIN(deadline, child->next_look)));
    }
    *report = child->report;
    TRY(run_commit(ctx->run));
    return allow_blocked ? NULL : children_blocked_error(child);
}

Error *plugrun_children_cancel(Ctx *ctx, const char *name) {
    Child *child = NULL;
    TRY(find_child(ctx, "children.cancel", name, &child));
    hook_suspend(ctx);
    Error *error = children_cancel(ctx->run, child);
    hook_resume(ctx);
    return error;
}
