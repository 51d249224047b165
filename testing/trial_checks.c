// What a trial looks for: when the agent would start, and after a teardown.
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "host/files.h"
#include "testing/trial.h"

#include <stdlib.h>
#include <string.h>

#define WORK_FILE "the-agents-work"
#define NEIGHBOUR "somebody-elses"

void trial_find(Trial *trial, FindingKind kind, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!trial->findings[kind])
        trial->findings[kind] = arena_vprintf(&trial->arena, format, arguments);
    va_end(arguments);
}

static void ask(Trial *trial, plugrun_host_callback *callback, FindingKind kind,
                const char *prefix) {
    Error *error = callback ? callback(trial->host, trial->options->argument) : NULL;
    if (error)
        trial_find(trial, kind, "%s: %s", prefix, error->message);
    error_free(error);
}

static int compare_paths(const void *key, const void *item) {
    return strcmp(key, *(const char *const *)item);
}

static bool has(const Strings *sorted, const char *path) {
    return sorted->count && bsearch(path, sorted->items, sorted->count, sizeof path, compare_paths);
}

static Host *world_of(Trial *trial) {
    return &trial->host->memory->host;
}

static bool is_kept(Trial *trial, const char *path) {
    for (const char *const *kept = trial->options->keeps; kept && *kept; kept++) {
        const char *whole = path_resolve(&trial->arena, trial->host->plan.project, *kept);
        if (text_ends(*kept, "/.") ? text_equal(path, whole) : path_within(path, whole))
            return true;
    }
    return false;
}

static bool copy_file(Trial *trial, const char *path, FileCopy *copy) {
    Host *world = world_of(trial);
    FileInfo info;
    *copy = (FileCopy){path, {"", 0}};
    if (world->ops->stat(world, path, false, &info) != 0 || info.kind != FILE_REGULAR)
        return false;
    copy->mode = info.mode;
    return !error_dropped(files_read(world, &trial->arena, path, &copy->contents));
}

static const FileCopy *find_copy(const FileCopies *copies, const char *path) {
    EACH (copy, copies)
        if (text_equal(copy->path, path))
            return copy;
    return NULL;
}

static bool begins(const FileCopy *whole, const FileCopy *part) {
    return part->contents.size <= whole->contents.size &&
           memcmp(whole->contents.data, part->contents.data, part->contents.size) == 0;
}

static bool are_alike(const FileCopy *a, const FileCopy *b) {
    return a->mode == b->mode && a->contents.size == b->contents.size && begins(a, b);
}

void trial_note_file(Trial *trial, const char *path) {
    FileCopy copy;
    if (has(&trial->before, path) && !find_copy(&trial->touched, path) &&
        copy_file(trial, arena_string(&trial->arena, path), &copy))
        PUSH(&trial->arena, &trial->touched, copy);
}

// Parents that a recursive mkdir made on the way are nobody's.
static Strings made_of(Trial *trial, const Strings *all) {
    Strings made = {0};
    EACH (path, all)
        if (!has(&trial->before, *path) && !path_within(*path, trial->host->runner.home) &&
            text_index(trial->parents.items, *path) < 0 &&
            !text_equal(path_name(*path), WORK_FILE) && !is_kept(trial, *path))
            PUSH(&trial->arena, &made, *path);
    return made;
}

static const char *first_missing(const Strings *wanted, const Strings *present) {
    EACH (item, wanted)
        if (text_index(present->items, *item) < 0)
            return *item;
    return "";
}

static void check_outputs(Trial *trial, Scene *scene) {
    Arena *arena = &trial->arena;
    const Value *outputs = value_copy(arena, plugrun_harness_get(trial->harness, "outputs"));
    EACH_MEMBER (plug, outputs) {
        const Schema *declared = plan_find(&trial->harness->plan, plug->key)->plug->outputs;
        EACH_MEMBER (output, plug->value) {
            const Schema *field = schema_field(declared, output->key);
            const Value *earlier =
                value_get(value_get(trial->first_outputs, plug->key), output->key);
            PUSH(arena, &scene->outputs, arena_printf(arena, "%s.%s", plug->key, output->key));
            if (earlier && !value_equal(earlier, output->value) && !(field && field->is_volatile))
                trial_find(
                    trial, FINDING_OUTPUT_CHANGED,
                    "the output %s.%s changes from %s to %s; if it may, declare it `volatile`",
                    plug->key, output->key, json_print(arena, earlier),
                    json_print(arena, output->value));
        }
        EACH_MEMBER (earlier, value_get(trial->first_outputs, plug->key)) {
            const Schema *field = schema_field(declared, earlier->key);
            if (!value_get(plug->value, earlier->key) && !(field && field->is_volatile))
                trial_find(trial, FINDING_OUTPUT_CHANGED, "the output %s.%s is missing on resume",
                           plug->key, earlier->key);
        }
    }
    if (!trial->first_outputs)
        trial->first_outputs = outputs;
}

