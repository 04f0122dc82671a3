#include <lontra.h>

static int64_t least;

void lontra_setup(const lontra_json *config) { least = lontra_json_int(config, "least"); }

void lontra_filter_plan(lontra_plan *plan) { lontra_read(plan, "age"); }

bool lontra_filter(const lontra_row *row) {
    return !lontra_is_null(row, "age") && lontra_get_int(row, "age") >= least;
}
