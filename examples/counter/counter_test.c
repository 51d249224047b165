#include <plugrun_testing.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void assert_succeeds(plugrun_error *error) {
    if (error)
        fail_msg("%s", plugrun_error_message(error));
}

static void counts_runs(void **state) {
    const plugrun_link chain[] = {{.plug = &plugrun_export, .inputs = "{\"most\": 5}"}, {0}};
    plugrun_harness *harness = NULL;
    assert_succeeds(plugrun_harness_new(chain, NULL, &harness));
    assert_succeeds(plugrun_harness_session(harness, NULL));
    assert_succeeds(plugrun_harness_session(harness, NULL));
    const plugrun_value *outputs = plugrun_get(plugrun_harness_get(harness, "outputs"), "counter");
    assert_true(plugrun_as_number(plugrun_get(outputs, "runs")) == 2);
    plugrun_harness_free(harness);
}

static void survives_a_crash_at_any_point(void **state) {
    const plugrun_link chain[] = {{.plug = &plugrun_export}, {0}};
    assert_succeeds(plugrun_crash_test(chain, NULL, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_runs),
        cmocka_unit_test(survives_a_crash_at_any_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
