// Keeps the rows whose integer `column` is at least `least`.

#include <lontra.h>

static const char *column;
static int64_t least;

void lontra_setup(const lontra_json *config) {
    column = lontra_json_string(config, "column");
    least = lontra_json_int(config, "least");
}

void lontra_filter_plan(lontra_plan *plan) { lontra_read(plan, column); }

bool lontra_filter(const lontra_row *row) {
    return !lontra_is_null(row, column) && lontra_get_int(row, column) >= least;
}
