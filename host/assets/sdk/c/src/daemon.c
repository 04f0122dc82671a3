// The config, and the daemon's log, counters and lookups.

#include <stdio.h>

#include "sdk.h"

void exports_wit_setup_configure(wit_string_t *config, exports_wit_setup_result_void_string_t *ret) {
    sdk_begin_call();
    // A plugin never exits, so nothing else would flush it.
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (lontra_setup) lontra_setup(lontra_json_parse((lontra_text){(const char *)config->ptr, config->len}));
    sdk_keep_memory();
    ret->is_err = sdk_end_call(&ret->val.err);
}

void lontra_log(lontra_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lontra_text message = sdk_format(format, arguments);
    va_end(arguments);
    wit_log_write(level, &(wit_string_t){(uint8_t *)message.data, message.len});
}

lontra_counter lontra_declare_counter(const char *name) {
    wit_counter_result_u32_string_t declared;
    wit_string_t wit_name = sdk_to_wit(name);
    wit_counter_declare(&wit_name, &declared);
    if (declared.is_err) lontra_fail("%s", sdk_from_wit(declared.val.err));
    return (lontra_counter){declared.is_err ? 0 : declared.val.ok};
}

void lontra_count(lontra_counter counter, uint64_t amount) {
    // The counter may be one that was refused, which would trap and hide the error.
    if (!sdk_failed) wit_counter_add(counter.id, amount);
}

static wit_cells_t argument_cells(lontra_value value) {
    uint8_t carrier = value.kind == LONTRA_VALUE_INT      ? WIT_VALUES_SIGNED
                      : value.kind == LONTRA_VALUE_UINT   ? WIT_VALUES_UNSIGNED
                      : value.kind == LONTRA_VALUE_DOUBLE ? WIT_VALUES_DOUBLES
                      : value.kind == LONTRA_VALUE_BYTES  ? WIT_VALUES_BYTES
                                                          : WIT_VALUES_TEXT;
    sdk_builder builder = sdk_builder_for(carrier);
    if (value.kind == LONTRA_VALUE_ABSENT || !sdk_append(&builder, value)) {
        lontra_fail("a lookup was given %s that it cannot take", sdk_describe(value));
    }
    return sdk_finish(&builder, 1).cells;
}

static lontra_found rows_of(const wit_lookup_answer_t *answer) {
    sdk_names *names = sdk_zeroed(1, sizeof *names);
    for (uint32_t i = 0; i < answer->columns.len; i++) {
        SDK_PUSH(*names, (sdk_name){sdk_from_wit(answer->columns.ptr[i].name), i});
    }
    lontra_row *rows = sdk_zeroed(answer->rows.count, sizeof *rows);
    const lontra_row **pointers = sdk_zeroed(answer->rows.count, sizeof *pointers);
    for (uint32_t i = 0; i < answer->rows.count; i++) {
        rows[i] = (lontra_row){.names = names, .columns = answer->rows.columns.ptr, .index = i};
        pointers[i] = &rows[i];
    }
    return (lontra_found){pointers, answer->rows.count};
}

lontra_found lontra_lookup(const char *name, const lontra_value *arguments, size_t count) {
    wit_rows_t row = {1, {sdk_zeroed(count, sizeof(wit_cells_t)), count}};
    for (size_t i = 0; i < count; i++) row.columns.ptr[i] = argument_cells(arguments[i]);
    if (sdk_failed) return (lontra_found){NULL, 0};
    wit_string_t wit_name = sdk_to_wit(name);
    wit_lookup_result_answer_string_t answer;
    sdk_expect_answer(true);
    wit_lookup_query(&wit_name, &row, WIT_TEXT_FORM_PACKED, &answer);
    sdk_expect_answer(false);
    if (!answer.is_err) return rows_of(&answer.val.ok);
    lontra_fail("%s", sdk_from_wit(answer.val.err));
    return (lontra_found){NULL, 0};
}
