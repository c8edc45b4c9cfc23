#include "fit/verify.h"

#include "fit/blas_threads.h"
#include "fit/resources.h"
#include "fit/statement.h"
#include "fit/uniqueness.h"

#include <math.h>

static bool examine(const ProblemSpec *spec, double lambda, const double *coefficients, Comm *comm,
                    Verification *verification, pf_error *error) {
    Problem *problem = problem_create(spec, comm, error);
    if (!problem)
        return false;
    const Audit *audit = &verification->audit;
    bool done = problem_audit(problem, lambda, coefficients, &verification->audit, error);
    verification->optimal =
        done && audit->feasible &&
        (audit->gap_is_bound ? audit->gap : audit->kkt_error) <= sqrt(verification->tolerance);
    if (verification->optimal)
        done = uniqueness_judge(problem, spec, lambda, coefficients, comm, verification, error);
    problem_destroy(problem);
    return done;
}

bool fit_verify(const pf_model *model, int fit, const pf_data *data, Comm *comm,
                Verification *verification, pf_error *error) {
    *verification = (Verification){.tolerance = model->tolerance,
                                   .same_data = data_fingerprint(data, comm) == model->fingerprint,
                                   .reason = "the coefficients are not optimal for this data",
                                   .curvature = NAN};
    ResponseCoding coding = coding_of_model(model);
    Response response;
    int callers_threads = blas_use_threads(comm->threads);
    bool done = response_create(&response, data, &coding, comm, error);
    if (done) {
        ProblemSpec spec = problem_of_model(model, data, &response);
        const double *coefficients = model_expand(model, fit, &response.pool);
        verification->audit.tied = POOL_NEW(&response.pool, bool, model_coefficient_count(model));
        (void)pool_check(&response.pool, error);
        done = comm_agree(comm, error) && resources_check(&spec, comm, error) &&
               examine(&spec, model->fits[fit].lambda, coefficients, comm, verification, error);
    }
    verification->audit.tied = NULL;
    response_free(&response);
    (void)blas_use_threads(callers_threads);
    return done;
}
