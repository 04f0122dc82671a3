// Reads one row out of columns. No error here quotes a value.

#include "sdk.h"

const lontra_plan *lontra_row_plan(const lontra_row *row) { return row->plan; }

const char *sdk_describe(lontra_value value) {
    static const char *const kinds[] = {
        "NULL", "a signed integer", "an unsigned integer", "a double", "text", "bytes", "no value",
    };
    return value.kind <= LONTRA_VALUE_ABSENT ? kinds[value.kind] : "a value of an unknown kind";
}

static inline lontra_value cell(const wit_cells_t *cells, uint32_t index) {
    const wit_values_t *values = &cells->values;
    if (sdk_bit(cells->nulls, index)) return (lontra_value){.kind = LONTRA_VALUE_NULL};
    switch (values->tag) {
    case WIT_VALUES_SIGNED:
        return (lontra_value){LONTRA_VALUE_INT, .integer = values->val.signed_.ptr[index]};
    case WIT_VALUES_UNSIGNED:
        return (lontra_value){LONTRA_VALUE_UINT, .uinteger = values->val.unsigned_.ptr[index]};
    case WIT_VALUES_DOUBLES:
        return (lontra_value){LONTRA_VALUE_DOUBLE, .real = values->val.doubles.ptr[index]};
    default: {
        const uint32_t *span = values->val.text.offsets.ptr + index;
        lontra_text text = {(const char *)values->val.text.data.ptr + span[0], span[1] - span[0]};
        return (lontra_value){values->tag == WIT_VALUES_TEXT ? LONTRA_VALUE_TEXT : LONTRA_VALUE_BYTES, .text = text};
    }
    }
}

lontra_value lontra_get(const lontra_row *row, const char *column) {
    for (const sdk_name *name = row->names->ptr; name != row->names->ptr + row->names->len; name++) {
        if (!sdk_same(name->name, column)) continue;
        if (!row->images) return cell(&row->columns[name->place], row->index);
        if (sdk_bit(row->images[name->place].absent, row->index)) return (lontra_value){.kind = LONTRA_VALUE_ABSENT};
        return cell(&row->images[name->place].cells, row->index);
    }
    lontra_fail(row->plan ? "the plan does not read `%s`" : "the lookup gives no column `%s`", column);
    return (lontra_value){.kind = LONTRA_VALUE_NULL};
}

bool lontra_is_null(const lontra_row *row, const char *column) {
    return lontra_get(row, column).kind == LONTRA_VALUE_NULL;
}

static int misfit(const char *column, lontra_value value, const char *function) {
    lontra_fail("`%s` holds %s, which does not fit `%s`", column, sdk_describe(value), function);
    return 0;
}

int64_t lontra_get_int(const lontra_row *row, const char *column) {
    lontra_value value = lontra_get(row, column);
    bool fits = value.kind == LONTRA_VALUE_INT || (value.kind == LONTRA_VALUE_UINT && value.integer >= 0);
    return fits ? value.integer : misfit(column, value, __func__);
}

uint64_t lontra_get_uint(const lontra_row *row, const char *column) {
    lontra_value value = lontra_get(row, column);
    bool fits = value.kind == LONTRA_VALUE_UINT || (value.kind == LONTRA_VALUE_INT && value.integer >= 0);
    return fits ? value.uinteger : (uint64_t)misfit(column, value, __func__);
}

double lontra_get_double(const lontra_row *row, const char *column) {
    lontra_value value = lontra_get(row, column);
    return value.kind == LONTRA_VALUE_DOUBLE ? value.real : misfit(column, value, __func__);
}

lontra_text lontra_get_text(const lontra_row *row, const char *column) {
    lontra_value value = lontra_get(row, column);
    if (value.kind == LONTRA_VALUE_TEXT || value.kind == LONTRA_VALUE_BYTES) return value.text;
    misfit(column, value, __func__);
    return lontra_text_of("");
}
