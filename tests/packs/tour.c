/* Runs a pack of tour.slang through the C API, and checks the results. INGOT_BACKEND chooses the backend.
 * Usage: tour PACK */
#include <ingot/ingot.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(int holds, int line) {
    if (!holds) {
        fprintf(stderr, "tour.c:%d failed; the last error was: %s\n", line, ingot_last_error());
        exit(1);
    }
}
#define CHECK(condition) check(condition, __LINE__)
#define OK(call) CHECK((call) == INGOT_OK)

struct step {
    float offset;
    uint32_t count;
};

static ingot_buffer buffer_of(ingot_device device, const void* data, size_t size) {
    ingot_buffer_desc desc = INGOT_INIT(ingot_buffer_desc);
    ingot_buffer buffer;
    desc.size = size;
    OK(ingot_buffer_create(device, &desc, data, &buffer));
    return buffer;
}

static ingot_pipeline load(ingot_device device, const char* path, const char* entry, const char* variant) {
    ingot_pipeline_options options = INGOT_INIT(ingot_pipeline_options);
    ingot_pipeline pipeline;
    options.entry = entry;
    options.variant = variant;
    OK(ingot_pipeline_load(device, path, &options, &pipeline));
    return pipeline;
}

static int holds(ingot_buffer buffer, float first, float last) {
    float values[8];
    OK(ingot_buffer_read(buffer, 0, values, sizeof values));
    return values[0] == first && values[7] == last;
}

static void prepare(ingot_dispatch dispatch, ingot_buffer data, float offset) {
    const struct step step = {offset, 8};
    OK(ingot_dispatch_bind(dispatch, "data", data));
    OK(ingot_dispatch_set(dispatch, "step", &step, sizeof step));
    OK(ingot_dispatch_set_integer(dispatch, "round", 0));
    OK(ingot_dispatch_threads(dispatch, 8, 1, 1));
}

static void reflect(ingot_pipeline scale) {
    ingot_pipeline_info pipeline = INGOT_INIT(ingot_pipeline_info);
    ingot_parameter_info parameter = INGOT_INIT(ingot_parameter_info);
    ingot_type_info type = INGOT_INIT(ingot_type_info);
    ingot_field_info field = INGOT_INIT(ingot_field_info);
    OK(ingot_pipeline_describe(scale, &pipeline));
    CHECK(strcmp(pipeline.entry, "scale") == 0 && pipeline.group_size[0] == 4 && pipeline.parameter_count == 3);
    OK(ingot_pipeline_parameter(scale, 1, &parameter));
    OK(ingot_pipeline_type(scale, parameter.type, &type));
    OK(ingot_pipeline_field(scale, parameter.type, 1, &field));
    CHECK(parameter.kind == INGOT_PARAMETER_BROADCAST && type.size == sizeof(struct step) && type.count == 2);
    CHECK(strcmp(field.name, "count") == 0 && field.offset == offsetof(struct step, count));
}

static void run_a_list(ingot_device device, ingot_pipeline twice) {
    const uint32_t numbers[4] = {1, 1, 1, 5};
    ingot_buffer counts = buffer_of(device, numbers, sizeof numbers);
    ingot_buffer data[2];
    ingot_dispatch dispatches[2];
    ingot_list list;
    uint64_t value;
    int i;
    for (i = 0; i < 2; ++i) {
        data[i] = buffer_of(device, NULL, 8 * sizeof(float));
        OK(ingot_dispatch_create(twice, &dispatches[i]));
        prepare(dispatches[i], data[i], (float)i + 1);
    }
    OK(ingot_list_create(&list));
    OK(ingot_list_add(list, dispatches[0]));
    OK(ingot_add_batch(list, dispatches, 2));
    OK(ingot_dispatch_indirect(dispatches[0], counts, 0));
    OK(ingot_list_add(list, dispatches[0]));
    OK(ingot_dispatch_indirect_threads(dispatches[1], counts, 12, 1));
    OK(ingot_list_add(list, dispatches[1]));
    OK(ingot_list_submit(list, device, NULL, &value));
    OK(ingot_device_wait(device, value, INGOT_ALL));
    CHECK(holds(data[0], 7, 3) && holds(data[1], 6, 6));
}

