// Plugins for Lontra, the MySQL replicator. A plugin defines some of the functions at the end of this file.
//
// Errors: a function that is misused records an error and returns zero or empty text, so a plugin need not check.
// The first error ends the call once the plugin's function returns, and pauses the pipeline.
//
// Memory: free nothing that the SDK gives. What `lontra_setup` gets lasts for ever, what a plan function gets lasts
// as long as the plan, and all else lasts until the plugin's function returns.

#ifndef LONTRA_H
#define LONTRA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LONTRA_PRINTF(place) __attribute__((format(printf, place, place + 1)))

// ---- Values

// UTF-8 text, or bytes. It does not end in NUL: print it with `"%.*s", (int)text.len, text.data`.
typedef struct {
    const char *data;
    size_t len;
} lontra_text;

// Decimals, dates, times and JSON are text as MySQL prints them. ENUM and SET are their labels.
typedef struct {
    enum {
        LONTRA_VALUE_NULL,
        LONTRA_VALUE_INT,
        LONTRA_VALUE_UINT,
        LONTRA_VALUE_DOUBLE,
        LONTRA_VALUE_TEXT,
        LONTRA_VALUE_BYTES,
        // An image of a change has no value for the column, not even NULL.
        LONTRA_VALUE_ABSENT,
    } kind;
    union {
        int64_t integer;
        uint64_t uinteger;
        double real;
        // Text or bytes.
        lontra_text text;
    };
} lontra_value;

void *lontra_alloc(size_t size);
// The result also ends in NUL.
lontra_text lontra_format(const char *format, ...) LONTRA_PRINTF(1);
// Borrows a string that ends in NUL.
lontra_text lontra_text_of(const char *string);
// A copy that ends in NUL.
char *lontra_string(lontra_text text);
bool lontra_equals(lontra_text text, const char *string);
// The length in bytes of the last `count` characters, or of all if there are fewer.
size_t lontra_tail(lontra_text text, size_t count);
size_t lontra_characters(lontra_text text);

// ---- JSON: the config, and JSON columns

typedef struct lontra_json {
    enum {
        LONTRA_JSON_NULL,
        LONTRA_JSON_BOOL,
        LONTRA_JSON_NUMBER,
        LONTRA_JSON_STRING,
        LONTRA_JSON_ARRAY,
        LONTRA_JSON_OBJECT,
    } kind;
    // Its name, if it is a member of an object.
    const char *key;
    // A string's content, or any other value as it was written. A string also ends in NUL.
    lontra_text text;
    // The first item of an array or object, and the item after this one.
    const struct lontra_json *first, *next;
} lontra_json;

const lontra_json *lontra_json_parse(lontra_text text);
// NULL if there is no such member.
const lontra_json *lontra_json_get(const lontra_json *object, const char *key);

// Each reads the member `key`, or with a NULL key the value itself. One that is missing or of another type is an error.
const char *lontra_json_string(const lontra_json *json, const char *key);
int64_t lontra_json_int(const lontra_json *json, const char *key);
double lontra_json_double(const lontra_json *json, const char *key);
bool lontra_json_bool(const lontra_json *json, const char *key);
// The first item of an array or object, or NULL if it is empty. Follow `next`.
const lontra_json *lontra_json_items(const lontra_json *json, const char *key);

// ---- Tables

typedef struct {
    // In the order of the WIT's `column-type`.
    enum lontra_type_kind {
        LONTRA_TYPE_INT,
        LONTRA_TYPE_UINT,
        LONTRA_TYPE_BIT,
        LONTRA_TYPE_YEAR,
        LONTRA_TYPE_FLOAT,
        LONTRA_TYPE_DOUBLE,
        LONTRA_TYPE_DECIMAL,
        LONTRA_TYPE_DATE,
        LONTRA_TYPE_TIME,
        LONTRA_TYPE_DATETIME,
        LONTRA_TYPE_TIMESTAMP,
        LONTRA_TYPE_TEXT,
        LONTRA_TYPE_ENUM,
        LONTRA_TYPE_SET,
        LONTRA_TYPE_JSON,
        LONTRA_TYPE_BINARY,
        LONTRA_TYPE_GEOMETRY,
        LONTRA_TYPE_VECTOR,
        LONTRA_TYPE_OTHER,
    } kind;
    // The bytes of an integer, the bits of a BIT, or the precision of a DECIMAL.
    uint8_t size;
    // The digits after the point, of a DECIMAL or a time.
    uint8_t scale;
    // Of text. NULL if unknown, or to leave the choice to the daemon.
    const char *charset, *collation;
    const char *const *labels;
    size_t label_count;
    // The server's name for another type.
    const char *name;
} lontra_type;

