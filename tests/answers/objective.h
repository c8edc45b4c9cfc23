/* The objective of docs/models.md, written plainly and sharing no arithmetic with the library. */
#pragma once

#include "model/model.h"

/* F at one of the model's fits, on dense data with all rows; infinite if a constraint is broken. */
double plain_objective(const pf_model *model, int fit, const pf_data *data);
