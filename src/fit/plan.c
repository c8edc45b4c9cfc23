#include "fit/plan.h"

#include "base/range.h"
#include "fit/choices.h"
#include "fit/resources.h"

#include <math.h>
#include <string.h>

enum { MOST_RANKS = 1 << 24, DEFAULT_JOB_SECONDS = 12 * 3600 };

static bool complete_request(PlanRequest *request, const pf_options *options, pf_error *error) {
    request->nodes = (int)max_count(request->nodes, 1);
    request->ranks_per_node = (int)max_count(request->ranks_per_node, 1);
    if ((int64_t)request->nodes * request->ranks_per_node > MOST_RANKS)
        return fail_usage(error, "--nodes times --ranks-per-node must be at most %d", MOST_RANKS);
    if (options->slurm && options->restart)
        return fail_usage(error,
                          "a script with --restart would start over each time it is submitted; "
                          "leave it out, and submit once as: sbatch SCRIPT --restart");
    if (!request->launcher)
        request->launcher = "srun";
    if (strcmp(request->launcher, "srun") != 0 && strcmp(request->launcher, "mpirun") != 0)
        return fail_usage(error, "--launcher must be srun or mpirun");
    if (!(request->job_seconds > 0))
        request->job_seconds = options->time_limit > 0 && isfinite(options->time_limit)
                                   ? options->time_limit + 3 * PLAN_WARNING_SECONDS
                                   : DEFAULT_JOB_SECONDS;
    return true;
}

/* Counting the classes would take a pass over the data. */
static bool plan_loss(Loss *loss, const Choices *choices, const pf_options *options,
                      pf_error *error) {
    *loss = (Loss){.type = choices->loss, .outputs = 1, .target_width = 1};
    if (choices->loss->target != TARGET_CLASSES)
        return true;
    if (options->target.count > 1)
        loss->outputs = loss->target_width = options->target.count;
    else if (options->classes > 1)
        loss->outputs = (int)options->classes;
    else
        return fail_usage(error, "memory grows with the number of classes: give it as --classes");
    return true;
}

bool plan_job(const char *const *paths, int path_count, const pf_options *options,
              const PlanRequest *request, Plan *plan, pf_error *error) {
    *plan = (Plan){.request = *request, .threads = (int)options->threads};
    Choices choices;
    ProblemSpec spec = {.intercept = !options->no_intercept};
    if (!complete_request(&plan->request, options, error) ||
        !choices_make(&choices, options, request->cross_validate, error) ||
        !plan_loss(&spec.loss, &choices, options, error) ||
        !data_describe(paths, path_count, options, &plan->data, error))
        return false;
    plan->ranks = plan->request.nodes * plan->request.ranks_per_node;

    const DataSummary *data = &plan->data;
    Matrix share = {.rows = range_part(data->rows, plan->ranks, 0).end,
                    .columns = (int32_t)data->features,
                    .type = data->type};
    int64_t entries =
        data->sparse ? range_part(data->entries, plan->ranks, 0).end : share.rows * share.columns;
    static const double given = 0;
    spec.matrix = &share;
    spec.total_rows = data->rows;
    spec.standardize = choices.standardize;
    spec.weights = options->weights || options->trials || request->cross_validate ? &given : NULL;
    spec.offset = options->offset || options->exposure ? &given : NULL;
    spec.penalty = (PenaltyTerms){.l1_ratio = choices.l1_ratio,
                                  .group_classes = options->group_classes,
                                  .constraint = choices.constraint,
                                  .covariance = options->prior_covariance ? &given : NULL};

    Comm layout = {.size = plan->ranks, .threads = (int)max_count(plan->threads, 1)};
    Footprint need = resources_footprint(&spec, entries, data->sparse, &layout);
    plan->data_bytes = need.data;
    plan->solver_bytes = need.solver;
    plan->program_bytes = need.program;
    plan->rank_bytes = need.data + need.solver + need.program;
    plan->node_bytes = plan->rank_bytes * plan->request.ranks_per_node;
    return true;
}