// Names may be chosen afresh after a crash, so it is the number of things that must not fall short.
static void check_whole(Trial *trial, const Scene *scene) {
    const Scene *start = &trial->calm->scenes[0], *resume = &trial->calm->scenes[1];
    const Scene *least = resume->made.count < start->made.count ? resume : start;
    if (scene->made.count < least->made.count)
        trial_find(trial, FINDING_HALF_MADE, "the agent starts in a half-made place, without %s",
                   first_missing(&least->made, &scene->made));
    EACH (file, &scene->files) {
        const FileCopy *usual = find_copy(&start->files, file->path),
                       *later = find_copy(&resume->files, file->path);
        if (usual && later && are_alike(usual, later) && begins(usual, file) &&
            !are_alike(usual, file))
            trial_find(trial, FINDING_HALF_MADE, "the agent starts with %s unfinished", file->path);
    }
    if (scene->outputs.count < start->outputs.count && scene->outputs.count < resume->outputs.count)
        trial_find(trial, FINDING_HALF_MADE, "the agent starts without the output %s",
                   first_missing(&start->outputs, &scene->outputs));
    if (scene->processes < start->processes && scene->processes < resume->processes)
        trial_find(trial, FINDING_HALF_MADE, "the agent starts with a process missing");
}

// Stands in for the agent: it leaves a file in its folder, and expects to find it again.
static void check_work(Trial *trial) {
    const char *cwd = value_get_text(trial->harness->agent, "cwd");
    const char *file = path_resolve(&trial->arena, cwd, WORK_FILE);
    if (trial->work_file && !files_exist(world_of(trial), file))
        trial_find(trial, FINDING_WORK_LOST, "a resume loses the agent's work in %s",
                   path_parent(&trial->arena, trial->work_file));
    trial_take_work_away(trial);
    ask(trial, trial->options->ready, FINDING_HALF_MADE,
        "the agent starts in a place that is not ready");
    if (!text_equal(cwd, trial->host->plan.project) &&
        !error_dropped(files_write(world_of(trial), file, bytes_of("work"), (WriteOptions){0})))
        trial->work_file = file;
}

// Wherever the plug has moved or copied it.
void trial_take_work_away(Trial *trial) {
    Strings all =
        trial->work_file ? memory_host_paths(trial->host->memory, &trial->arena) : (Strings){0};
    EACH (path, &all)
        if (text_equal(path_name(*path), WORK_FILE))
            error_free(files_remove(world_of(trial), *path, false, true));
    trial->work_file = NULL;
}

static void check_wrappers(Trial *trial) {
    size_t count = value_count(value_get(trial->harness->agent, "wrappers"));
    if (!count && trial->first_wrappers)
        trial_find(trial, FINDING_HALF_MADE, "the agent is wrapped on the start but not on resume");
    trial->first_wrappers = count;
}

void trial_check_centre(Trial *trial) {
    Strings all = memory_host_paths(trial->host->memory, &trial->arena);
    Scene scene = {.made = made_of(trial, &all),
                   .processes = value_count(plugrun_host_running(trial->host))};
    FileCopy copy;
    EACH (path, &scene.made)
        if (copy_file(trial, *path, &copy))
            PUSH(&trial->arena, &scene.files, copy);
    for (size_t i = 0; i < trial->harness->plan.links.count; i++)
        PUSH(&trial->arena, &scene.inputs,
             json_print(&trial->arena, trial->harness->run.entries[i].inputs));
    trial->centres++;
    check_work(trial);
    if (trial->just_struck) // a plug that shrugs off a failed call has chosen to do without it
        return;
    check_outputs(trial, &scene);
    check_wrappers(trial);
    if (!trial->calm)
        trial->scenes[trial->harness->run.kind == RUN_RESUME] = scene;
    else if (!trial->stranger)
        check_whole(trial, &scene);
}