#define LONTRA_BIGINT ((lontra_type){.kind = LONTRA_TYPE_INT, .size = 8})
#define LONTRA_BIGINT_UNSIGNED ((lontra_type){.kind = LONTRA_TYPE_UINT, .size = 8})
#define LONTRA_DOUBLE ((lontra_type){.kind = LONTRA_TYPE_DOUBLE})
#define LONTRA_DECIMAL(digits, fraction) ((lontra_type){.kind = LONTRA_TYPE_DECIMAL, .size = digits, .scale = fraction})
#define LONTRA_DATE ((lontra_type){.kind = LONTRA_TYPE_DATE})
#define LONTRA_DATETIME(fraction) ((lontra_type){.kind = LONTRA_TYPE_DATETIME, .scale = fraction})
#define LONTRA_TEXT ((lontra_type){.kind = LONTRA_TYPE_TEXT})
#define LONTRA_JSON ((lontra_type){.kind = LONTRA_TYPE_JSON})
#define LONTRA_BLOB ((lontra_type){.kind = LONTRA_TYPE_BINARY})

typedef struct {
    const char *name;
    lontra_type type;
    bool generated;
} lontra_column;

typedef struct {
    const char *database, *table;
} lontra_table_name;

typedef struct {
    // On the source, and as the config names it on the target.
    lontra_table_name name, target;
    const lontra_column *columns;
    size_t column_count;
    // The primary key, as indexes in `columns`. NULL if the daemon does not know it.
    const uint32_t *key;
    size_t key_count;
} lontra_table;

// Finds a column with its ASCII letters in any case. NULL if there is none.
const lontra_column *lontra_find_column(const lontra_table *table, const char *name);

// ---- Plans: what a plugin does with one version of a table

typedef struct {
    const lontra_table *table;
    // Yours, for the row functions.
    void *data;
    // Set it to leave the table alone.
    bool ignore;
    // A view may change where the table goes.
    lontra_table_name target;
    // A processor may ask for changes unmerged, and for partial images in place of a pause.
    bool every_change, partial_images;
} lontra_plan;

// Only declared columns cross the sandbox. The row functions name them as they are spelled here.
void lontra_read(lontra_plan *plan, const char *column);
// Replaces the column of this name, or adds one.
void lontra_write(lontra_plan *plan, const char *column, lontra_type type);
// Declares a column of another target table, which a processor writes.
void lontra_write_to(lontra_plan *plan, lontra_table_name table, const char *column, lontra_type type);
// Lets a column through a view, under `name`. The others are withheld.
void lontra_pass(lontra_plan *plan, const char *column, const char *name);
void lontra_pass_as(lontra_plan *plan, const char *column, const char *name, lontra_type type);
// Names columns that are written together.
void lontra_group(lontra_plan *plan, const char *const *columns, size_t count);

// ---- Rows

typedef struct lontra_row lontra_row;
typedef struct lontra_out lontra_out;

const lontra_plan *lontra_row_plan(const lontra_row *row);
lontra_value lontra_get(const lontra_row *row, const char *column);
bool lontra_is_null(const lontra_row *row, const char *column);
// NULL, or a value that does not fit, is an error.
int64_t lontra_get_int(const lontra_row *row, const char *column);
uint64_t lontra_get_uint(const lontra_row *row, const char *column);
double lontra_get_double(const lontra_row *row, const char *column);
// Text or bytes.
lontra_text lontra_get_text(const lontra_row *row, const char *column);

// The value is copied, and must suit the type that the plan gave the column.
void lontra_set(lontra_out *out, const char *column, lontra_value value);
void lontra_set_null(lontra_out *out, const char *column);
void lontra_set_int(lontra_out *out, const char *column, int64_t value);
void lontra_set_uint(lontra_out *out, const char *column, uint64_t value);
void lontra_set_double(lontra_out *out, const char *column, double value);
// Text or bytes.
void lontra_set_text(lontra_out *out, const char *column, lontra_text value);

