// The authors' kit as C sees it.
#include "testing/plugrun_testing.h"
#include "tests/unit/unit.h"

static bool forgetful;

static plugrun_error *create(plugrun_ctx *ctx) {
    plugrun_result result;
    PLUGRUN_TRY(plugrun_exec(ctx, PLUGRUN_LIST("create"), NULL, &result));
    PLUGRUN_TRY(plugrun_state_set(ctx, "made", plugrun_boolean(true)));
    PLUGRUN_TRY(plugrun_set_output(ctx, "said", plugrun_string(ctx, result.out.data)));
    return plugrun_next(ctx);
}

static plugrun_error *destroy(plugrun_ctx *ctx) {
    const plugrun_value *made = NULL;
    PLUGRUN_TRY(plugrun_next(ctx));
    PLUGRUN_TRY(plugrun_state_get(ctx, "made", &made));
    return made || !forgetful ? plugrun_exec(ctx, PLUGRUN_LIST("destroy"), NULL, NULL) : NULL;
}

static const plugrun_plug plug = {PLUGRUN_ABI, "box", .on_session = create, .on_teardown = destroy};
static const plugrun_link chain[] = {{&plug}, {0}};

static plugrun_error *provide(plugrun_host *host, const plugrun_value *call, void *exists,
                              plugrun_answer *answer) {
    *(bool *)exists =
        strcmp(plugrun_as_string(plugrun_at(plugrun_get(call, "argv"), 0)), "create") == 0;
    return NULL;
}

static plugrun_error *prepare(plugrun_host *host, void *exists) {
    *(bool *)exists = false;
    plugrun_host_script(host, NULL, provide, exists);
    return NULL;
}

static plugrun_error *is_gone(plugrun_host *host, void *exists) {
    return *(bool *)exists ? plugrun_fail("LEAK", "the box is left") : NULL;
}

static void the_crash_test_catches_a_leak_and_passes_its_mending(void **state) {
    bool exists = false;
    size_t trials = 0;
    plugrun_crash_options options = {.prepare = prepare, .invariant = is_gone, .argument = &exists};
    forgetful = true;
    assert_refused(plugrun_crash_test(chain, &options, NULL), "just after process.run create, at ");
    forgetful = false;
    assert_ok(plugrun_crash_test(chain, &options, &trials));
    assert_true(trials > 20);
}

static plugrun_error *look_and_fail(plugrun_harness *harness, void *unused) {
    const plugrun_value *outputs = plugrun_get(plugrun_harness_get(harness, "outputs"), "box");
    return plugrun_fail("INSIDE", "it said %s", plugrun_as_string(plugrun_get(outputs, "said")));
}

static void a_test_can_script_look_from_the_centre_and_inject_faults(void **state) {
    plugrun_host *host = plugrun_memory_host(NULL);
    plugrun_harness *harness = NULL;
    assert_ok(plugrun_harness_new(chain, &(plugrun_harness_options){.host = host}, &harness));
    assert_refused(plugrun_harness_session(harness, NULL), "not scripted");
    plugrun_host_answer(host, PLUGRUN_LIST("create"), (plugrun_answer){.out = {"hello", 5}});
    assert_refused(plugrun_harness_session(harness, &(plugrun_centre){.inside = look_and_fail}),
                   "it said hello");
    assert_ok(plugrun_host_fail(host, (plugrun_fault){.call = "state.set"}));
    assert_refused(plugrun_harness_session(harness, NULL), "the test made this fail");
    assert_int_equal(plugrun_count(plugrun_host_calls(plugrun_harness_host(harness))), 3);
    plugrun_host_free(host);
    plugrun_harness_free(harness);
}

static void the_test_has_a_ctx_on_the_real_host_too(void **state) {
    plugrun_host *host = NULL;
    bool exists = false;
    assert_ok(plugrun_real_host(&host));
    assert_ok(plugrun_exec(plugrun_host_ctx(host), PLUGRUN_LIST("touch", "made"), NULL, NULL));
    assert_ok(plugrun_fs_exists(plugrun_host_ctx(host), "made", &exists));
    assert_true(exists);
    plugrun_host_free(host);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_crash_test_catches_a_leak_and_passes_its_mending),
        cmocka_unit_test(a_test_can_script_look_from_the_centre_and_inject_faults),
        cmocka_unit_test(the_test_has_a_ctx_on_the_real_host_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
