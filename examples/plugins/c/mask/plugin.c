// Stars all but the last 4 characters of `column`.

#include <lontra.h>
#include <string.h>

static const char *column;

void lontra_setup(const lontra_json *config) { column = lontra_json_string(config, "column"); }

void lontra_compute_plan(lontra_plan *plan) {
    lontra_read(plan, column);
    lontra_write(plan, column, LONTRA_TEXT);
}

void lontra_compute(const lontra_row *row, lontra_out *out) {
    if (lontra_is_null(row, column)) {
        lontra_set_null(out, column);
        return;
    }
    lontra_text text = lontra_get_text(row, column);
    size_t kept = lontra_tail(text, 4), stars = lontra_characters((lontra_text){text.data, text.len - kept});
    char *masked = memset(lontra_alloc(stars + kept), '*', stars);
    memcpy(masked + stars, text.data + text.len - kept, kept);
    lontra_set_text(out, column, (lontra_text){masked, stars + kept});
}
