/* The forms of LIBSVM text. */
#include "support/ranks.h"

#include "data/harness.h"

#include <string.h>

static void forms(void **state) {
    static const Case cases[] = {
        {"+1 1:2 3:-.5\n-1 2:1e2\n", "", "| 1: 2 0 -0.5 | -1: 0 100 0"},
        {"1 qid:3  1:2 # doc 7:9", "", "| 1: 2"},
        {"# head\r\n1 3:1\t1:2 \r\n\r\n2\r\n3 2:0\r\n", "", "| 1: 2 0 1 | 2: 0 0 0 | 3: 0 0 0"},
        {"1 2:1\n0 1:1\n1 0:5\n", "", "| 1: 0 0 1 | 0: 0 1 0 | 1: 5 0 0"},
        {"1 1:7\n", "--zero-based", "| 1: 0 7"},
        {"1 1:nan 2:1\n0 1:3\n2 1:5\n", "--missing mean", "| 1: 4 1 | 0: 3 0 | 2: 5 0"},
        {"1 1:nan 2:1\n0 1:3\n", "--missing drop", "| 0: 3 0"},
        {"1 1:1\n1 1:nan\n", "", "!data, line 2: feature 1 has a missing value"},
        {"1 1:1\n#\n1 1:inf\n", "", "!data, line 3: feature 1 is infinite"},
        {"1 1:12_\n", "", "!data, line 1: '1:12_'"},
        {"1 4:\n", "", "!data, line 1: '4:'"},
        {"1 1:1 -2:1\n", "", "!'-2:1'"},
        {"1 1:0x10\n", "", "!'1:0x10'"},
        {"1 2:1 2:3\n", "", "!data, line 1: index 2 is repeated"},
        {"1 2:1 1:1 2:3\n", "", "!index 2 is repeated"},
        {"1 1:1\n1 2147483648:1\n", "", "!line 2: '2147483648:1' is past the limit"},
        {"1 18446744073709551617:1\n", "", "!past the limit"},
        {"cat 1:1\n", "", "!'cat' is not a number"},
        {"1,2 1:1\n", "", "!multi-label"},
        {"1 1:1\n 1:1\n", "", "!line 2: '1:1' starts the row"},
        {"1 1:1\n", "--weights w", "!@FILE"},
    };
    EXPECT_CASES(*state, cases);
}

static void new_data_takes_the_models_base_and_width(void **state) {
    Comm *comm = *state;
    put_file(comm, "train", "1 0:1 2:1\n0 1:1\n");
    pf_data *model = must_read(comm, "train", "");
    put_file(comm, "new", "1 2:1\n");
    expect_stream(comm, model, READ_TO_SCORE, "new", "", "| 1: 0 0 1");
    put_file(comm, "new", "0:4\n1 1:2 3:9 70:1\n0\n");
    expect_stream(comm, model, READ_TO_PREDICT, "new", "", "|: 4 0 0 |: 0 2 0 |: 0 0 0");
    assert_non_null(strstr(notes, "which the model lacks: 2\n"));
    data_destroy(model);

    put_file(comm, "train", "1 1:1 2:1\n");
    put_file(comm, "offsets", "3\n");
    model = must_read(comm, "train", "--offset @offsets");
    put_file(comm, "new", "1 0:5\n");
    expect_stream(comm, model, READ_TO_PREDICT, "new", "", "!fitted with --offset");
    expect_stream(comm, model, READ_TO_PREDICT, "new", "--offset @offsets", "!--zero-based");
    expect_stream(comm, model, READ_TO_PREDICT, "new", "--offset @offsets --zero-based",
                  "| o=3: 5 0");
    data_destroy(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(forms),
                                       cmocka_unit_test(new_data_takes_the_models_base_and_width)};
    return cmocka_run_group_tests(tests, ranks_setup, ranks_teardown);
}