typedef struct lontra_paths lontra_paths;

// Names a file of the row: below the pipeline's roots, with `/` between folders.
void lontra_add_file(lontra_paths *paths, lontra_text path);

// ---- Changes

typedef enum { LONTRA_INSERT, LONTRA_UPDATE, LONTRA_DELETE } lontra_kind;

typedef struct {
    enum { LONTRA_FROM_STREAM, LONTRA_FROM_COPY, LONTRA_FROM_REPAIR } origin;
    // NULL where there is none. The position is `file:offset`.
    const char *gtid, *position;
    // Microseconds since the Unix epoch, or 0 unless it is from the stream.
    uint64_t commit_time;
} lontra_transaction;

typedef struct {
    const lontra_plan *plan;
    lontra_kind kind;
    // Every column of `before` is absent for an insert, and of `after` for a delete.
    const lontra_row *before, *after;
    // `after`, or `before` for a delete.
    const lontra_row *row;
    const lontra_transaction *transaction;
} lontra_change;

// The images of a new change.
typedef struct {
    lontra_out *before, *after;
} lontra_images;

// Whether it alters a column, read or not. An insert or a delete alters every column.
bool lontra_changed(const lontra_change *change, const char *column);
// Adds a change to the same table. Each image starts as a copy of the input's, or of its other image.
lontra_images lontra_emit(const lontra_change *change, lontra_kind kind);
// Adds a change to a table of `lontra_write_to`. A column that is not set is not written.
lontra_images lontra_emit_to(const lontra_change *change, lontra_table_name table, lontra_kind kind);

// ---- The daemon

void lontra_fail(const char *format, ...) LONTRA_PRINTF(1);

typedef enum { LONTRA_DEBUG, LONTRA_INFO, LONTRA_WARN, LONTRA_ERROR } lontra_level;

// Once the plugin has seen rows, the daemon shows its messages only if the operator asks.
void lontra_log(lontra_level level, const char *format, ...) LONTRA_PRINTF(2);

typedef struct {
    uint32_t id;
} lontra_counter;

// In `lontra_setup` only. A name is made of lower-case letters, digits and `_`.
lontra_counter lontra_declare_counter(const char *name);
void lontra_count(lontra_counter counter, uint64_t amount);

typedef struct {
    const lontra_row *const *rows;
    size_t count;
} lontra_found;

// Runs a SELECT that the config names, with an argument for each `?`. In `lontra_process` only.
lontra_found lontra_lookup(const char *name, const lontra_value *arguments, size_t count);

// ---- What a plugin defines. It exports the interfaces whose functions it has.

#ifndef LONTRA_HOOK
#define LONTRA_HOOK(name) __attribute__((export_name(#name))) name
#endif

// Optional. Called once, with the plugin's `config` as an object.
void LONTRA_HOOK(lontra_setup)(const lontra_json *config);

// Says whether a row belongs on the target. The same row must always get the same answer.
void LONTRA_HOOK(lontra_filter_plan)(lontra_plan *plan);
bool LONTRA_HOOK(lontra_filter)(const lontra_row *row);

// Sets every written column once. The same row must always give the same values.
void LONTRA_HOOK(lontra_compute_plan)(lontra_plan *plan);
void LONTRA_HOOK(lontra_compute)(const lontra_row *row, lontra_out *out);

// Says whether a change goes on as it is, and may emit others after it.
void LONTRA_HOOK(lontra_process_plan)(lontra_plan *plan);
bool LONTRA_HOOK(lontra_process)(const lontra_change *change);

// Names the files that a row refers to.
void LONTRA_HOOK(lontra_files_plan)(lontra_plan *plan);
void LONTRA_HOOK(lontra_files)(const lontra_row *row, lontra_paths *paths);

// Calls `lontra_group`.
void LONTRA_HOOK(lontra_groups)(lontra_plan *plan);

// Calls `lontra_pass`.
void LONTRA_HOOK(lontra_view)(lontra_plan *plan);

#endif
