#include "api/api.h"

#include "fit/plan.h"
#include "options/arguments.h"

#include <math.h>

static bool add_script(pf_facts *facts, const Plan *plan, const pf_invocation *invocation,
                       const char *program, pf_error *error) {
    Pool pool = {0};
    pf_command command = plan->request.cross_validate ? PF_COMMAND_CV : PF_COMMAND_FIT;
    const char **words =
        POOL_NEW(&pool, const char *, 2 + invocation->operand_count + 2 * option_count);
    if (words) {
        int count = 0;
        words[count++] = program;
        words[count++] = command_table[command].name;
        for (int i = 0; i < invocation->operand_count; i++)
            words[count++] = invocation->operands[i];
        count += options_words(invocation->options, command, words + count, &pool);
        add_text(facts, "script", plan_script(plan, words, count, &pool));
    }
    bool done = pool_check(&pool, error);
    pool_free(&pool);
    return done;
}

static bool plans_cross_validation(const pf_options *options) {
    return options->cv || options->fold_column || options->fold_predictions ||
           options_given(options, "folds") || options_given(options, "metric");
}

bool pf_plan(const pf_invocation *invocation, const char *program, pf_facts *facts,
             pf_error *error) {
    begin_call(error);
    const pf_options *options = invocation->options;
    if (options->slurm && !options->output)
        return fail_usage(error, "the job script needs the model's name: add -o MODEL.h5");
    PlanRequest request = {.nodes = (int)options->nodes,
                           .ranks_per_node = (int)options->ranks_per_node,
                           .cross_validate = plans_cross_validation(options),
                           .launcher = options->launcher,
                           .job_seconds = isnan(options->job_time) ? 0 : options->job_time};
    Plan plan;
    if (!plan_job(invocation->operands, invocation->operand_count, options, &request, &plan, error))
        return false;
    add_count(facts, "nodes", plan.request.nodes);
    add_count(facts, "ranks", plan.ranks);
    if (plan.threads > 0)
        add_count(facts, "threads", plan.threads);
    else
        add_text(facts, "threads", NULL);
    add_count(facts, "rows", plan.data.rows);
    add_count(facts, "features", plan.data.features);
    add_count(facts, "entries", plan.data.entries);
    add_flag(facts, "estimated", plan.data.estimated);
    add_real(facts, "bytes.data", ceil(plan.data_bytes));
    add_real(facts, "bytes.solver", ceil(plan.solver_bytes));
    add_real(facts, "bytes.program", ceil(plan.program_bytes));
    add_real(facts, "bytes.rank", ceil(plan.rank_bytes));
    add_real(facts, "bytes.node", ceil(plan.node_bytes));
    return !options->slurm || add_script(facts, &plan, invocation, program, error);
}
