/* Cross-validates a lasso on rows that each MPI rank already holds. */
#include <mpi.h>
#include <proxfit/proxfit.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 500, FEATURES = 20 };

static void require(bool succeeded, const pf_error *error) {
    if (succeeded)
        return;
    (void)fprintf(stderr, "%s\n", error->message);
    MPI_Abort(MPI_COMM_WORLD, (int)error->status);
}

/* Stands in for the program's own data: y = 3 x0 - 2 x1 + noise. */
static void make_rows(int rank, double x[ROWS][FEATURES], double y[ROWS]) {
    uint64_t state = (uint64_t)rank;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j <= FEATURES; j++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            double draw = (double)(state >> 11) * 0x1p-53 - 0.5;
            if (j < FEATURES)
                x[i][j] = draw;
            else
                y[i] = 3 * x[i][0] - 2 * x[i][1] + 0.1 * draw;
        }
}

/* Returning false would stop the fit on every rank. */
static bool count_fits(const pf_progress *progress, void *count) {
    *(int *)count += progress->event == PF_EVENT_FIT;
    return true;
}

int main(int argc, char **argv) {
    int provided, fits = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm ranks = MPI_COMM_WORLD; /* or any sub-communicator */
    pf_error error;
    pf_context *context = pf_context_create(&ranks, 0, &error);
    require(context, &error);
    pf_context_watch(context, count_fits, &fits);

    static double x[ROWS][FEATURES], y[ROWS];
    make_rows(pf_context_rank(context), x, y);
    pf_rows rows = {
        .rows = ROWS, .features = FEATURES, .type = PF_DOUBLE, .values = x, .target = y};
    pf_data *data = pf_data_wrap(context, &rows, &error);
    require(data, &error);

    pf_options *options = pf_options_create(&error);
    require(options && pf_options_set(options, "loss", "squared", &error) &&
                pf_options_set(options, "folds", "5", &error),
            &error);
    pf_model *model = pf_cross_validate(context, data, options, &error);
    require(error.status == PF_OK, &error);

    double coefficients[1 + FEATURES] = {0}, predictions[ROWS] = {0};
    int best = pf_model_select(model, "min", &error);
    require(best >= 0 && pf_model_coefficients(model, best, coefficients, &error) &&
                pf_predict(context, model, best, &rows, PF_RESPONSE, predictions, &error),
            &error);
    if (pf_context_rank(context) == 0) {
        require(pf_model_save(model, "embedded.h5", &error), &error);
        printf("slopes %.1f and %.1f after %d fits; row 0 is %.2f, predicted %.2f\n",
               coefficients[1], coefficients[2], fits, y[0], predictions[0]);
    }

    pf_model_destroy(model);
    pf_options_destroy(options);
    pf_data_destroy(data);
    pf_context_destroy(context);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
