// Writes one row into columns. No error here quotes a value.

#include <math.h>

#include "sdk.h"

static bool is_packed(uint8_t carrier) { return carrier == WIT_VALUES_TEXT || carrier == WIT_VALUES_BYTES; }

static uint8_t carrier_of(enum lontra_type_kind kind) {
    if (kind == LONTRA_TYPE_INT) return WIT_VALUES_SIGNED;
    if (kind <= LONTRA_TYPE_YEAR) return WIT_VALUES_UNSIGNED;
    if (kind <= LONTRA_TYPE_DOUBLE) return WIT_VALUES_DOUBLES;
    return kind <= LONTRA_TYPE_JSON ? WIT_VALUES_TEXT : WIT_VALUES_BYTES;
}

sdk_builder sdk_builder_for(uint8_t carrier) {
    sdk_builder builder = {.carrier = carrier};
    if (is_packed(carrier)) SDK_PUSH(builder.ends, 0);
    return builder;
}

sdk_builder *sdk_builders(const sdk_destination *destination) {
    sdk_builder *builders = sdk_zeroed(destination->columns.len, sizeof *builders);
    for (size_t i = 0; i < destination->columns.len; i++) {
        builders[i] = sdk_builder_for(carrier_of(destination->columns.ptr[i].kind.tag));
    }
    return builders;
}

static bool holds(uint8_t carrier, lontra_value value) {
    switch (value.kind) {
    case LONTRA_VALUE_INT:
        return carrier == WIT_VALUES_SIGNED || (carrier == WIT_VALUES_UNSIGNED && value.integer >= 0);
    case LONTRA_VALUE_UINT:
        return carrier == WIT_VALUES_UNSIGNED || (carrier == WIT_VALUES_SIGNED && value.integer >= 0);
    case LONTRA_VALUE_DOUBLE:
        return carrier == WIT_VALUES_DOUBLES && isfinite(value.real);
    case LONTRA_VALUE_TEXT:
    case LONTRA_VALUE_BYTES:
        return is_packed(carrier);
    default:
        return value.kind == LONTRA_VALUE_NULL || value.kind == LONTRA_VALUE_ABSENT;
    }
}

bool sdk_append(sdk_builder *builder, lontra_value value) {
    if (!holds(builder->carrier, value)) return false;
    if (value.kind == LONTRA_VALUE_NULL) SDK_PUSH(builder->nulls, builder->count);
    if (value.kind == LONTRA_VALUE_ABSENT) SDK_PUSH(builder->absent, builder->count);
    bool is_blank = value.kind == LONTRA_VALUE_NULL || value.kind == LONTRA_VALUE_ABSENT;
    if (is_packed(builder->carrier)) {
        size_t len = is_blank ? 0 : value.text.len;
        if (len) memcpy(SDK_EXTEND(builder->data, len), value.text.data, len);
        SDK_PUSH(builder->ends, builder->data.len);
    } else {
        SDK_PUSH(builder->numbers, is_blank ? 0 : value.uinteger);
    }
    builder->count++;
    return true;
}

static void skip_to(sdk_builder *builder, uint32_t count) {
    while (builder->count < count) sdk_append(builder, (lontra_value){.kind = LONTRA_VALUE_ABSENT});
}

static wit_bitmap_t bitmap_of(const uint32_t *indexes, size_t len, uint32_t count) {
    wit_bitmap_t bitmap = sdk_bitmap(len ? count : 0);
    for (size_t i = 0; i < len; i++) sdk_set_bit(bitmap, indexes[i]);
    return bitmap;
}

exports_wit_processor_image_column_t sdk_finish(sdk_builder *builder, uint32_t count) {
    skip_to(builder, count);
    // The cases of `values` that hold numbers are laid out alike, and so are those that are packed.
    wit_values_t values = {.tag = builder->carrier};
    if (is_packed(builder->carrier)) {
        SDK_GIVE(values.val.text.offsets, builder->ends);
        SDK_GIVE(values.val.text.data, builder->data);
    } else {
        SDK_GIVE(values.val.unsigned_, builder->numbers);
    }
    wit_cells_t cells = {values, bitmap_of(builder->nulls.ptr, builder->nulls.len, count)};
    return (exports_wit_processor_image_column_t){cells, bitmap_of(builder->absent.ptr, builder->absent.len, count)};
}

void lontra_set(lontra_out *out, const char *column, lontra_value value) {
    for (size_t i = 0; i < out->destination->columns.len; i++) {
        if (!sdk_same((const char *)out->destination->columns.ptr[i].name.ptr, column)) continue;
        sdk_builder *builder = &out->columns[i];
        skip_to(builder, out->index);
        if (builder->count > out->index) {
            lontra_fail("`%s` was set twice, or after that of a later change", column);
        } else if (!sdk_append(builder, value)) {
            lontra_fail("`%s` was given %s that its type cannot hold", column, sdk_describe(value));
        }
        return;
    }
    lontra_fail("the plan does not write `%s`", column);
}

void lontra_set_null(lontra_out *out, const char *column) {
    lontra_set(out, column, (lontra_value){.kind = LONTRA_VALUE_NULL});
}

void lontra_set_int(lontra_out *out, const char *column, int64_t value) {
    lontra_set(out, column, (lontra_value){LONTRA_VALUE_INT, .integer = value});
}

void lontra_set_uint(lontra_out *out, const char *column, uint64_t value) {
    lontra_set(out, column, (lontra_value){LONTRA_VALUE_UINT, .uinteger = value});
}

void lontra_set_double(lontra_out *out, const char *column, double value) {
    lontra_set(out, column, (lontra_value){LONTRA_VALUE_DOUBLE, .real = value});
}

void lontra_set_text(lontra_out *out, const char *column, lontra_text value) {
    lontra_set(out, column, (lontra_value){LONTRA_VALUE_TEXT, .text = value});
}
