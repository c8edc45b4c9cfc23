/* The table of --prior-covariance. */
#pragma once

#include "data/schema.h"

/* Local. Features × features, symmetric, in the data's order. The table may have a header and a
 * first column of row names; a header of the features' names may list them in any order. */
double *covariance_read(const char *path, const char *encoding, const Schema *schema, Pool *pool,
                        pf_error *error);
