// dir: a folder of the session's own, ROOT/ID, in which the agent starts.
//
// The runner already knows a folder that held somebody else's things before the session came to
// it. This plug also remembers which folder it made, so that it knows one that was put in its
// place.
#include "runner/plugrun.h"

#include <string.h>

#define FOLDER_KEY "folder"

typedef struct {
    const char *path;
    const char *identity;   // NULL if nothing is there
    const char *remembered; // NULL before the first one was made
    int64_t created;
    bool is_folder, is_link;
} Place;

static plugrun_error *inspect(plugrun_ctx *ctx, Place *place) {
    const char *root = plugrun_as_string(plugrun_input(ctx, "root"));
    const plugrun_value *remembered = NULL;
    PLUGRUN_TRY(plugrun_state_get(ctx, FOLDER_KEY, &remembered));
    *place = (Place){
        .path = plugrun_format(ctx, "%s/%s", strcmp(root, "/") ? root : "",
                               plugrun_about(ctx)->session_id),
        .remembered = plugrun_as_string(remembered),
    };
    bool exists = false;
    PLUGRUN_TRY(plugrun_fs_exists(ctx, place->path, &exists));
    if (!exists)
        return NULL;
    plugrun_stat stat;
    PLUGRUN_TRY(plugrun_fs_stat(ctx, place->path, NULL, &stat));
    place->identity = stat.identity;
    place->created = stat.created;
    place->is_folder = strcmp(stat.type, "directory") == 0;
    place->is_link = strcmp(stat.type, "symlink") == 0;
    return NULL;
}

static bool is_remembered(const Place *place) {
    return place->identity && place->remembered && strcmp(place->identity, place->remembered) == 0;
}

// Whether something stands there that is not ours and would be missed.
static plugrun_error *find_stranger(plugrun_ctx *ctx, const Place *place, bool *found) {
    const char *const *names = NULL;
    *found = place->identity && !is_remembered(place);
    if (!*found || !place->is_folder)
        return NULL;
    PLUGRUN_TRY(plugrun_fs_readdir(ctx, place->path, &names));
    *found = *names != NULL;
    return NULL;
}

// A folder that is older than ours was moved here, not made here.
static plugrun_error *remember(plugrun_ctx *ctx, void *oldest) {
    Place place;
    PLUGRUN_TRY(inspect(ctx, &place));
    if (!place.is_folder || place.created < *(int64_t *)oldest)
        return NULL;
    *(int64_t *)oldest = place.created;
    if (is_remembered(&place))
        return NULL;
    return plugrun_state_set(ctx, FOLDER_KEY, plugrun_string(ctx, place.identity));
}

static plugrun_error *on_session(plugrun_ctx *ctx) {
    Place place;
    bool stranger = false;
    PLUGRUN_TRY(inspect(ctx, &place));
    PLUGRUN_TRY(find_stranger(ctx, &place, &stranger));
    if (stranger)
        return plugrun_fail("EEXIST",
                            "%s is already there, and is not this session's; move it away%s",
                            place.path, place.remembered ? "" : ", or choose another id");
    if (place.remembered && !place.identity)
        plugrun_log(ctx, PLUGRUN_WARN, "%s was gone, and is made again, empty", place.path);
    PLUGRUN_TRY(plugrun_fs_mkdir(ctx, place.path, &(plugrun_fs_options){.recursive = true}, NULL));
    int64_t *oldest = plugrun_allocate(ctx, sizeof *oldest);
    PLUGRUN_TRY(remember(ctx, oldest));
    plugrun_defer(ctx, remember,
                  oldest); // if the agent makes the folder anew, that one is ours too
    PLUGRUN_TRY(plugrun_agent_set_cwd(ctx, place.path));
    PLUGRUN_TRY(plugrun_set_output(ctx, "path", plugrun_string(ctx, place.path)));
    return plugrun_next(ctx);
}

static plugrun_error *on_teardown(plugrun_ctx *ctx) {
    Place place;
    bool stranger = false;
    PLUGRUN_TRY(plugrun_next(ctx));
    PLUGRUN_TRY(inspect(ctx, &place));
    PLUGRUN_TRY(find_stranger(ctx, &place, &stranger));
    // Removing a link that took our folder's place loses nothing: its target stays.
    if (stranger && !(place.is_link && place.remembered)) {
        plugrun_log(ctx, PLUGRUN_WARN, "left %s alone: this session did not make it", place.path);
        return NULL;
    }
    return plugrun_fs_rm(ctx, place.path, &(plugrun_fs_options){.recursive = true, .force = true});
}

const plugrun_plug dir_plug = {
    .abi = PLUGRUN_ABI,
    .name = "dir",
    .description = "A folder of the session's own, in which the agent starts.",
    .inputs =
        (const plugrun_schema[]){
            {"root", PLUGRUN_PATH, "The folder goes in here, named after the session."}, {0}},
    .outputs = (const plugrun_schema[]){{"path", PLUGRUN_PATH, "The session's folder."}, {0}},
    .on_session = on_session,
    .on_teardown = on_teardown,
};
