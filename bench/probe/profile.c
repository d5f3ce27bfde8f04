#include "profile.h"

#include <fcntl.h>
#include <unistd.h>

#include "events.h"
#include "perf_records.h"
#include "readiness.h"
#include "simulator_call.h"
#include "step.h"
#include "tree.h"

static struct {
    enum { UNWANTED, WAITING, UNDER_WAY, OVER } state;
    bool ends_when_ready, ends_at_exit;
    bool counts_blocks; /* in the simulator, in place of sampling */
    int64_t round;      /* of the periods */
    int64_t births;     /* as of then */
} profile;

int profile_fd(void) { return perf_rings_fd(); }
bool profile_is_waiting(void) { return profile.state == WAITING; }

static void drain(void) {
    perf_rings_drain(perf_records_take);
    if (profile.births == perf_records_births()) return;
    profile.births = perf_records_births();
    perf_rings_vary(++profile.round);
}

void profile_service(void) {
    if (profile.state != WAITING && profile.state != UNDER_WAY) return;
    if ((profile.ends_when_ready && readiness_is_reached()) ||
        (profile.ends_at_exit && tree_root_has_ended()))
        profile_end();
    else
        drain();
}

void profile_begin(void) {
    if (profile.state != WAITING) return;
    drain();
    event("sampling");
    perf_records_want_samples();
    if (profile.counts_blocks) tell_simulator(SIMULATOR_COUNT_BLOCKS);
    profile.state = UNDER_WAY;
}

void profile_end(void) {
    if (profile.state != UNDER_WAY) return;
    if (profile.counts_blocks) tell_simulator(SIMULATOR_LOG_BLOCKS);
    bool is_full = perf_rings_are_full();
    perf_rings_drain(perf_records_take);
    perf_records_end(is_full);
    perf_rings_close();
    profile.state = OVER;
}

/* Goes before the subject starts. With no period, a simulated board counts its blocks of code. */
static Error prepare(Words *arguments) {
    Sampling sampling;
    sampling.period = take_number(arguments);
    sampling.stack_period = take_number(arguments);
    sampling.stack_size = take_number(arguments);
    sampling.registers = take_number(arguments);
    sampling.program_counter = take_number(arguments);
    sampling.stack_pointer = take_number(arguments);
    int64_t stride = take_number(arguments);
    perf_records_begin(&sampling, stride, take_number(arguments));
    profile.round = take_number(arguments);
    profile.counts_blocks = !sampling.period && clock_is_simulated();
    int error = perf_rings_open(&sampling);
    if (error) {
        put_number(event("not-sampled"), error);
        return STOP;
    }
    perf_rings_vary(profile.round);
    profile.state = WAITING;
    return NULL;
}
STEP("profile", prepare,
     "period:number stack_period:number stack_size:number registers:number"
     " program_counter:number stack_pointer:number stride:number budget:number round:number");

static Error begin(Words *arguments) {
    profile.ends_when_ready = take_number(arguments);
    profile.ends_at_exit = take_number(arguments);
    profile_begin();
    return NULL;
}
STEP("begin-profile", begin, "ends_when_ready:flag ends_at_exit:flag");

static Error end(Words *arguments) {
    (void)arguments;
    profile_end();
    return NULL;
}
STEP("end-profile", end, "");

/* Sums a page of a file as the simulator does a page of code. It is 0 if it cannot be read. */
static Error sum_page(Words *arguments) {
    uint64_t page[SIMULATOR_PAGE / sizeof(uint64_t)] = {0};
    int fd = open(take_text(arguments), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_read = pread(fd, page, sizeof page, take_number(arguments)) > 0;
    close_fd(&fd);
    put_number(event("page-sum"), is_read ? simulator_page_sum(page) : 0);
    return NULL;
}
STEP("sum-page", sum_page, "path:text offset:number");
