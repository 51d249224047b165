#include "server/pool.h"

#include "base/text.h"
#include "host/real.h"
#include "runner/journal.h"

#include <stdlib.h>
#include <sys/param.h>

// Most runs are over in a millisecond, and more processes than cores would only slow them down.
// So another is started only for as long as none has come free.
enum { GROWTH_INTERVAL = 15, STILLBIRTH_DELAY = 500, SURPLUS_PATIENCE = 5000 };

void pool_open(Pool *pool, Host *host, const Value *greeting, size_t warm) {
    *pool = (Pool){host, greeting, warm};
    TAILQ_INIT(&pool->standbys);
    TAILQ_INIT(&pool->line);
}

Errand *errand_new(const char *verb, void (*hear)(Errand *, const Value *), void *owner) {
    Errand *errand = memory_zeroed(sizeof *errand);
    *errand = (Errand){.hear = hear, .owner = owner};
    errand->request = value_object(&errand->arena);
    value_add_string(errand->request, "do", verb);
    return errand;
}

void pool_submit(Pool *pool, Errand *errand) {

    pool->errand_count++;
    pool->places_taken += errand->takes_place;
    TAILQ_INSERT_TAIL(&pool->line, errand, in_line);
}

bool pool_is_at(const Pool *pool, int64_t key) {
    const PooledRunner *standby = NULL;
    const Errand *errand = NULL;
    TAILQ_FOREACH (standby, &pool->standbys, among_all)
        if (standby->errand && standby->errand->key == key)
            return true;
    TAILQ_FOREACH (errand, &pool->line, in_line)
        if (errand->key == key)
            return true;
    return false;
}

static void finish(Pool *pool, Errand *errand, const Value *news) {
    pool->errand_count--;
    pool->places_taken -= errand->takes_place;
    errand->hear(errand, news);
    arena_free(&errand->arena);
    free(errand);
}

static void abandon(Pool *pool, Errand *errand, Error *why) {
    Value *news = value_object(&errand->arena);
    value_add(news, "done", value_boolean(true));
    value_add(news, "error", error_to_value(news->arena, why));
    error_free(why);
    finish(pool, errand, news);
}

static void dismiss(Pool *pool, PooledRunner *standby, const char *why) {
    Errand *errand = standby->errand;
    TAILQ_REMOVE(&pool->standbys, standby, among_all);
    pool->standby_count--;
    pool->host->ops->hang_up(pool->host, standby->lines.channel);
    json_lines_free(&standby->lines);
    free(standby);
    if (errand)
        abandon(pool, errand, error_new(E_CRASHED, "%s", why));
}

static Errand *take_from_line(Pool *pool, Errand *errand) {
    TAILQ_REMOVE(&pool->line, errand, in_line);
    return errand;
}

void pool_close(Pool *pool) {
    for (PooledRunner *standby = TAILQ_FIRST(&pool->standbys), *after; standby; standby = after) {
        after = TAILQ_NEXT(standby, among_all);
        dismiss(pool, standby, "the server is stopping; the run goes on");
    }
    for (Errand *errand = TAILQ_FIRST(&pool->line), *after; errand; errand = after) {
        after = TAILQ_NEXT(errand, in_line);
        abandon(pool, take_from_line(pool, errand), error_new(E_CRASHED, "the server is stopping"));
    }
}

// Returns whether it is still of use.
static bool hear(Pool *pool, PooledRunner *standby) {
    for (const Value *news = NULL;;) {
        SCOPED_ARENA(scratch);
        Errand *errand = standby->errand;
        if (error_dropped(json_lines_take(&standby->lines, &scratch, &news)) || (news && !errand))
            return false;
        if (!news)
            return !json_lines_are_over(&standby->lines);
        standby->has_spoken = true;
        errand->key = MAX(
            errand->key, value_integer(value_get(news, value_get(news, "done") ? "key" : "begun")));
        if (!value_get(news, "done")) {
            errand->hear(errand, news);
            continue;
        }
        standby->errand = NULL;
        standby->idle_since = pool->grown_at = host_steady(pool->host);
        finish(pool, errand, news);
        if (value_get(news, "retires"))
            return false;
    }
}

static Error *grow(Pool *pool) {
    Channel *channel = NULL;
    pool->grown_at = host_steady(pool->host);
    Error *error = real_host_launch((const char *[]){"plugrun", "standby", NULL}, &channel);
    if (error) {
        pool->host->ops->hang_up(pool->host, channel);
        return error;
    }
    PooledRunner *standby = memory_zeroed(sizeof *standby);
    *standby = (PooledRunner){{pool->host, channel, true}, .idle_since = pool->grown_at};
    json_lines_send(&standby->lines, pool->greeting);
    TAILQ_INSERT_TAIL(&pool->standbys, standby, among_all);
    pool->standby_count++;
    return NULL;
}

static bool must_wait(const Pool *pool, const Errand *errand) {
    const PooledRunner *standby = NULL;
    TAILQ_FOREACH (standby, &pool->standbys, among_all)
        if (errand->new_id && standby->errand && !standby->errand->key &&
            text_equal(standby->errand->new_id, errand->new_id))
            return true;
    return false;
}

static Errand *next_in_line(const Pool *pool) {
    Errand *errand = TAILQ_FIRST(&pool->line);
    while (errand && must_wait(pool, errand))
        errand = TAILQ_NEXT(errand, in_line);
    return errand;
}

// Returns when one that is not needed is to go.
static Millis hand_out(Pool *pool, size_t *idle) {
    Millis next = NEVER, now = host_steady(pool->host);
    for (PooledRunner *standby = TAILQ_FIRST(&pool->standbys), *after; standby; standby = after) {
        // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow TAILQ_REMOVE to the head
        Errand *errand = standby->errand ? NULL : next_in_line(pool);
        after = TAILQ_NEXT(standby, among_all);
        if (errand)
            json_lines_send(&standby->lines,
                            (standby->errand = take_from_line(pool, errand))->request);
        if (standby->errand || ++*idle <= pool->warm)
            continue;
        if (now >= standby->idle_since + SURPLUS_PATIENCE)
            dismiss(pool, standby, NULL);
        else
            next = MIN(next, standby->idle_since + SURPLUS_PATIENCE);
    }
    return next;
}

Millis pool_turn(Pool *pool) {
    size_t idle = 0;
    for (PooledRunner *standby = TAILQ_FIRST(&pool->standbys), *after; standby; standby = after) {
        after = TAILQ_NEXT(standby, among_all);
        if (hear(pool, standby))
            continue;
        if (!standby->has_spoken) // the next may not be able to start either
            pool->grown_at = host_steady(pool->host) + STILLBIRTH_DELAY;
        dismiss(pool, standby, "its runner died");
    }
    Millis next = hand_out(pool, &idle);
    bool is_short = pool->standby_count < pool->warm;
    if (idle && !is_short)
        return next;
    if (host_steady(pool->host) < pool->grown_at + GROWTH_INTERVAL)
        return pool->grown_at + GROWTH_INTERVAL;
    Error *error = grow(pool);
    if (error && next_in_line(pool))
        abandon(pool, take_from_line(pool, next_in_line(pool)), error_copy(error));
    return error_dropped(error) ? pool->grown_at + SECOND : 0;
}
