/* kernels MODEL TOKENS: a line of rows, columns and times for each matrix of layer 1.
 *
 * The times are nanoseconds of a simulated board: of pico-claw's kernel alone, of its whole linear
 * step, and of the plain loop. With XNNPACK, the one time is of its int8 fully-connected operator,
 * which also scales its sums; creating that, which repacks the weights, is not timed. */
#include "../../engine/claw/claw.h"
#include "../../engine/claw/mapped_claw.h"
#include "../counting.h"

enum { CACHE_LINE = 64, BEYOND_L2 = 4 << 20 };

static void touch(void *memory, size_t size) {
    volatile char *bytes = memory;
    for (size_t at = 0; at < size; at += CACHE_LINE) bytes[at] = bytes[at];
}

/* As in a query: the other matrices have pushed these weights out of the caches, and the buffers
 * for activations have just been used. */
static void prepare_caches(void *input, size_t input_size, void *output, size_t output_size) {
    static char others[BEYOND_L2];
    touch(others, sizeof others);
    /* Lines that were only read leave no writes for the timed work to pay for. */
    for (size_t at = 0; at < sizeof others; at += CACHE_LINE) (void)((volatile char *)others)[at];
    touch(output, output_size);
    touch(input, input_size);
}

#if defined(XNNPACK)
#include <xnnpack.h>

static void measure(const PicoClaw *claw, const Linear *linear, int8_t *inputs, uint32_t tokens) {
    (void)claw;
    size_t rows = linear->weights.rows, columns = linear->weights.groups * GROUP;
    int8_t *outputs = zeros(tokens, rows);
    xnn_operator_t operation;
    CHECK(!xnn_initialize(NULL));
    CHECK(!xnn_create_fully_connected_nc_qs8(columns, rows, columns, rows, 0, 1, 0.001f,
                                             zeros(rows, columns), linear->bias, 0, 1, -128, 127, 0,
                                             &operation));
    CHECK(!xnn_setup_fully_connected_nc_qs8(operation, tokens, inputs, outputs, NULL));
    printf(" %lld", TIME_AFTER(3, prepare_caches(inputs, tokens * columns, outputs, tokens * rows),
                               CHECK(!xnn_run_operator(operation, NULL))));
}
#else
/* Each weight is unpacked where it is used. */
__attribute__((noinline)) static void plain(const Matrix *matrix, const int8_t *inputs,
                                            uint32_t tokens, int32_t *sums) {
    for (uint32_t token = 0; token < tokens; token++)
        for (uint32_t row = 0, group = 0; row < matrix->rows; row++) {
            int32_t sum = 0;
            for (const int8_t *input = inputs + token * matrix->groups * GROUP;
                 group < (row + 1) * matrix->groups; group++, input += GROUP) {
                const uint8_t *nibbles = matrix->nibbles + group * (GROUP / 2);
                int32_t zero = matrix->metadata[group] & 15, part = 0;
                for (int i = 0; i < GROUP / 2; i++)
                    part += ((nibbles[i] >> 4) - zero) * input[i] +
                            ((nibbles[i] & 15) - zero) * input[GROUP / 2 + i];
                sum += part * (matrix->metadata[group] >> 4);
            }
            sums[token * matrix->rows + row] = sum;
        }
}

static void measure(const PicoClaw *claw, const Linear *linear, int8_t *inputs, uint32_t tokens) {
    const Workspace *workspace = &claw->workspace;
    const Matrix *matrix = &linear->weights;
    size_t columns = matrix->groups * GROUP, count = tokens * columns;
    size_t size = tokens * matrix->rows * sizeof(int32_t);
    int32_t *ours = zeros(size, 1), *theirs = zeros(size, 1);
    Product product = {matrix, inputs, tokens, ours, workspace->buffers[SCRATCH]};
    long long kernel = TIME_AFTER(3, prepare_caches(inputs, count, ours, size),
                                  workspace->kernel.multiply(&product));
    long long loop = TIME_AFTER(1, prepare_caches(inputs, count, theirs, size),
                                plain(matrix, inputs, tokens, theirs));
    CHECK(!memcmp(ours, theirs, size));

    Multiplier multiplier = {&workspace->kernel, workspace->buffers[QUANTISED],
                             workspace->buffers[SCRATCH]};
    Rows rows = {zeros(count, sizeof(int32_t)), tokens, columns};
    for (size_t i = 0; i < count; i++) rows.values[i] = inputs[i] * 100;
    long long whole =
        TIME_AFTER(3, prepare_caches(rows.values, count * sizeof(int32_t), ours, size),
                   op_linear(&multiplier, linear, rows, ours));
    printf(" %lld %lld %lld", kernel, whole, loop);
}
#endif

int main(int argument_count, char **arguments) {
    static _Alignas(32) int8_t inputs[TILE * MAX_WIDTH + 64];
    CHECK(argument_count == 3);
    Mapped file;
    PicoClaw *claw;
    CHECK(!mapped_open(&file, arguments[1]) && !claw_open_mapped(&claw, &file));
    CHECK(!workspace_take(&claw->workspace, &claw->pool));
    for (size_t i = 0; i < sizeof inputs; i++) inputs[i] = (int8_t)(rand() % 255 - 127);
    const Layer *layer = claw->model.layers;
    const Linear *linears[] = {&layer->query_key_value, &layer->attended, &layer->expand,
                               &layer->contract};
    for (int i = 0; i < 4; i++) {
        printf("%u %u", linears[i]->weights.rows, linears[i]->weights.groups * GROUP);
        measure(claw, linears[i], inputs, (uint32_t)atoi(arguments[2]));
        puts("");
    }
}
