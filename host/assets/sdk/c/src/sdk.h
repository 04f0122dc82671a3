// What the SDK's files share.

#ifndef LONTRA_SDK_H
#define LONTRA_SDK_H

// A function that the plugin lacks is NULL, and its interface is left out of the component.
#define LONTRA_HOOK(name) __attribute__((weak)) name

#include <stdarg.h>
#include <string.h>

#include "lontra.h"
#include "wit.h"

// ---- call.c

// Blocks of memory that are freed together.
typedef struct sdk_block *sdk_memory;

extern bool sdk_failed;

void sdk_begin_call(void);
// Returns whether the call failed, and if so gives its error. What it allocated lasts until the next one.
bool sdk_end_call(wit_string_t *error);
// Takes over all that this call has allocated so far, its arguments included.
sdk_memory sdk_keep_memory(void);
void sdk_free_memory(sdk_memory memory);
// Brackets an import whose answer the host allocates.
void sdk_expect_answer(bool expected);
void *sdk_zeroed(size_t count, size_t size);
// Adds `count` items to a list, and returns the first. Earlier items may move.
void *sdk_extend(void *items, size_t *len, size_t *room, size_t count, size_t size);

#define SDK_LIST(type)    \
    struct {              \
        type *ptr;        \
        size_t len, room; \
    }
#define SDK_EXTEND(list, count) \
    ((__typeof__((list).ptr))sdk_extend(&(list).ptr, &(list).len, &(list).room, count, sizeof *(list).ptr))
#define SDK_PUSH(list, ...) (*SDK_EXTEND(list, 1) = (__VA_ARGS__))
// Gives a list to the bindings.
#define SDK_GIVE(to, list) ((to).ptr = (list).ptr, (to).len = (list).len)

// ---- text.c

lontra_text sdk_format(const char *format, va_list arguments);
// Both make a copy that ends in NUL.
wit_string_t sdk_to_wit(const char *string);
char *sdk_from_wit(wit_string_t string);

// Names are short, so this beats the C library's.
static inline bool sdk_same(const char *one, const char *other) {
    while (*one && *one == *other) one++, other++;
    return *one == *other;
}

// ---- table.c

const char *sdk_optional_from_wit(wit_option_string_t string);
const lontra_table *sdk_table(const wit_table_t *table);
wit_column_type_t sdk_type_to_wit(lontra_type type);
wit_table_name_t sdk_name_to_wit(lontra_table_name name);
// Fails if there is none.
uint32_t sdk_column_index(const lontra_table *table, const char *name);

// ---- plan.c

// A name that rows answer to, and its place among their columns.
typedef struct {
    const char *name;
    uint32_t place;
} sdk_name;

typedef SDK_LIST(sdk_name) sdk_names;

// A table that the plugin writes. The names of the columns end in NUL.
typedef struct {
    lontra_table_name name;
    SDK_LIST(wit_written_column_t) columns;
} sdk_destination;

typedef enum { SDK_FILTER, SDK_COMPUTE, SDK_PROCESS, SDK_FILES, SDK_GROUPS, SDK_VIEW } sdk_job;

typedef struct {
    lontra_plan public;
    sdk_job job;
    sdk_names names;
    SDK_LIST(uint32_t) reads;
    sdk_destination own;
    SDK_LIST(sdk_destination) others;
    SDK_LIST(exports_wit_view_passed_column_t) passed;
    SDK_LIST(exports_wit_field_groups_list_column_index_t) groups;
    sdk_memory memory;
} sdk_plan;

// Begins a call for rows of the table that was planned under `id`.
const sdk_plan *sdk_begin_rows(sdk_job job, uint32_t id);
// An index in `others`, or their count if it is not there.
size_t sdk_other_table(const sdk_plan *plan, lontra_table_name name);

// ---- row.c

struct lontra_row {
    const lontra_plan *plan;
    const sdk_names *names;
    // An image of a change has `images`, and any other row `columns`.
    const wit_cells_t *columns;
    const exports_wit_processor_image_column_t *images;
    uint32_t index;
};

static inline bool sdk_bit(wit_bitmap_t bitmap, uint32_t index) {
    return bitmap.len && (bitmap.ptr[index / 32] >> (index % 32) & 1);
}

static inline void sdk_set_bit(wit_bitmap_t bitmap, uint32_t index) { bitmap.ptr[index / 32] |= 1u << (index % 32); }

static inline wit_bitmap_t sdk_bitmap(uint32_t count) {
    size_t words = (count + 31) / 32;
    return (wit_bitmap_t){sdk_zeroed(words, sizeof(uint32_t)), words};
}

// What a value is, for a message that must not quote it.
const char *sdk_describe(lontra_value value);

// ---- out.c

// One column on its way to the host.
typedef struct {
    // A case of the WIT's `values`.
    uint8_t carrier;
    uint32_t count;
    SDK_LIST(uint64_t) numbers;
    SDK_LIST(uint32_t) ends;
    SDK_LIST(uint8_t) data;
    // Indexes of rows.
    SDK_LIST(uint32_t) nulls, absent;
} sdk_builder;

struct lontra_out {
    const sdk_destination *destination;
    sdk_builder *columns;
    uint32_t index;
};

sdk_builder sdk_builder_for(uint8_t carrier);
sdk_builder *sdk_builders(const sdk_destination *destination);
// Returns false if the column cannot hold it.
bool sdk_append(sdk_builder *builder, lontra_value value);
// The rows that it lacks are absent.
exports_wit_processor_image_column_t sdk_finish(sdk_builder *builder, uint32_t count);

#endif
