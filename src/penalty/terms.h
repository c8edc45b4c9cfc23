/* The penalty and constraints as the user states them, per feature and in the data's units. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    CONSTRAINT_NONE,
    CONSTRAINT_L2_BALL,
    CONSTRAINT_L1_BALL,
    CONSTRAINT_SIMPLEX
} ConstraintKind;

/* On all coefficients together; never on an intercept. */
typedef struct {
    ConstraintKind kind;
    double size; /* the radius, or the simplex's sum */
} Constraint;

/* A NULL array means the default for every feature. */
typedef struct {
    double l1_ratio;
    const double *factor;        /* q ≥ 0, the same throughout a group */
    const double *prior_mean;    /* m */
    const double *lower, *upper; /* may be infinite */
    const int32_t *group;        /* a number below the feature count; equal numbers form a group */
    bool group_classes;          /* a group spans the K classes; |g| counts its coefficients */
    Constraint constraint;

    /* Σ, features × features: the penalty is then λ (β − m)ᵀ Σ⁻¹ (β − m) / 2. */
    const double *covariance;
} PenaltyTerms;
