#include "report/plot.h"

#include "base/range.h"

#include <math.h>

enum { MOST_TICKS = 12 };

void html_put_text(FILE *stream, const char *text, int most) {
    for (int characters = 0; *text; text++) {
        unsigned char byte = (unsigned char)*text;
        if ((byte & 0xC0) != 0x80 && characters++ == most) {
            (void)fputs("…", stream);
            return;
        }
        if (byte == '<' || byte == '>' || byte == '&' || byte == '"' || byte == '\'')
            (void)fprintf(stream, "&#%d;", byte);
        else
            (void)fputc(byte < ' ' ? ' ' : byte, stream);
    }
}

static double scaled(const Axis *axis, double value) {
    return axis->logarithmic ? log10(value) : value;
}

/* From 0 at `from` to 1 at `to`. */
static double share(const Axis *axis, double value) {
    double from = scaled(axis, axis->from);
    return (scaled(axis, value) - from) / (scaled(axis, axis->to) - from);
}

double plot_x(const Plot *plot, double x) {
    return PLOT_LEFT +
           clamp(share(&plot->x, x), 0, 1) * (PLOT_WIDTH - plot->right_margin - PLOT_LEFT);
}

double plot_y(const Plot *plot, double y) {
    return PLOT_BOTTOM - clamp(share(&plot->y, y), 0, 1) * (PLOT_BOTTOM - PLOT_TOP);
}

/* An axis of no length, or of no finite values, gets a length too. */
static void widen(Axis *axis, double margin) {
    double from = scaled(axis, axis->from), to = scaled(axis, axis->to);
    if (!isfinite(from) || !isfinite(to))
        from = to = 0;
    double extra = fabs(to - from) > 1e-9 * fabs(from) ? margin * (to - from)
                   : from == 0 || axis->logarithmic    ? 1
                                                       : fabs(from) / 10;
    axis->from = axis->logarithmic ? pow(10, from - extra) : from - extra;
    axis->to = axis->logarithmic ? pow(10, to + extra) : to + extra;
}

/* Round values on the axis: powers of ten if it spans two decades, else steps of 1, 2 or 5. */
static int find_ticks(const Axis *axis, double ticks[MOST_TICKS]) {
    double low = fmin(axis->from, axis->to), high = fmax(axis->from, axis->to);
    bool decades = axis->logarithmic && high > 99 * low;
    if (decades) {
        low = log10(low);
        high = log10(high);
    }
    double rough = (high - low) / 7, unit = pow(10, floor(log10(rough)));
    double step = unit * (rough > 5 * unit ? 10 : rough > 2 * unit ? 5 : 2);
    step = decades ? ceil(rough) : step;
    int count = 0;
    for (; count < MOST_TICKS && (ceil(low / step) + count) * step <= high; count++) {
        double tick = (ceil(low / step) + count) * step;
        ticks[count] = decades ? pow(10, tick) : tick + 0.0;
    }
    return count;
}

void plot_segment(const Plot *plot, const char *style, double x1, double y1, double x2, double y2) {
    if (!isnan(x1 + y1 + x2 + y2))
        (void)fprintf(plot->stream, "<path class=\"%s\" d=\"M%.0f %.0fL%.0f %.0f\"/>\n", style,
                      plot_x(plot, x1), plot_y(plot, y1), plot_x(plot, x2), plot_y(plot, y2));
}

static void draw_grid(const Plot *plot) {
    double ticks[MOST_TICKS];
    for (int i = find_ticks(&plot->x, ticks); i-- > 0;) {
        plot_segment(plot, "grid", ticks[i], plot->y.from, ticks[i], plot->y.to);
        (void)fprintf(plot->stream, "<text class=\"middle\" x=\"%.0f\" y=\"%d\">%.7g</text>\n",
                      plot_x(plot, ticks[i]), PLOT_BOTTOM + 18, ticks[i]);
    }
    for (int i = find_ticks(&plot->y, ticks); i-- > 0;) {
        plot_segment(plot, "grid", plot->x.from, ticks[i], plot->x.to, ticks[i]);
        (void)fprintf(plot->stream, "<text class=\"end\" x=\"%d\" y=\"%.0f\">%.6g</text>\n",
                      PLOT_LEFT - 6, plot_y(plot, ticks[i]) + 4, ticks[i]);
    }
}

void plot_begin(Plot *plot, const char *description) {
    FILE *stream = plot->stream;
    widen(&plot->x, 0.01);
    widen(&plot->y, 0.04);
    double width = PLOT_WIDTH - plot->right_margin - PLOT_LEFT;
    (void)fprintf(stream, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
                  PLOT_WIDTH, PLOT_HEIGHT, description);
    draw_grid(plot);
    (void)fprintf(stream,
                  "<rect class=\"frame\" x=\"%d\" y=\"%d\" width=\"%.0f\" height=\"%d\"/>\n"
                  "<text class=\"middle\" x=\"%.0f\" y=\"%d\">%s</text>\n"
                  "<text class=\"middle\" transform=\"translate(12 %d)rotate(-90)\">",
                  PLOT_LEFT, PLOT_TOP, width, PLOT_BOTTOM - PLOT_TOP, PLOT_LEFT + width / 2,
                  PLOT_HEIGHT - 8, plot->x.title, (PLOT_TOP + PLOT_BOTTOM) / 2);
    html_put_text(stream, plot->y.title, 40);
    (void)fputs("</text>\n", stream);
}

void plot_end(const Plot *plot) {
    (void)fputs("</svg>\n", plot->stream);
}

/* Coordinates are whole tenths of a pixel, so that no locale can put a comma in them. */
void plot_line(const Plot *plot, const char *style, const double *x, const double *y, int count) {
    (void)fprintf(plot->stream, "<polyline class=\"%s\" transform=\"scale(.1)\" points=\"", style);
    for (int i = 0; i < count; i++)
        if (isfinite(x[i]) && isfinite(y[i]))
            (void)fprintf(plot->stream, "%.0f,%.0f ", 10 * plot_x(plot, x[i]),
                          10 * plot_y(plot, y[i]));
    (void)fputs("\"/>\n", plot->stream);
}

void plot_point(const Plot *plot, const char *style, double x, double y) {
    if (isfinite(x) && isfinite(y))
        (void)fprintf(plot->stream, "<circle class=\"%s\" cx=\"%.0f\" cy=\"%.0f\" r=\"2.5\"/>\n",
                      style, plot_x(plot, x), plot_y(plot, y));
}
