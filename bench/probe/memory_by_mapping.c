/* Memory by mapping, as it was at about its peak. */
#include "events.h"
#include "memory_detail.h"
#include "procfs.h"

enum { LARGEST_TABLE = 1 << 20, RETAKE_ABOVE_ONE_IN = 64 };

static struct {
    Buffer rows; /* a word for each, which holds the fields of a "mapping" event */
    int64_t rss; /* of the reading at which it was taken */
} table;

static void add_row(const Mapping *mapping) {
    static Buffer row;
    row.size = 0;
    put_bytes(&row, mapping->name.data, mapping->name.size);
    put_text(&row, mapping->access);
    put_number(&row, mapping->end - mapping->start);
    put_number(&row, mapping->rss);
    put_number(&row, mapping->pss);
    put_number(&row, mapping->anonymous);
    put_bytes(&table.rows, row.data, row.size);
}

static void add_rows_of(pid_t tid) {
    static Buffer smaps;
    read_file(&smaps, "/proc/%d/smaps", tid);
    const char *next = smaps.data;
    Mapping mapping;
    while (table.rows.size < LARGEST_TABLE && mappings_next(&next, &mapping))
        if (mapping.rss) add_row(&mapping);
}

void by_mapping_note(const Usage *usage, const pid_t *tids, size_t count) {
    if (usage->rss <= table.rss + table.rss / RETAKE_ABOVE_ONE_IN) return;
    table.rss = usage->rss;
    table.rows.size = 0;
    for (size_t i = 0; i < count; i++) add_rows_of(tids[i]);
    static const char name[] = "[held, not mapped]";
    int64_t size = usage->unmapped;
    if (size)
        add_row(&(Mapping){.end = size, .name = {name, sizeof name - 1}, .rss = size, .pss = size});
}

void by_mapping_report(void) {
    Words rows = {table.rows.data, table.rows.size};
    while (rows.size) {
        Words row = take_word(&rows);
        buffer_add(event("mapping"), row.data, row.size);
    }
}
