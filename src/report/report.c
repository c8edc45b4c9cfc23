/* The HTML page. It has no script and loads nothing. */
#include "report/report.h"

#include "report/figures.h"
#include "report/plot.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum { LONGEST_TEXT = 2000 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<style>\n"
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:900px;"
    "margin:2em auto;padding:0 1em;overflow-wrap:anywhere}\n"
    "h1{font-size:1.6em;margin-bottom:0}h2{font-size:1.15em;margin:1.8em 0 .4em}\n"
    "p{color:#555;margin:.4em 0}.warning{color:#b00020;font-weight:600}\n"
    "table{border-collapse:collapse;width:100%}tr{border-bottom:1px solid #eee}\n"
    "th{text-align:left;font-weight:400;padding:2px 1em 2px 0;vertical-align:top;width:25%}\n"
    ".bars th{width:auto}.bars td{text-align:right;white-space:nowrap;padding-left:1em}\n"
    ".bars td+td{width:45%}svg{display:block;width:100%;color:#444}\n"
    "text{font-size:12px;white-space:pre}text,circle,rect{fill:currentColor}\n"
    "path,polyline,.frame{fill:none;stroke:currentColor;vector-effect:non-scaling-stroke}\n"
    ".middle{text-anchor:middle}.end{text-anchor:end}.faint{color:#777}\n"
    ".halo{stroke:#fff;stroke-width:4;paint-order:stroke}.mark{stroke-dasharray:4 3}\n"
    ".grid{color:#eee}.frame,.error{color:#aaa}.other{color:#ccc}.named{stroke-width:2}\n"
    ".c0{color:#0b66b2}.c1{color:#d1500f}.c2{color:#16855b}.c3{color:#a23b8f}.c4{color:#8a6d00}\n"
    ".c5{color:#0d8ca3}.c6{color:#c2223b}.c7{color:#5b4bc4}.c8{color:#5f7f14}.c9{color:#6b4a35}\n"
    "</style>\n<title>";

static void put_setting(FILE *stream, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

static void put_setting(FILE *stream, const char *name, const char *format, ...) {
    char text[4 * LONGEST_TEXT + 8];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)fprintf(stream, "<tr><th>%s</th><td>", name);
    html_put_text(stream, text, LONGEST_TEXT);
    (void)fputs("</td></tr>\n", stream);
}

static void put_settings(FILE *stream, const pf_model *model, int fit) {
    const RunSummary *run = &model->run;
    const ModelFit *shown = &model->fits[fit];
    (void)fputs("<table>\n", stream);
    put_setting(stream, "Options", "%s", model->options);
    put_setting(stream, "Penalty", "L1 share %g, on %s features", model->penalty.l1_ratio,
                model->standardize ? "standardised" : "unscaled");
    if (model->classes && model->outputs == 1)
        put_setting(stream, "Classes", "%s against %s", model->classes[1], model->classes[0]);
    else if (model->classes)
        put_setting(stream, "Classes", "%d", model->class_count);
    if (model->has_intercept && model->outputs == 1)
        put_setting(stream, "Intercept", "%.6g at λ = %.6g", shown->intercepts[0], shown->lambda);
    put_setting(stream, "Objective", "%.10g at λ = %.6g, with %s gap of %.1e", shown->objective,
                shown->lambda, shown->gap_is_bound ? "a" : "an estimated", shown->gap);
    put_setting(stream, "Status", "%s%s", run->status, run->resumed ? ", after resuming" : "");
    put_setting(stream, "Ranks × threads", "%d × %d", run->ranks, run->threads);
    put_setting(stream, "Work",
                "%" PRId64 " iterations, %" PRId64 " passes over the data, %" PRId64
                " allreduces of %.3g MB in all",
                run->iterations, run->passes, run->allreduces, (double)run->allreduce_bytes / 1e6);
    put_setting(stream, "Data fingerprint", "%016" PRIx64, model->fingerprint);
    put_setting(stream, "Drawn by", "proxfit %s", PROXFIT_VERSION);
    (void)fputs("</table>\n", stream);
}

static void put_heading(FILE *stream, const pf_model *model, const char *title) {
    (void)fputs(head, stream);
    html_put_text(stream, title, LONGEST_TEXT);
    (void)fputs("</title>\n</head>\n<body>\n<h1>", stream);
    html_put_text(stream, title, LONGEST_TEXT);
    (void)fprintf(stream, "</h1>\n<p>%s loss, %" PRId64 " rows, %d features, %d fit%s</p>\n",
                  model->loss->name, model->run.rows, model->schema.features, model->fit_count,
                  model->fit_count == 1 ? "" : "s");
    if (strcmp(model->run.status, "converged") == 0)
        return;
    (void)fputs("<p class=\"warning\">This run did not converge: ", stream);
    html_put_text(stream, model->run.status, LONGEST_TEXT);
    (void)fputs(".</p>\n", stream);
}

static FILE *section(FILE *stream, const char *name) {
    (void)fprintf(stream, "<h2>%s</h2>\n", name);
    return stream;
}

bool report_write(FILE *stream, const pf_model *model, int fit, const char *title,
                  pf_error *error) {
    put_heading(stream, model, title);
    if (model->fit_count > 1)
        (void)draw_paths(section(stream, "Coefficient paths"), model, fit, error);
    if (model->cv.folds > 0)
        draw_validation(section(stream, "Cross-validation"), model, fit);
    (void)draw_largest(section(stream, "Largest coefficients"), model, fit, error);
    draw_convergence(section(stream, "Convergence"), model, fit);
    put_settings(section(stream, "Settings"), model, fit);
    (void)fputs("</body>\n</html>\n", stream);
    return !failed(error);
}
