// The `plan` function of each interface, and what a plugin may declare in it.

#include <stdlib.h>

#include "sdk.h"

// For each job that has rows, its plans by id.
static struct {
    sdk_plan **by_id;
    size_t len;
} plans[SDK_FILES + 1];

static sdk_plan *begin_plan(sdk_job job, const wit_table_t *table, void (*declare)(lontra_plan *)) {
    sdk_begin_call();
    sdk_plan *plan = sdk_zeroed(1, sizeof *plan);
    plan->job = job;
    plan->public.table = sdk_table(table);
    plan->public.target = plan->public.table->target;
    declare(&plan->public);
    return plan;
}

// The plan takes the call's memory, until its id is used again.
static sdk_plan *keep_plan(sdk_job job, uint32_t id, const wit_table_t *table, void (*declare)(lontra_plan *)) {
    sdk_plan *plan = begin_plan(job, table, declare);
    plan->memory = sdk_keep_memory();
    if (id >= plans[job].len) {
        size_t len = 2 * (size_t)id + 1;
        sdk_plan **by_id = realloc(plans[job].by_id, len * sizeof *by_id);
        if (!by_id) abort();
        while (plans[job].len < len) by_id[plans[job].len++] = NULL;
        plans[job].by_id = by_id;
    }
    if (plans[job].by_id[id]) sdk_free_memory(plans[job].by_id[id]->memory);
    return plans[job].by_id[id] = plan;
}

const sdk_plan *sdk_begin_rows(sdk_job job, uint32_t id) {
    sdk_begin_call();
    if (id >= plans[job].len || !plans[job].by_id[id]) abort();
    return plans[job].by_id[id];
}

// `jobs` has a bit for each job that may make this declaration.
static sdk_plan *declaring(lontra_plan *public, const char *function, unsigned jobs) {
    static const char *const hooks[] = {"filter_plan", "compute_plan", "process_plan", "files_plan", "groups", "view"};
    sdk_plan *plan = (sdk_plan *)public;
    if (!(jobs >> plan->job & 1)) lontra_fail("`lontra_%s` cannot call `%s`", hooks[plan->job], function);
    return plan;
}

void lontra_read(lontra_plan *public, const char *column) {
    sdk_plan *plan = declaring(public, __func__, ~(1u << SDK_GROUPS | 1u << SDK_VIEW));
    uint32_t index = sdk_column_index(public->table, column), place = 0;
    while (place < plan->reads.len && plan->reads.ptr[place] != index) place++;
    if (place == plan->reads.len) SDK_PUSH(plan->reads, index);
    SDK_PUSH(plan->names, (sdk_name){lontra_string(lontra_text_of(column)), place});
}

static void add_column(sdk_destination *destination, const char *column, lontra_type type) {
    SDK_PUSH(destination->columns, (wit_written_column_t){sdk_to_wit(column), sdk_type_to_wit(type)});
}

void lontra_write(lontra_plan *public, const char *column, lontra_type type) {
    add_column(&declaring(public, __func__, 1u << SDK_COMPUTE | 1u << SDK_PROCESS)->own, column, type);
}

size_t sdk_other_table(const sdk_plan *plan, lontra_table_name name) {
    size_t index = 0;
    for (; index < plan->others.len; index++) {
        lontra_table_name other = plan->others.ptr[index].name;
        if (sdk_same(other.table, name.table) && sdk_same(other.database, name.database)) break;
    }
    return index;
}

void lontra_write_to(lontra_plan *public, lontra_table_name table, const char *column, lontra_type type) {
    sdk_plan *plan = declaring(public, __func__, 1u << SDK_PROCESS);
    size_t index = sdk_other_table(plan, table);
    if (index == plan->others.len) {
        wit_table_name_t copy = sdk_name_to_wit(table);
        SDK_PUSH(plan->others, (sdk_destination){.name = {(char *)copy.database.ptr, (char *)copy.table.ptr}});
    }
    add_column(&plan->others.ptr[index], column, type);
}

void lontra_pass(lontra_plan *public, const char *column, const char *name) {
    sdk_plan *plan = declaring(public, __func__, 1u << SDK_VIEW);
    uint32_t source = sdk_column_index(public->table, column);
    SDK_PUSH(plan->passed, (exports_wit_view_passed_column_t){.source = source, .name = sdk_to_wit(name)});
}

