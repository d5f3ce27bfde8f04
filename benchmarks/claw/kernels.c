/* kernels MODEL TOKENS: a line of rows, columns and instructions for each matrix of layer 1.
 *
 * The counts are of pico-claw's kernel alone, of its whole linear step, and of the plain loop.
 * With XNNPACK, they are of its int8 fully-connected operator instead; creating that, which repacks
 * the weights, is not counted. */
#include "../../engine/claw/claw.h"
#include "../counting.h"

#if defined(XNNPACK)
#include <xnnpack.h>

static void count(const Claw *claw, const Linear *linear, const int8_t *inputs, uint32_t tokens) {
    (void)claw;
    size_t rows = linear->weights.rows, columns = linear->weights.groups * GROUP;
    xnn_operator_t operation;
    CHECK(!xnn_initialize(NULL));
    CHECK(!xnn_create_fully_connected_nc_qs8(columns, rows, columns, rows, 0, 1, 0.001f,
                                             zeros(rows, columns), linear->bias, 0, 1, -128, 127, 0,
                                             &operation));
    CHECK(!xnn_setup_fully_connected_nc_qs8(operation, tokens, inputs, zeros(tokens, rows), NULL));
    printf(" %lld", COUNT(3, CHECK(!xnn_run_operator(operation, NULL))));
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

static void count(const Claw *claw, const Linear *linear, const int8_t *inputs, uint32_t tokens) {
    const Workspace *workspace = &claw->workspace;
    const Matrix *matrix = &linear->weights;
    size_t size = tokens * matrix->rows * sizeof(int32_t);
    int32_t *ours = zeros(size, 1), *theirs = zeros(size, 1);
    Product product = {matrix, inputs, tokens, ours, workspace->buffers[SCRATCH]};
    long long kernel = COUNT(3, workspace->kernel.multiply(&product));
    long long loop = COUNT(1, plain(matrix, inputs, tokens, theirs));
    CHECK(!memcmp(ours, theirs, size));
    Multiplier multiplier = {&workspace->kernel, workspace->buffers[QUANTISED],
                             workspace->buffers[SCRATCH]};
    Rows rows = {zeros(tokens * matrix->groups * GROUP, sizeof(int32_t)), tokens,
                 matrix->groups * GROUP};
    printf(" %lld %lld %lld", kernel, COUNT(3, op_linear(&multiplier, linear, rows, ours)), loop);
}
#endif

int main(int argument_count, char **arguments) {
    static Claw claw;
    static _Alignas(32) int8_t inputs[TILE * MAX_WIDTH + 64];
    CHECK(argument_count == 3 && !claw_open(&claw, arguments[1]) &&
          !workspace_take(&claw.workspace, &claw.pool));
    for (size_t i = 0; i < sizeof inputs; i++) inputs[i] = (int8_t)(rand() % 255 - 127);
    const Layer *layer = claw.model.layers;
    const Linear *linears[] = {&layer->query_key_value, &layer->attended, &layer->expand,
                               &layer->contract};
    for (int i = 0; i < 4; i++) {
        printf("%u %u", linears[i]->weights.rows, linears[i]->weights.groups * GROUP);
        count(&claw, linears[i], inputs, (uint32_t)atoi(arguments[2]));
        puts("");
    }
}