static void run_a_scheme(ingot_device device, ingot_pipeline thrice) {
    const uint32_t rounds = 3;
    const float expected[2] = {18, 504};
    ingot_buffer data = buffer_of(device, NULL, 8 * sizeof(float));
    ingot_buffer count = buffer_of(device, &rounds, sizeof rounds);
    ingot_buffer flag;
    ingot_scheme scheme, counted, flagged;
    ingot_dispatch node;
    ingot_withdrawal result;
    int i;
    OK(ingot_scheme_create(device, NULL, &scheme));
    OK(ingot_scheme_repeat_indirect(scheme, count, 0, 20, &counted));
    OK(ingot_scheme_node(counted, "scale", thrice, &node));
    prepare(node, data, 1);
    OK(ingot_dispatch_set_round(node, "round", counted));

    /* This loop ends itself after one round, in which it copies. */
    OK(ingot_scheme_transient(scheme, 64, 0, &flag));
    OK(ingot_add_fill(scheme, flag, 1, 0, 4));
    OK(ingot_scheme_repeat_while(scheme, flag, 0, 5, &flagged));
    OK(ingot_add_copy(flagged, data, 0, flag, 32, INGOT_ALL));
    OK(ingot_add_fill(flagged, flag, 0, 0, 4));
    OK(ingot_scheme_withdraw(scheme, flag, &result));
    OK(ingot_scheme_wait_for_fusion(scheme));
    for (i = 0; i < 2; ++i) {
        float values[16];
        ingot_submission submission;
        OK(ingot_scheme_submit(scheme, NULL, &submission));
        OK(ingot_withdrawal_read(result, submission, values, sizeof values));
        OK(ingot_destroy(submission));
        CHECK(values[8] == expected[i] && values[15] == expected[i]);
    }
}

static void run_with_textures(ingot_device device, ingot_pipeline paint) {
    const float values[4] = {1, 2, 3, 4}, halves[2] = {0, 1};
    const double grey[4] = {100, 100, 100, 100};
    struct {
        uint32_t values;
        float gain;
    } row = {0, 10};
    ingot_texture_desc desc = INGOT_INIT(ingot_texture_desc);
    ingot_texture weights, image;
    ingot_dispatch dispatch;
    ingot_list list;
    float texels[4][4];
    OK(ingot_buffer_bindless_index(buffer_of(device, values, sizeof values), &row.values));
    desc.format = "r32_float";
    desc.size[0] = 2;
    OK(ingot_texture_create(device, &desc, &weights));
    OK(ingot_texture_write(weights, NULL, halves, sizeof halves));
    desc.format = "rgba32_float";
    desc.size[0] = 4;
    OK(ingot_texture_create(device, &desc, &image));

    OK(ingot_dispatch_create(paint, &dispatch));
    OK(ingot_dispatch_bind(dispatch, "rows", buffer_of(device, &row, sizeof row)));
    OK(ingot_dispatch_bind(dispatch, "weights", weights));
    OK(ingot_dispatch_bind_sampler(dispatch, "how", NULL));
    OK(ingot_dispatch_bind(dispatch, "image", image));
    OK(ingot_dispatch_groups(dispatch, 1, 1, 1));
    OK(ingot_list_create(&list));
    OK(ingot_add_clear_texture(list, image, grey));
    OK(ingot_list_add(list, dispatch));
    OK(ingot_list_submit(list, device, NULL, NULL));
    OK(ingot_texture_read(image, NULL, texels, sizeof texels));
    CHECK(texels[0][0] == 120 && texels[3][3] == 105);
}

int main(int count, char** arguments) {
    ingot_device device;
    ingot_device_info info = INGOT_INIT(ingot_device_info);
    ingot_pipeline twice;
    CHECK(count == 2);
    OK(ingot_device_open(NULL, &device));
    OK(ingot_device_describe(device, &info));
    twice = load(device, arguments[1], "scale", "twice");
    reflect(twice);
    run_a_list(device, twice);
    run_a_scheme(device, load(device, arguments[1], "tour.slang:scale", "thrice"));
    run_with_textures(device, load(device, arguments[1], "paint", "twice"));
    printf("%s runs on %s (%s)\n", arguments[1], info.backend, info.name);
    return ingot_destroy(device);
}
