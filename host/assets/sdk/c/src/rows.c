// Runs a filter, a compute or a file resolver over a slice of rows.

#include "sdk.h"

static lontra_row first_row(const sdk_plan *plan, const wit_rows_t *rows) {
    return (lontra_row){.plan = &plan->public, .names = &plan->names, .columns = rows->columns.ptr};
}

void exports_wit_filter_keep(uint32_t id, wit_rows_t *rows, exports_wit_filter_result_bitmap_string_t *ret) {
    const sdk_plan *plan = sdk_begin_rows(SDK_FILTER, id);
    ret->val.ok = sdk_bitmap(rows->count);
    for (lontra_row row = first_row(plan, rows); row.index < rows->count && !sdk_failed; row.index++) {
        if (lontra_filter(&row)) sdk_set_bit(ret->val.ok, row.index);
    }
    ret->is_err = sdk_end_call(&ret->val.err);
}

void exports_wit_compute_evaluate(uint32_t id, wit_rows_t *rows, exports_wit_compute_result_list_cells_string_t *ret) {
    const sdk_plan *plan = sdk_begin_rows(SDK_COMPUTE, id);
    size_t width = plan->own.columns.len;
    sdk_builder *columns = sdk_builders(&plan->own);
    for (lontra_row row = first_row(plan, rows); row.index < rows->count && !sdk_failed; row.index++) {
        lontra_compute(&row, &(lontra_out){&plan->own, columns, row.index});
        for (size_t i = 0; i < width; i++) {
            if (columns[i].count > row.index && !columns[i].absent.len) continue;
            lontra_fail("`lontra_compute` did not set `%s`", (const char *)plan->own.columns.ptr[i].name.ptr);
        }
    }
    ret->val.ok = (exports_wit_compute_list_cells_t){sdk_zeroed(width, sizeof(wit_cells_t)), width};
    for (size_t i = 0; i < width; i++) ret->val.ok.ptr[i] = sdk_finish(&columns[i], rows->count).cells;
    ret->is_err = sdk_end_call(&ret->val.err);
}

struct lontra_paths {
    const lontra_row *row;
    SDK_LIST(uint32_t) owners;
    sdk_builder paths;
};

void lontra_add_file(lontra_paths *paths, lontra_text path) {
    SDK_PUSH(paths->owners, paths->row->index);
    sdk_append(&paths->paths, (lontra_value){LONTRA_VALUE_TEXT, .text = path});
}

void exports_wit_file_resolver_resolve(uint32_t id, wit_rows_t *rows,
                                       exports_wit_file_resolver_result_files_string_t *ret) {
    lontra_row row = first_row(sdk_begin_rows(SDK_FILES, id), rows);
    lontra_paths paths = {.row = &row, .paths = sdk_builder_for(WIT_VALUES_TEXT)};
    for (; row.index < rows->count && !sdk_failed; row.index++) lontra_files(&row, &paths);
    SDK_GIVE(ret->val.ok.owners, paths.owners);
    ret->val.ok.paths = sdk_finish(&paths.paths, paths.owners.len).cells.values;
    ret->is_err = sdk_end_call(&ret->val.err);
}
