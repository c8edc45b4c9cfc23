/* What a fit touches at its peak, from the sizes alone. */
#include "solver/state.h"

double solver_memory(const ProblemSpec *spec, int64_t entries, bool sparse, int threads) {
    const Matrix *matrix = spec->matrix;
    double outputs = spec->loss.outputs, rows = (double)matrix->rows,
           columns = matrix->columns + 1.0;
    double size = columns * outputs;
    double bytes = (double)entries * (double)(value_size(matrix->type) + (sparse ? 4 : 0));
    bool selects = spec->penalty.l1_ratio > 0;

    /* η, slope, curvature and the dual point; vectors over all coordinates. */
    double total = 8 * (4 * rows * outputs + ((selects ? 6 : 11) + threads) * size + 4 * columns);
    if (selects && size > 1 << 17) /* some 30 arrays of this length begin with a huge page each */
        total += 30.0 * (2 << 20);
    if (spec->loss.type && spec->loss.type->taper)
        total += 8 * rows * outputs;
    if (spec->penalty.covariance)
        total += 8 * columns * columns;

    /* A working set is rarely larger than the rows, or if they are sparse than a share of them. */
    double total_rows = (double)spec->total_rows;
    double working = !selects ? size
                     : sparse ? smaller(size / 4, total_rows / 10)
                              : smaller(size, 0.75 * total_rows);
    if (sparse && !selects)
        total += 40 * rows; /* dual ascent */
    if (selects && sparse)
        total += bytes * 0.4 + 8 * rows + 700 * working;
    else if (selects && columns > 256 && working < size / 4)
        total += bytes * smaller(0.25, 1.5 * working / size);
    double block = smaller(working / outputs, sparse ? 1000 : 4096);
    if (selects || working / outputs <= block)
        total += 12 * outputs * block * block + smaller(8 << 20, 8 * rows * block);
    return total;
}
