/* Times pico-cnn's own code, built as the product is, in a simulated board's nanoseconds.
 *
 *   engine layers MODEL INPUT    the time of each layer
 *   engine floats MODEL INPUT    the same for the layers that have weights, as plain loops in
 *                                software floating point
 *   engine mapped|copied MODEL   the time and the anonymous bytes that it takes to have
 *                                the file checked */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "subject.h"

static float float_window(const Layer *layer, const float *input, const float *weights, uint32_t y,
                          uint32_t x) {
    const Axis *rows = &layer->rows, *columns = &layer->columns;
    uint32_t count = layer->kind == DEPTHWISE ? 1 : layer->input.channels;
    float sum = 0;
    for (uint32_t i = 0, row = window_start(rows, y); i < rows->size; i++, row += rows->dilation)
        for (uint32_t j = 0, column = window_start(columns, x); j < columns->size;
             j++, column += columns->dilation) {
            if (row < layer->input.height && column < layer->input.width) {
                const float *values =
                    input + (row * layer->input.width + column) * layer->input.channels;
                for (uint32_t k = 0; k < count; k++) sum += values[k] * weights[k];
            }
            weights += count;
        }
    return sum;
}

static void float_filter(const Layer *layer, const float *input, const float *weights,
                         volatile float *output) {
    for (uint32_t y = 0; y < layer->output.height; y++)
        for (uint32_t x = 0; x < layer->output.width; x++)
            for (uint32_t channel = 0; channel < layer->output.channels; channel++) {
                const float *first = input + (layer->kind == DEPTHWISE ? channel : 0);
                *output++ =
                    float_window(layer, first, weights + channel * filter_depth(layer), y, x);
            }
}

static long long time_floats(const Layer *layer) {
    float *input = as_floats(layer->input.values, tensor_count(&layer->input), layer->input.zero);
    float *weights =
        as_floats(filter_weights(layer), layer->output.channels * filter_depth(layer), 0);
    float *output = as_floats(layer->output.values, tensor_count(&layer->output), 0);
    return TIME(1, float_filter(layer, input, weights, output));
}

static long anonymous_bytes(void) {
    char text[2048] = "";
    int file = open("/proc/self/smaps_rollup", O_RDONLY);
    CHECK(read(file, text, sizeof text - 1) > 0 && !close(file) && strstr(text, "Anonymous:"));
    return 1024 * atol(strstr(text, "Anonymous:") + strlen("Anonymous:"));
}

static void check_file(const uint8_t *bytes, size_t size) {
    CHECK(!container_check_header(bytes, size, "PCNN", FORMAT));
    CHECK(!container_check_content(bytes, size));
}

static void copy_in(const char *path) {
    struct stat status;
    int file = open(path, O_RDONLY);
    CHECK(!fstat(file, &status));
    size_t size = (size_t)status.st_size;
    uint8_t *bytes = malloc(size);
    CHECK(bytes && read(file, bytes, size) == status.st_size);
    check_file(bytes, size);
}

static void map_in(const char *path) {
    Mapped file;
    CHECK(!mapped_open(&file, path));
    check_file(file.bytes, file.size);
}

static Subject subject;

static void run_layer(uint32_t index) {
    layer_run(&subject.cnn->layers[index], &subject.cnn->workspace);
}

int main(int count, char **arguments) {
    CHECK(count >= 3);
    const char *mode = arguments[1], *model = arguments[2];
    if (count == 3) {
        long before = (anonymous_bytes(), anonymous_bytes());
        long long took = strcmp(mode, "copied") ? TIME(1, map_in(model)) : TIME(1, copy_in(model));
        return printf("%lld %ld\n", took, anonymous_bytes() - before) < 0;
    }
    open_subject(&subject, model, arguments[3]);
    const PicoCnn *cnn = subject.cnn;
    if (!strcmp(mode, "layers")) {
        print_times(time_layers(&subject, run_layer), cnn->plan.layer_count);
        return 0;
    }
    for (uint32_t index = 0; index < cnn->plan.layer_count; index++) {
        run_layer(index);
        printf("%lld ", has_filter(&cnn->layers[index]) ? time_floats(&cnn->layers[index]) : 0);
    }
}