void lontra_pass_as(lontra_plan *public, const char *column, const char *name, lontra_type type) {
    sdk_plan *plan = declaring(public, __func__, 1u << SDK_VIEW);
    lontra_pass(public, column, name);
    plan->passed.ptr[plan->passed.len - 1].kind = (exports_wit_view_option_column_type_t){true, sdk_type_to_wit(type)};
}

void lontra_group(lontra_plan *public, const char *const *columns, size_t count) {
    sdk_plan *plan = declaring(public, __func__, 1u << SDK_GROUPS);
    uint32_t *indexes = sdk_zeroed(count, sizeof *indexes);
    for (size_t i = 0; i < count; i++) indexes[i] = sdk_column_index(public->table, columns[i]);
    SDK_PUSH(plan->groups, (exports_wit_field_groups_list_column_index_t){indexes, count});
}

static wit_reads_t reads(const sdk_plan *plan) {
    return (wit_reads_t){{plan->reads.ptr, plan->reads.len}, WIT_TEXT_FORM_PACKED};
}

void exports_wit_filter_plan(uint32_t id, wit_table_t *table, exports_wit_filter_result_option_reads_string_t *ret) {
    const sdk_plan *plan = keep_plan(SDK_FILTER, id, table, lontra_filter_plan);
    ret->val.ok = (exports_wit_filter_option_reads_t){!plan->public.ignore, reads(plan)};
    ret->is_err = sdk_end_call(&ret->val.err);
}

void exports_wit_file_resolver_plan(uint32_t id, wit_table_t *table,
                                    exports_wit_file_resolver_result_option_reads_string_t *ret) {
    const sdk_plan *plan = keep_plan(SDK_FILES, id, table, lontra_files_plan);
    ret->val.ok = (exports_wit_file_resolver_option_reads_t){!plan->public.ignore, reads(plan)};
    ret->is_err = sdk_end_call(&ret->val.err);
}

void exports_wit_compute_plan(uint32_t id, wit_table_t *table, exports_wit_compute_result_option_columns_string_t *ret) {
    const sdk_plan *plan = keep_plan(SDK_COMPUTE, id, table, lontra_compute_plan);
    ret->val.ok = (exports_wit_compute_option_columns_t){!plan->public.ignore, {.reads = reads(plan)}};
    SDK_GIVE(ret->val.ok.val.writes, plan->own.columns);
    ret->is_err = sdk_end_call(&ret->val.err);
}

void exports_wit_processor_plan(uint32_t id, wit_table_t *table,
                                exports_wit_processor_result_option_needs_string_t *ret) {
    const sdk_plan *plan = keep_plan(SDK_PROCESS, id, table, lontra_process_plan);
    exports_wit_processor_needs_t needs = {
        .reads = reads(plan),
        .other_tables = {sdk_zeroed(plan->others.len, sizeof *needs.other_tables.ptr), plan->others.len},
        .every_change = plan->public.every_change,
        .partial_images = plan->public.partial_images,
    };
    SDK_GIVE(needs.writes, plan->own.columns);
    for (size_t i = 0; i < plan->others.len; i++) {
        needs.other_tables.ptr[i].name = sdk_name_to_wit(plan->others.ptr[i].name);
        SDK_GIVE(needs.other_tables.ptr[i].columns, plan->others.ptr[i].columns);
    }
    ret->val.ok = (exports_wit_processor_option_needs_t){!plan->public.ignore, needs};
    ret->is_err = sdk_end_call(&ret->val.err);
}

void exports_wit_field_groups_plan(wit_table_t *table,
                                   exports_wit_field_groups_result_list_list_column_index_string_t *ret) {
    sdk_plan *plan = begin_plan(SDK_GROUPS, table, lontra_groups);
    if (plan->public.ignore) plan->groups.len = 0;
    SDK_GIVE(ret->val.ok, plan->groups);
    ret->is_err = sdk_end_call(&ret->val.err);
}

void exports_wit_view_plan(wit_table_t *table, exports_wit_view_result_option_projection_string_t *ret) {
    const sdk_plan *plan = begin_plan(SDK_VIEW, table, lontra_view);
    ret->val.ok.is_some = !plan->public.ignore;
    ret->val.ok.val.target = sdk_name_to_wit(plan->public.target);
    SDK_GIVE(ret->val.ok.val.columns, plan->passed);
    ret->is_err = sdk_end_call(&ret->val.err);
}
