/* Memory over time, in a bounded number of points. */
#include "events.h"
#include "memory_detail.h"

enum { MOST_POINTS = 512 };

static struct {
    Usage points[MOST_POINTS]; /* each is the highest of the readings that it stands for */
    size_t count;
    int halvings;            /* so a point stands for 2 to this power of readings */
    size_t readings_in_last; /* that the last point stands for so far */
} timeline;

static Usage higher(const Usage *first, const Usage *second) {
    return second->rss > first->rss ? *second : *first;
}

/* Each pair gives way to its higher point, so no spike is lost. */
static void halve(void) {
    Usage *points = timeline.points;
    for (size_t i = 0; i < timeline.count; i += 2)
        points[i / 2] = higher(&points[i], &points[i + 1]);
    timeline.count /= 2;
    timeline.halvings++;
}

void timeline_add(const Usage *usage) {
    size_t readings_per_point = (size_t)1 << timeline.halvings;
    if (timeline.count && timeline.readings_in_last < readings_per_point) {
        Usage *last = &timeline.points[timeline.count - 1];
        *last = higher(last, usage);
        timeline.readings_in_last++;
        return;
    }
    if (timeline.count == MOST_POINTS) halve();
    timeline.points[timeline.count++] = *usage;
    timeline.readings_in_last = 1;
}

void timeline_report(void) {
    for (size_t i = 0; i < timeline.count; i++) {
        Buffer *words = event("timeline");
        put_number(words, timeline.points[i].time);
        put_number(words, timeline.points[i].rss);
        put_number(words, timeline.points[i].anonymous);
    }
}
