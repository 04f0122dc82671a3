// The plugin of the conformance suite. Its README gives the behaviour.

#include <inttypes.h>
#include <lontra.h>
#include <string.h>

static const lontra_table_name LOG = {"c", "log"};

static int64_t least;
static const char *prefix, *fail = "";
static lontra_counter changes, found;

static void fail_if_asked(const char *place) {
    if (strcmp(fail, place) == 0) lontra_fail("asked to fail in %s", place);
}

static bool is(const lontra_plan *plan, const char *table) { return strcmp(plan->table->name.table, table) == 0; }

// Leaves any other table alone.
static bool only(lontra_plan *plan, const char *table) { return !(plan->ignore = !is(plan, table)); }

void lontra_setup(const lontra_json *config) {
    least = lontra_json_int(config, "least");
    prefix = lontra_json_string(config, "prefix");
    if (lontra_json_get(config, "fail")) fail = lontra_json_string(config, "fail");
    fail_if_asked("setup");
    changes = lontra_declare_counter("changes");
    found = lontra_declare_counter("found");
}

void lontra_filter_plan(lontra_plan *plan) {
    if (!only(plan, "members")) return;
    fail_if_asked("plan");
    lontra_read(plan, "age");
}

bool lontra_filter(const lontra_row *row) { return !lontra_is_null(row, "age") && lontra_get_int(row, "age") >= least; }

void lontra_compute_plan(lontra_plan *plan) {
    if (is(plan, "members")) {
        lontra_read(plan, "id");
        lontra_read(plan, "name");
        lontra_write(plan, "label", LONTRA_TEXT);
    } else if (only(plan, "types")) {
        const char **copies = plan->data = lontra_alloc(plan->table->column_count * sizeof *copies);
        for (size_t i = 1; i < plan->table->column_count; i++) {
            const lontra_column *column = &plan->table->columns[i];
            copies[i] = lontra_format("copy_%s", column->name).data;
            lontra_read(plan, column->name);
            lontra_write(plan, copies[i], column->type);
        }
        lontra_write(plan, "half", LONTRA_BIGINT);
        lontra_write(plan, "text_bytes", LONTRA_BIGINT);
        lontra_write(plan, "blob_sum", LONTRA_BIGINT);
    }
}

// Sets `to` to NULL if `from` is.
static bool has_input(const lontra_row *row, const char *from, lontra_out *out, const char *to) {
    if (lontra_is_null(row, from)) lontra_set_null(out, to);
    return !lontra_is_null(row, from);
}

void lontra_compute(const lontra_row *row, lontra_out *out) {
    const lontra_plan *plan = lontra_row_plan(row);
    if (is(plan, "members")) {
        if (lontra_get_int(row, "id") == 40) fail_if_asked("row");
        if (!has_input(row, "name", out, "label")) return;
        lontra_text name = lontra_get_text(row, "name");
        lontra_set_text(out, "label", lontra_format("%s%.*s", prefix, (int)name.len, name.data));
        return;
    }
    const char **copies = plan->data;
    for (size_t i = 1; i < plan->table->column_count; i++) {
        lontra_set(out, copies[i], lontra_get(row, plan->table->columns[i].name));
    }
    if (has_input(row, "u64", out, "half")) lontra_set_uint(out, "half", lontra_get_uint(row, "u64") / 2);
    if (has_input(row, "text", out, "text_bytes")) lontra_set_int(out, "text_bytes", lontra_get_text(row, "text").len);
    if (has_input(row, "blob", out, "blob_sum")) {
        lontra_text blob = lontra_get_text(row, "blob");
        int64_t sum = 0;
        for (size_t i = 0; i < blob.len; i++) sum += (uint8_t)blob.data[i];
        lontra_set_int(out, "blob_sum", sum);
    }
}

void lontra_process_plan(lontra_plan *plan) {
    if (!only(plan, "orders")) return;
    lontra_read(plan, "id");
    lontra_read(plan, "country");
    lontra_read(plan, "note");
    lontra_write(plan, "state", LONTRA_TEXT);
    lontra_write_to(plan, LOG, "order_id", LONTRA_BIGINT);
    lontra_write_to(plan, LOG, "what", LONTRA_TEXT);
    lontra_write_to(plan, LOG, "note", LONTRA_TEXT);
    plan->every_change = plan->partial_images = true;
}

static lontra_text describe(const lontra_change *change) {
    static const char *const kinds[] = {"insert", "update", "delete"}, *const origins[] = {"stream", "copy", "repair"};
    const lontra_transaction *in = change->transaction;
    const char *changed = "";
    for (size_t i = 0; i < change->plan->table->column_count; i++) {
        const char *name = change->plan->table->columns[i].name;
        if (lontra_changed(change, name)) changed = lontra_format("%s%s%s", changed, *changed ? "," : "", name).data;
    }
    const char *time = in->commit_time ? lontra_format("%" PRIu64, in->commit_time).data : "-";
    return lontra_format("%s %s %s %s %s %s", kinds[change->kind], origins[in->origin],
                         in->position ? in->position : "-", in->gtid ? in->gtid : "-", time, changed);
}

bool lontra_process(const lontra_change *change) {
    if (change->kind == LONTRA_INSERT) {
        lontra_value country = lontra_get(change->row, "country"), state = {.kind = LONTRA_VALUE_NULL};
        lontra_found countries = lontra_lookup("country", &country, 1);
        lontra_count(found, countries.count);
        if (countries.count) state = lontra_get(countries.rows[countries.count - 1], "name");
        lontra_set(lontra_emit(change, LONTRA_INSERT).after, "state", state);
    } else if (change->kind == LONTRA_DELETE) {
        lontra_set_text(lontra_emit(change, LONTRA_UPDATE).after, "state", lontra_text_of("deleted"));
    }
    lontra_out *entry = lontra_emit_to(change, LOG, LONTRA_INSERT).after;
    lontra_set(entry, "order_id", lontra_get(change->row, "id"));
    lontra_set_text(entry, "what", describe(change));
    lontra_set(entry, "note", lontra_get(change->row, "note"));
    lontra_count(changes, 1);
    return change->kind == LONTRA_UPDATE;
}

void lontra_files_plan(lontra_plan *plan) {
    if (!only(plan, "members")) return;
    lontra_read(plan, "id");
    lontra_read(plan, "photo");
}

void lontra_files(const lontra_row *row, lontra_paths *paths) {
    if (lontra_is_null(row, "photo")) return;
    const char *photo = lontra_string(lontra_get_text(row, "photo"));
    lontra_add_file(paths, lontra_format("img/%s", photo));
    if (lontra_get_int(row, "id") % 2 == 0) lontra_add_file(paths, lontra_format("thumb/%s", photo));
}

void lontra_groups(lontra_plan *plan) {
    if (only(plan, "members")) lontra_group(plan, (const char *[]){"name", "age"}, 2);
}

void lontra_view(lontra_plan *plan) {
    if (!only(plan, "members")) return;
    plan->target.table = "people";
    for (size_t i = 0; i < plan->table->column_count; i++) {
        const char *name = plan->table->columns[i].name;
        if (strcmp(name, "secret") != 0) lontra_pass(plan, name, strcmp(name, "name") == 0 ? "full_name" : name);
    }
}
