/* Just enough SVG for line plots. Colours and strokes come from the page's style sheet. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* `from` is drawn at the left or the bottom, and may exceed `to`. */
typedef struct {
    const char *title;
    double from, to;
    bool logarithmic;
} Axis;

typedef struct {
    FILE *stream;
    Axis x, y;
    double right_margin; /* room for labels, in pixels */
} Plot;

enum { PLOT_WIDTH = 900, PLOT_HEIGHT = 380, PLOT_LEFT = 72, PLOT_TOP = 40, PLOT_BOTTOM = 332 };

/* Writes at most `most` characters of a user's text, so that it stays text in HTML and SVG. */
void html_put_text(FILE *stream, const char *text, int most);

/* Widens the axes a little, and draws the frame, the grid and the titles. */
void plot_begin(Plot *plot, const char *description);
void plot_end(const Plot *plot);

/* In pixels, held within the frame. */
double plot_x(const Plot *plot, double x);
double plot_y(const Plot *plot, double y);

/* Leaves out points that are not finite. */
void plot_line(const Plot *plot, const char *style, const double *x, const double *y, int count);
void plot_point(const Plot *plot, const char *style, double x, double y);
void plot_segment(const Plot *plot, const char *style, double x1, double y1, double x2, double y2);
