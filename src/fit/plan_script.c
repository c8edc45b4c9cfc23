/* The job script that `proxfit plan --slurm` prints. */
#include "fit/plan.h"

#include "base/range.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const unsigned char job_script[] = {
#include "job_script.inc"
    0};

static void write_resources(FILE *out, const Plan *plan) {
    const PlanRequest *request = &plan->request;
    fprintf(out, "#SBATCH --nodes=%d\n#SBATCH --ntasks-per-node=%d\n", request->nodes,
            request->ranks_per_node);
    if (plan->threads > 0)
        fprintf(out, "#SBATCH --cpus-per-task=%d\n", plan->threads);
    else
        fputs("#SBATCH --exclusive\n", out);
    /* With room for a larger support than was guessed, and for the launcher. */
    double bytes = 1.15 * plan->node_bytes + plan->solver_bytes * request->ranks_per_node;
    fprintf(out, "#SBATCH --mem=%.0fM\n", ceil(bytes / (1 << 20)) + 256);

    double minutes = ceil(request->job_seconds / 60);
    fprintf(out, "#SBATCH --time=%.0f:%02.0f:00\n", floor(minutes / 60), fmod(minutes, 60));
    fprintf(out, "#SBATCH --signal=B:USR1@%.0f\n", smaller(PLAN_WARNING_SECONDS, 60 * minutes / 4));
}

char *plan_script(const Plan *plan, const char *const *command, int word_count, Pool *pool) {
    const char *script = (const char *)job_script;
    const char *job = strstr(script, "# The job:"), *after = strstr(script, "# End of the job.");
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return NULL;
    fprintf(out, "%.*s", (int)(job - script), script);
    write_resources(out, plan);
    fprintf(out, "launcher=%s\ncommand=(", plan->request.launcher);
    for (int i = 0; i < word_count; i++) {
        const char *word = shell_quote(command[i], pool);
        fprintf(out, "%s%s", i > 0 ? " " : "", word ? word : "");
    }
    fprintf(out, " \"$@\")%s", strchr(after, '\n'));
    char *copy = fclose(out) == 0 && pool->refused_bytes == 0 ? pool_copy_text(pool, text) : NULL;
    free(text);
    return copy;
}
