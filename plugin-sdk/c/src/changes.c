// Runs a processor over a slice of changes.

#include "sdk.h"

// New changes to one table.
typedef struct {
    const sdk_destination *destination;
    SDK_LIST(uint32_t) inputs;
    SDK_LIST(uint8_t) kinds;
    sdk_builder *before, *after;
} run;

typedef struct {
    lontra_change public;
    const exports_wit_processor_changes_t *changes;
    uint32_t index;
    SDK_LIST(run) runs;
    // The host takes one input's changes in the order of the runs, so its next may not go in a run before this one.
    size_t last_run;
} cursor;

bool lontra_changed(const lontra_change *change, const char *column) {
    const cursor *at = (const cursor *)change;
    return sdk_bit(at->changes->changed.ptr[sdk_column_index(change->plan->table, column)], at->index);
}

static lontra_images emit(const lontra_change *change, const sdk_destination *destination, lontra_kind kind) {
    cursor *at = (cursor *)change;
    while (at->last_run < at->runs.len && at->runs.ptr[at->last_run].destination != destination) at->last_run++;
    if (at->last_run == at->runs.len) {
        SDK_PUSH(at->runs, (run){destination, .before = sdk_builders(destination), .after = sdk_builders(destination)});
    }
    run *into = &at->runs.ptr[at->last_run];
    lontra_out *images = lontra_alloc(2 * sizeof *images);
    images[0] = (lontra_out){destination, into->before, into->inputs.len};
    images[1] = (lontra_out){destination, into->after, into->inputs.len};
    SDK_PUSH(into->inputs, at->index);
    SDK_PUSH(into->kinds, kind);
    return (lontra_images){&images[0], &images[1]};
}

lontra_images lontra_emit(const lontra_change *change, lontra_kind kind) {
    return emit(change, &((const sdk_plan *)change->plan)->own, kind);
}

lontra_images lontra_emit_to(const lontra_change *change, lontra_table_name table, lontra_kind kind) {
    const sdk_plan *plan = (const sdk_plan *)change->plan;
    size_t index = sdk_other_table(plan, table);
    if (index < plan->others.len) return emit(change, &plan->others.ptr[index], kind);
    lontra_fail("the plan does not write to `%s.%s`", table.database, table.table);
    return lontra_emit(change, kind);
}

static exports_wit_processor_list_image_column_t finish_image(const run *from, sdk_builder *columns) {
    size_t width = from->destination->columns.len;
    exports_wit_processor_list_image_column_t image = {sdk_zeroed(width, sizeof *image.ptr), 0};
    for (size_t i = 0; i < width; i++) {
        if (columns[i].count) image.len = width;
    }
    for (size_t i = 0; i < image.len; i++) image.ptr[i] = sdk_finish(&columns[i], from->inputs.len);
    return image;
}

static exports_wit_processor_emitted_t finish_run(const sdk_plan *plan, const run *from) {
    exports_wit_processor_emitted_t emitted = {
        .before = finish_image(from, from->before),
        .after = finish_image(from, from->after),
    };
    if (from->destination != &plan->own) {
        emitted.destination = (wit_option_u32_t){true, (uint32_t)(from->destination - plan->others.ptr)};
    }
    SDK_GIVE(emitted.inputs, from->inputs);
    SDK_GIVE(emitted.kinds, from->kinds);
    return emitted;
}

static const lontra_transaction *transactions_of(const exports_wit_processor_changes_t *changes) {
    lontra_transaction *transactions = sdk_zeroed(changes->transactions.len, sizeof *transactions);
    for (size_t i = 0; i < changes->transactions.len; i++) {
        const exports_wit_processor_transaction_t *wit = &changes->transactions.ptr[i];
        transactions[i] = (lontra_transaction){
            .origin = wit->origin,
            .gtid = sdk_optional_from_wit(wit->gtid),
            .position = sdk_optional_from_wit(wit->position),
            .commit_time = wit->commit_time.is_some ? wit->commit_time.val : 0,
        };
    }
    return transactions;
}

void exports_wit_processor_process(uint32_t id, exports_wit_processor_changes_t *changes,
                                   exports_wit_processor_result_outcome_string_t *ret) {
    const sdk_plan *plan = sdk_begin_rows(SDK_PROCESS, id);
    const lontra_transaction *transactions = transactions_of(changes);
    lontra_row before = {.plan = &plan->public, .names = &plan->names, .images = changes->before.ptr}, after = before;
    after.images = changes->after.ptr;
    exports_wit_processor_outcome_t outcome = {.passed = sdk_bitmap(changes->kinds.len)};
    cursor at = {.public = {.plan = &plan->public, .before = &before, .after = &after}, .changes = changes};
    for (; at.index < changes->kinds.len && !sdk_failed; at.index++) {
        before.index = after.index = at.index;
        at.last_run = 0;
        at.public.kind = changes->kinds.ptr[at.index];
        at.public.row = at.public.kind == LONTRA_DELETE ? &before : &after;
        at.public.transaction = &transactions[changes->transaction_indexes.ptr[at.index]];
        if (lontra_process(&at.public)) sdk_set_bit(outcome.passed, at.index);
    }
    outcome.emitted.ptr = sdk_zeroed(outcome.emitted.len = at.runs.len, sizeof *outcome.emitted.ptr);
    for (size_t i = 0; i < at.runs.len; i++) outcome.emitted.ptr[i] = finish_run(plan, &at.runs.ptr[i]);
    ret->val.ok = outcome;
    ret->is_err = sdk_end_call(&ret->val.err);
}
