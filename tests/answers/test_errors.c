/* --standard-errors against statsmodels and the posterior's Hessian, from data/errors.tsv. */
#include "support/ranks.h"

#include "sample.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void check_case(const Table *table, const char *case_options, const char *errors,
                       bool sparse, Comm *comm) {
    char text[512], *next = NULL;
    (void)snprintf(text, sizeof text, "%s --standard-errors --tol 1e-13", case_options);
    pf_options *options = sample_options(text);
    pf_data *data = sample_data(table, options, sparse, comm);
    pf_error error;
    pf_model *model = sample_fit(data, options, false, comm, NULL, &error);
    if (failed(&error))
        fail_msg("%s: %s", text, error.message);
    for (int i = 0; i < (model->schema.features + 1) * model->outputs; i++, errors = next) {
        double expected = strtod(errors, &next), found = model->standard_errors[i];
        if (!(fabs(found - expected) <= 2e-6 * expected))
            fail_msg("%s: error %d is %.9g, not %.9g", text, i, found, expected);
    }
    model_destroy(model);
    data_destroy(data);
    options_destroy(options);
}

static void standard_errors_match(void **state) {
    Table cases = sample_table("errors.tsv"), table = sample_table("tall.csv");
    assert_int_equal(cases.rows, 10);
    for (int64_t row = 0; row < 2 * cases.rows; row++)
        check_case(&table, table_text(&cases, row / 2, 0), table_text(&cases, row / 2, 1), row % 2,
                   *state);
    table_free(&table);
    table_free(&cases);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(standard_errors_match)};
    return cmocka_run_group_tests(tests, ranks_setup, ranks_teardown);
}
