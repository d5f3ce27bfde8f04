/* Calls one layer of the engine for each line of "command number hex",
 * and prints the numbers that come back. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "../../../engine/claw/claw.h"
#include "../../../engine/claw/mapped_claw.h"
#include "../../../engine/core/fixed.h"
#include "../../../engine/core/utf8.h"

static PicoClaw *claw;
static Pool pool;
static _Alignas(32) uint8_t bytes[1 << 16], scratch[1 << 20];
static char line[2 * sizeof bytes];

static void print_all(const int32_t *values, size_t count) {
    for (size_t i = 0; i < count; i++) printf("%" PRId32 " ", values[i]);
}

static void multiply(Kernel kernel, uint32_t tokens) {
    static int32_t sums[TILE * MAX_HIDDEN];
    const Matrix *matrix = &claw->model.layers[0].contract.weights;
    kernel.multiply(&(Product){matrix, (const int8_t *)bytes, tokens, sums, scratch});
    print_all(sums, tokens * matrix->rows);
}

/* `words` has the factor, the values, and then as many biases. */
static void rescale(int32_t *words, size_t count, unsigned bits) {
    uint32_t size = (uint32_t)count / 2;
    kernel_choose().rescale(words + 1, size, words[0], bits, words + 1 + size);
    print_all(words + 1, size);
}

static void answer(Text text) {
    static PicoClawAnswer answer;
    printf("%04X", pico_claw_run(claw, (const char *)text.bytes, text.size, &answer));
    printf("\t%s\t%s\t%s\t%s", answer.intents[0], answer.reply, answer.intents[1],
           answer.intents[2]);
    for (int i = 0; i < answer.value_count; i++)
        printf("\t%s=%s", answer.values[i].name, answer.values[i].text);
}

static void run(const char *command, uint64_t number, Text text) {
    Tokens tokens;
    if (!strcmp(command, "answer")) answer(text);
    if (!strcmp(command, "utf8")) printf("%ld", utf8_length(text.bytes, text.size));
    if (!strcmp(command, "root")) printf("%" PRIu32, square_root(number));
    if (!strcmp(command, "exp2")) printf("%" PRIu32, exp2_negative(number));
    if (!strcmp(command, "portable")) multiply(KERNEL_PORTABLE, number);
    if (!strcmp(command, "chosen")) multiply(kernel_choose(), number);
    if (!strcmp(command, "rescale")) rescale((int32_t *)bytes, text.size / 4, number);
#if defined(__arm__)
    if (!strcmp(command, "neon"))
        printf("%d", claw->workspace.kernel.multiply == KERNEL_NEON.multiply);
#endif
    if (!strcmp(command, "pool")) printf("%d", pool_open(&pool, number));
    if (!strcmp(command, "give")) pool_give(&pool, pool.base + (number >> 32), (uint32_t)number);
    if (!strcmp(command, "take")) {
        uint8_t *memory = pool_take(&pool, number);
        if (memory) printf("%td", memory - pool.base);
    }
    if (!strcmp(command, "tokens") && !tokenize(&claw->model.vocabulary, text, MAX_TOKENS, &tokens))
        print_all((const int32_t *)tokens.ids, tokens.count);
    if (!strcmp(command, "vector") &&
        !tokenize(&claw->model.vocabulary, text, claw->model.max_tokens, &tokens))
        print_all(encode(&claw->model, &claw->workspace, &tokens).last, claw->model.hidden);
}

int main(int count, char **arguments) {
    Mapped file;
    if (count != 2 || mapped_open(&file, arguments[1]) || claw_open_mapped(&claw, &file)) return 1;
    if (workspace_take(&claw->workspace, &claw->pool)) return 1;
    puts("READY");
    while (!fflush(stdout) && fgets(line, sizeof line, stdin)) {
        char command[16];
        uint64_t number;
        int at;
        size_t size = 0;
        if (sscanf(line, "%15s %" SCNu64 " %n", command, &number, &at) != 2) return 1;
        while (sscanf(line + at + 2 * size, "%2hhx", &bytes[size]) == 1) size++;
        run(command, number, (Text){bytes, size});
        puts("");
    }
}
