/* Text files, and a model as text. */
#include "api/api.h"

#include "report/coefficients.h"
#include "report/report.h"
#include "store/text_file.h"

pf_text_file *pf_text_file_open(const char *path, pf_error *error) {
    begin_call(error);
    return text_file_open(path, error);
}

FILE *pf_text_file_stream(const pf_text_file *file) {
    return text_file_stream(file);
}

bool pf_text_file_close(pf_text_file *file, pf_error *error) {
    return text_file_close(file, error);
}

bool pf_write_coefficients(FILE *stream, const pf_model *model, int fit, const char *format,
                           bool nonzero_only, pf_error *error) {
    begin_call(error);
    return check_fit_position(model, fit, error) &&
           coefficients_write(stream, model, fit, format, nonzero_only, error);
}

bool pf_write_report(FILE *stream, const pf_model *model, int fit, const char *title,
                     pf_error *error) {
    begin_call(error);
    return check_fit_position(model, fit, error) && report_write(stream, model, fit, title, error);
}
