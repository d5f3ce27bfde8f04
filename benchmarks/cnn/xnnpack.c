/* xnnpack int8|float|scalar-float MODEL INPUT
 *
 * XNNPACK's operators on each layer's own weights and input, in a simulated board's nanoseconds;
 * 0 stands for no such operator. Creating an operator, which repacks its weights, is not timed.
 * Each int8 result must be within a level of pico-cnn's, which shows that both did the same work.
 */
#include <dlfcn.h>
#include <sys/auxv.h>
#include <xnnpack.h>

#include "subject.h"

static double power_of_two(int exponent) {
    return exponent < 0 ? 1 / power_of_two(-exponent) : 1ULL << exponent;
}

static float real(Scale scale) {
    return (float)(scale.multiplier * power_of_two(scale.left + scale.right - 31));
}

static uint32_t margin_after(const Axis *axis, uint32_t inputs, uint32_t outputs) {
    uint32_t reach =
        (outputs - 1) * axis->stride + (axis->size - 1) * axis->dilation + 1 - axis->before;
    return reach > inputs ? reach - inputs : 0;
}

/* The arguments with which every XNNPACK convolution begins. */
// clang-format off
#define GEOMETRY(layer, groups)                                                      \
    layer->rows.before,                                                              \
    margin_after(&layer->columns, layer->input.width, layer->output.width),          \
    margin_after(&layer->rows, layer->input.height, layer->output.height),           \
    layer->columns.before,                                                           \
    layer->rows.size, layer->columns.size,                                           \
    layer->rows.stride, layer->columns.stride,                                       \
    layer->rows.dilation, layer->columns.dilation,                                   \
    groups, layer->input.channels / groups, layer->output.channels / groups,         \
    layer->input.channels, layer->output.channels
// clang-format on

static uint32_t groups_of(const Layer *layer) {
    return layer->kind == DEPTHWISE ? layer->input.channels : 1;
}

static xnn_operator_t int8_filter(const Layer *layer, int8_t *output) {
    uint32_t channels = layer->output.channels, depth = filter_depth(layer);
    int8_t *weights = filter_weights(layer);
    int32_t *biases = zeros(channels, sizeof *biases);
    float *scales = zeros(channels, sizeof *scales);
    for (uint32_t channel = 0, lane = 0; channel < channels; lane = ++channel % BLOCK) {
        if (layer->kind == DENSE) {
            const FineScale *fine = &layer->filter.fine_scales[channel];
            biases[channel] = (int32_t)fine->bias;
            scales[channel] =
                (float)((fine->mantissa >> 32) * power_of_two(-32 - (int)fine->exponent));
        } else {
            const BlockScale *block = &layer->filter.block_scales[channel / BLOCK];
            biases[channel] = block->bias[lane];
            scales[channel] = real(scale_of(block, lane));
        }
        for (uint32_t i = 0; i < depth; i++)
            biases[channel] += layer->input.zero * weights[channel * depth + i];
    }
    xnn_operator_t operation;
    CHECK(!xnn_create_convolution2d_nhwc_qc8(GEOMETRY(layer, groups_of(layer)), layer->input.zero,
                                             1, scales, weights, biases, layer->output.zero, 1,
                                             layer->low, layer->high, 0, &operation));
    CHECK(!xnn_setup_convolution2d_nhwc_qc8(operation, 1, layer->input.height, layer->input.width,
                                            layer->input.values, output, NULL));
    return operation;
}

static xnn_operator_t float_filter(const Layer *layer) {
    float *input = as_floats(layer->input.values, tensor_count(&layer->input), layer->input.zero);
    float *weights =
        as_floats(filter_weights(layer), layer->output.channels * filter_depth(layer), 0);
    float *output = zeros(tensor_count(&layer->output), sizeof *output);
    xnn_operator_t operation;
    CHECK(!xnn_create_convolution2d_nhwc_f32(GEOMETRY(layer, groups_of(layer)), weights, NULL, 0, 6,
                                             0, &operation));
    CHECK(!xnn_setup_convolution2d_nhwc_f32(operation, 1, layer->input.height, layer->input.width,
                                            input, output, NULL));
    return operation;
}

