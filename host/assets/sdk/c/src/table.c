// Table definitions, to and from the WIT's types.

#include <strings.h>

#include "sdk.h"

const char *sdk_optional_from_wit(wit_option_string_t string) {
    return string.is_some ? sdk_from_wit(string.val) : NULL;
}

static wit_option_string_t optional_to_wit(const char *string) {
    return (wit_option_string_t){string != NULL, sdk_to_wit(string ? string : "")};
}

// The cases of a variant that hold the same type lie at the same place, so one name reads them all.
static lontra_type type_from_wit(const wit_column_type_t *wit) {
    lontra_type type = {.kind = wit->tag};
    switch (type.kind) {
    case LONTRA_TYPE_INT:
    case LONTRA_TYPE_UINT:
    case LONTRA_TYPE_BIT:
        type.size = wit->val.bit;
        break;
    case LONTRA_TYPE_DECIMAL:
        type.size = wit->val.decimal.precision;
        type.scale = wit->val.decimal.scale;
        break;
    case LONTRA_TYPE_TIME:
    case LONTRA_TYPE_DATETIME:
    case LONTRA_TYPE_TIMESTAMP:
        type.scale = wit->val.time;
        break;
    case LONTRA_TYPE_TEXT:
        type.charset = sdk_optional_from_wit(wit->val.text.charset);
        type.collation = sdk_optional_from_wit(wit->val.text.collation);
        break;
    case LONTRA_TYPE_ENUM:
    case LONTRA_TYPE_SET: {
        const char **labels = sdk_zeroed(wit->val.set.len, sizeof *labels);
        for (size_t i = 0; i < wit->val.set.len; i++) labels[i] = sdk_from_wit(wit->val.set.ptr[i]);
        type.labels = labels;
        type.label_count = wit->val.set.len;
        break;
    }
    case LONTRA_TYPE_OTHER:
        type.name = sdk_from_wit(wit->val.other);
        break;
    default:
        break;
    }
    return type;
}

wit_column_type_t sdk_type_to_wit(lontra_type type) {
    wit_column_type_t wit = {.tag = type.kind};
    switch (type.kind) {
    case LONTRA_TYPE_INT:
    case LONTRA_TYPE_UINT:
    case LONTRA_TYPE_BIT:
        wit.val.bit = type.size;
        break;
    case LONTRA_TYPE_DECIMAL:
        wit.val.decimal = (wit_decimal_type_t){type.size, type.scale};
        break;
    case LONTRA_TYPE_TIME:
    case LONTRA_TYPE_DATETIME:
    case LONTRA_TYPE_TIMESTAMP:
        wit.val.time = type.scale;
        break;
    case LONTRA_TYPE_TEXT:
        wit.val.text = (wit_text_type_t){optional_to_wit(type.charset), optional_to_wit(type.collation)};
        break;
    case LONTRA_TYPE_ENUM:
    case LONTRA_TYPE_SET:
        wit.val.set = (wit_list_string_t){sdk_zeroed(type.label_count, sizeof(wit_string_t)), type.label_count};
        for (size_t i = 0; i < type.label_count; i++) wit.val.set.ptr[i] = sdk_to_wit(type.labels[i]);
        break;
    case LONTRA_TYPE_OTHER:
        wit.val.other = optional_to_wit(type.name).val;
        break;
    default:
        break;
    }
    return wit;
}

static lontra_table_name name_from_wit(wit_table_name_t name) {
    return (lontra_table_name){sdk_from_wit(name.database), sdk_from_wit(name.table)};
}

wit_table_name_t sdk_name_to_wit(lontra_table_name name) {
    return (wit_table_name_t){sdk_to_wit(name.database), sdk_to_wit(name.table)};
}

const lontra_table *sdk_table(const wit_table_t *wit) {
    lontra_column *columns = sdk_zeroed(wit->columns.len, sizeof *columns);
    for (size_t i = 0; i < wit->columns.len; i++) {
        const wit_column_t *column = &wit->columns.ptr[i];
        columns[i] = (lontra_column){sdk_from_wit(column->name), type_from_wit(&column->kind), column->generated};
    }
    lontra_table *table = lontra_alloc(sizeof *table);
    *table = (lontra_table){name_from_wit(wit->name), name_from_wit(wit->target), columns, wit->columns.len, NULL, 0};
    if (wit->primary_key.is_some) {
        table->key = wit->primary_key.val.ptr;
        table->key_count = wit->primary_key.val.len;
    }
    return table;
}

const lontra_column *lontra_find_column(const lontra_table *table, const char *name) {
    for (size_t i = 0; i < table->column_count; i++) {
        if (strcasecmp(table->columns[i].name, name) == 0) return &table->columns[i];
    }
    return NULL;
}

uint32_t sdk_column_index(const lontra_table *table, const char *name) {
    const lontra_column *column = lontra_find_column(table, name);
    if (column) return (uint32_t)(column - table->columns);
    lontra_fail("the table has no column `%s`", name);
    return 0;
}