static bool held_things(const Trial *trial, const char *folder) {
    EACH (path, &trial->scenes[0].made)
        if (path_within(*path, folder) && !text_equal(*path, folder))
            return true;
    return false;
}

void trial_check_end(Trial *trial) {
    Arena *arena = &trial->arena;
    Strings all = memory_host_paths(trial->host->memory, arena), leaked = made_of(trial, &all);
    if (leaked.count)
        trial_find(trial, FINDING_LEAKED_FILE,
                   "it leaks %s%s; if that is meant to stay, name it in `keeps`%s", leaked.items[0],
                   leaked.count > 1 ? arena_printf(arena, " and %zu more", leaked.count - 1) : "",
                   held_things(trial, leaked.items[0])
                       ? arena_printf(arena, ", as \"%s/.\" for only the folder", leaked.items[0])
                       : "");
    EACH (path, &trial->before)
        if (!has(&all, *path) && !is_kept(trial, *path))
            trial_find(trial, FINDING_REMOVED, "it removes %s, which it did not make%s", *path,
                       trial->stranger ? ", when another session is there too" : "");
    FileCopy now;
    EACH (file, &trial->touched)
        if (copy_file(trial, file->path, &now) && !are_alike(file, &now) &&
            !is_kept(trial, file->path))
            trial_find(
                trial, FINDING_REMOVED,
                "it leaves %s changed, which it did not make; if that is meant, name it in `keeps`",
                file->path);
    const Value *running = value_at(plugrun_host_running(trial->host), 0);
    if (running)
        trial_find(trial, FINDING_LEAKED_PROCESS, "it leaks the process `%s`",
                   text_command(arena, value_strings(arena, value_get(running, "argv")).items));
    ask(trial, trial->options->invariant, FINDING_INVARIANT, "the invariant fails");
}

static void add_file(Trial *trial, const char *path, Bytes contents) {
    Host *world = world_of(trial);
    if (!error_dropped(files_make_folders(world, path_parent(&trial->arena, path), 0755)))
        error_free(files_write(world, path, contents, (WriteOptions){0}));
}

static void add_as_the_stranger_has_it(Trial *trial, const char *path) {
    const FileCopy *file = find_copy(&trial->stranger->scenes[0].files, path);
    if (file)
        add_file(trial, path, file->contents);
    else
        error_free(files_make_folders(world_of(trial), path, 0755));
}

static bool is_an_input(Trial *trial, const char *text) {
    const char *quoted = json_print(&trial->arena, value_string(&trial->arena, text));
    EACH (inputs, &trial->calm->scenes[0].inputs)
        if (strstr(*inputs, quoted))
            return true;
    return false;
}

// It and all that it holds have the same paths for any session, although neither an input nor a
// reservation has chosen them.
static bool forgets_the_session(Trial *trial, const char *path) {
    const Strings *made = &trial->calm->scenes[0].made;
    if (trial->calm->reserves || has(made, path_parent(&trial->arena, path)) ||
        path_within(path, trial->host->plan.project) || is_an_input(trial, path) ||
        is_an_input(trial, path_name(path)))
        return false;
    EACH (each, made)
        if (path_within(*each, path) && !has(&trial->stranger->scenes[0].made, *each))
            return false;
    return true;
}

// In each folder that the plug makes things in, if another session's would be there too. A folder
// that both have is left empty, or the runner would keep the plug from removing it.
void trial_add_neighbours(Trial *trial) {
    const Trial *stranger = trial->stranger;
    const Strings *made = &trial->calm->scenes[0].made;
    bool collides = false;
    EACH (path, made) {
        const char *parent = path_parent(&trial->arena, *path);
        if (has(&stranger->before, parent) || text_index(stranger->parents.items, parent) >= 0 ||
            is_kept(trial, parent))
            add_file(trial, path_resolve(&trial->arena, parent, NEIGHBOUR), (Bytes){0});
        if (forgets_the_session(trial, *path)) {
            add_as_the_stranger_has_it(trial, *path);
            collides = true;
        }
    }
    EACH (path, &stranger->scenes[0].made) // from which the plug may tell that it is not alone
        if (collides && !has(made, *path))
            add_as_the_stranger_has_it(trial, *path);
}