static xnn_operator_t int8_add(const Layer *layer, int8_t *output) {
    size_t count = tensor_count(&layer->output);
    xnn_operator_t operation;
    CHECK(!xnn_create_add_nd_qs8(layer->input.zero, real(layer->add.input_scale),
                                 layer->add.other.zero, real(layer->add.other_scale),
                                 layer->output.zero, 1 / real(layer->add.sum_scale), layer->low,
                                 layer->high, 0, &operation));
    CHECK(!xnn_setup_add_nd_qs8(operation, 1, &count, 1, &count, layer->input.values,
                                layer->add.other.values, output, NULL));
    return operation;
}

static xnn_operator_t int8_global_average(const Layer *layer, int8_t *output) {
    uint32_t channels = layer->input.channels, pixels = layer->input.height * layer->input.width;
    float scale = layer->kind == MEAN ? real(layer->mean_scale) * pixels : 1;
    xnn_operator_t operation;
    CHECK(!xnn_create_global_average_pooling_nwc_qs8(channels, channels, channels,
                                                     layer->input.zero, scale, layer->output.zero,
                                                     1, layer->low, layer->high, 0, &operation));
    CHECK(!xnn_setup_global_average_pooling_nwc_qs8(operation, 1, pixels, layer->input.values,
                                                    output, NULL));
    return operation;
}

static xnn_operator_t int8_operator(const Layer *layer, int8_t *output) {
    if (has_filter(layer)) return int8_filter(layer, output);
    if (layer->kind == ADD) return int8_add(layer, output);
    if (layer->kind == MEAN || layer->kind == AVERAGE_POOL)
        return int8_global_average(layer, output);
    return NULL;
}

static bool hides_neon;

/* This replaces libc's, which cpuinfo asks, so that XNNPACK can be made to use VFP alone. */
unsigned long getauxval(unsigned long type) {
    unsigned long (*original)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");
    return original(type) & ~(hides_neon && type == AT_HWCAP ? HWCAP_ARM_NEON : 0ul);
}

/* XNNPACK picks its microkernels by the core that cpuinfo finds. */
static void check_core(void) {
    enum { CPUINFO_UARCH_CORTEX_A7 = 0x00300207 };
    const int *(*get_uarch)(uint32_t index) = dlsym(RTLD_DEFAULT, "cpuinfo_get_uarch");
    CHECK(get_uarch && *get_uarch(0) == CPUINFO_UARCH_CORTEX_A7);
}

static Subject subject;
static xnn_operator_t operations[MAX_LAYERS];

static void run_operator(uint32_t index) {
    if (operations[index]) CHECK(!xnn_run_operator(operations[index], NULL));
}

/* It works in pico-cnn's arena, so both have the same tensors at the same addresses. */
static void prepare_int8(uint32_t index) {
    const Layer *layer = &subject.cnn->layers[index];
    uint32_t count = tensor_count(&layer->output);
    int8_t *output = layer->output.values, *theirs = zeros(count, 1);
    operations[index] = int8_operator(layer, output);
    run_operator(index);
    memcpy(theirs, output, count);
    layer_run(layer, &subject.cnn->workspace);
    if (operations[index])
        for (uint32_t i = 0; i < count; i++) CHECK(abs(theirs[i] - output[i]) <= 1);
    free(theirs);
}

static void prepare_float(uint32_t index) {
    const Layer *layer = &subject.cnn->layers[index];
    operations[index] = has_filter(layer) ? float_filter(layer) : NULL;
    layer_run(layer, &subject.cnn->workspace);
}

static void time_operators(void (*prepare)(uint32_t index)) {
    uint32_t count = subject.cnn->plan.layer_count;
    restore_input(&subject);
    for (uint32_t index = 0; index < count; index++) prepare(index);
    long long *times = time_layers(&subject, run_operator);
    for (uint32_t index = 0; index < count; index++)
        if (!operations[index]) times[index] = 0;
    print_times(times, count);
}

int main(int count, char **arguments) {
    CHECK(count == 4);
    hides_neon = !strcmp(arguments[1], "scalar-float");
    CHECK(!xnn_initialize(NULL));
    check_core();
    open_subject(&subject, arguments[2], arguments[3]);
    time_operators(strcmp(arguments[1], "int8") ? prepare_float : prepare_int8);
}
