/* Ingot's C API, in C99. Each function does what the C++ call of the same name does, and those headers have the
 * details.
 *
 * - A function returns INGOT_OK or the kind of error, and ingot_last_error gives the message. On an error, a handle
 * that the function would have given is NULL.
 * - A handle is only a number, so a null or stale handle, or one of another kind, is an error. ingot_destroy takes any
 *   handle, and objects can be destroyed in any order.
 * - A struct that starts with `struct_size` can grow in later releases. Start it with INGOT_INIT. Zero stands for each
 *   member's default, and a null pointer for a struct of defaults. A null string is an empty string.
 * - Every function is thread-safe, except that a dispatch, a list, and a scheme with all that it gives out are for one
 *   thread at a time. */
#ifndef INGOT_INGOT_H
#define INGOT_INGOT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* As in `ingot_buffer_desc desc = INGOT_INIT(ingot_buffer_desc);`. */
#ifdef __cplusplus
#define INGOT_INIT(type)                \
    ([] {                               \
        type made{};                    \
        made.struct_size = sizeof made; \
        return made;                    \
    }())
#else
#define INGOT_INIT(type) {.struct_size = sizeof(type)}
#endif

/* As the size of a range on a device, this means everything up to the end. As a timeout, it means for ever. */
#define INGOT_ALL UINT64_MAX

typedef int32_t ingot_status;
enum {
    INGOT_OK,
    INGOT_INVALID_ARGUMENT,
    INGOT_NULL_HANDLE,
    INGOT_STALE_HANDLE,
    INGOT_FOREIGN_HANDLE,
    INGOT_WRONG_DEVICE,
    INGOT_OUT_OF_RANGE,
    INGOT_MISSING_BINDING,
    INGOT_EXTRA_BINDING,
    INGOT_TYPE_MISMATCH,
    INGOT_STRIDE_MISMATCH,
    INGOT_MISALIGNED,
    INGOT_LIMIT_EXCEEDED,
    INGOT_NOT_SUBMITTED,
    INGOT_TIMEOUT,
    INGOT_OUT_OF_MEMORY,
    INGOT_OUT_OF_SLOTS,
    INGOT_COMPILE_FAILED,
    INGOT_UNSUPPORTED,
    INGOT_UNAVAILABLE,
    INGOT_IO_FAILED,
    INGOT_DEVICE_LOST,
    INGOT_SHADER_FAULT,
    INGOT_DRIVER_FAILED
};

typedef struct ingot_device_object* ingot_device;
typedef struct ingot_context_object* ingot_context;
typedef struct ingot_timeline_object* ingot_timeline;
/* In a scheme, a buffer can also be a transient, and a buffer or a texture can be a side of a pair. */
typedef struct ingot_buffer_object* ingot_buffer;
typedef struct ingot_texture_object* ingot_texture;
typedef struct ingot_set_object* ingot_set;
typedef struct ingot_pipeline_object* ingot_pipeline;
/* A dispatch for a list, or a node of a scheme. */
typedef struct ingot_dispatch_object* ingot_dispatch;
typedef struct ingot_list_object* ingot_list;
typedef struct ingot_scheme_object* ingot_scheme;
typedef struct ingot_pair_object* ingot_pair;
typedef struct ingot_deposit_object* ingot_deposit;
typedef struct ingot_withdrawal_object* ingot_withdrawal;
typedef struct ingot_submission_object* ingot_submission;

/* The message of this thread's last error, which lasts until the thread's next error. */
const char* ingot_last_error(void);
/* A null handle is allowed. Submitted work keeps what it needs. */
ingot_status ingot_destroy(const void* handle);

enum { INGOT_LOG_PRINT, INGOT_LOG_WARNING, INGOT_LOG_ERROR };
/* The callback is called from any thread, and must not call Ingot. A null callback stands for standard error. */
ingot_status ingot_set_log_callback(void (*callback)(void* user, int32_t level, const char* message), void* user);

/* Devices and contexts */

typedef struct ingot_device_options {
    size_t struct_size;
    /* "cuda" or "vulkan". Adoption ignores this member and the next two. */
    const char* backend;
    uint32_t adapter;
    uint32_t validation;
    uint64_t memory_budget;
    uint32_t checked;
    uint32_t sleeps_in_waits;
} ingot_device_options;

/* The members are Vulkan's objects of the same names. */
typedef struct ingot_vulkan_adoption {
    size_t struct_size;
    void* instance;
    void* physical_device;
    void* device;
    const void* device_create_info;
    void (*get_instance_proc_addr)(void);
    void* queue;
    /* If the engine uses the queue too, Ingot calls these around each of its own uses. */
    void (*lock_queue)(void* user);
    void (*unlock_queue)(void* user);
    void* user;
    uint32_t queue_family;
    uint32_t debug_labels;
} ingot_vulkan_adoption;

/* Its strings last as long as the device's handle. */
typedef struct ingot_device_info {
    size_t struct_size;
    const char* backend;
    const char* name;
    uint8_t uuid[16];
    uint64_t memory_bytes;
    uint64_t max_buffer_bytes;
    uint32_t max_groups[3];
    uint32_t wave_size;
    uint32_t has_float16;
    uint32_t has_float64;
    uint32_t has_texture_handles;
    uint32_t has_shared_memory;
    uint32_t has_shared_timelines;
    int32_t cuda_device;
    void* cuda_context;
    void* vulkan_instance;
    void* vulkan_physical_device;
    void* vulkan_device;
    uint64_t vulkan_queue_family;
} ingot_device_info;

ingot_status ingot_device_open(const ingot_device_options* options, ingot_device* device);
/* `context` is a CUcontext, and `stream` a CUstream or null. */
ingot_status ingot_device_adopt_cuda(void* context, void* stream, const ingot_device_options* options,
                                     ingot_device* device);
ingot_status ingot_device_adopt_vulkan(const ingot_vulkan_adoption* engine, const ingot_device_options* options,
                                       ingot_device* device);
ingot_status ingot_device_describe(ingot_device device, ingot_device_info* info);
ingot_status ingot_device_wait(ingot_device device, uint64_t value, uint64_t timeout_nanoseconds);
ingot_status ingot_device_wait_idle(ingot_device device, uint64_t timeout_nanoseconds);
ingot_status ingot_device_retired(ingot_device device, uint64_t* value);
ingot_status ingot_device_trim_memory(ingot_device device);
ingot_status ingot_device_reload_pipelines(ingot_device device, uint32_t* count);

enum {
    INGOT_SIGNAL_NONE,
    INGOT_SIGNAL_BOUNDARY_CROSSED,
    INGOT_SIGNAL_OUT_OF_MEMORY,
    INGOT_SIGNAL_OUT_OF_SLOTS,
    INGOT_SIGNAL_FAILED
};

/* Gives a further handle of the device's first context. */
ingot_status ingot_device_context(ingot_device device, ingot_context* context);
ingot_status ingot_context_create(ingot_device device, ingot_context* context);
ingot_status ingot_context_wrap(ingot_device device, void* cuda_stream, ingot_context* context);
ingot_status ingot_context_progress(ingot_context context, uint64_t* value);
/* Takes the oldest signal. One that tells of an error leaves its message as the last error. */
ingot_status ingot_context_poll_signal(ingot_context context, int32_t* kind, uint64_t* value);
ingot_status ingot_context_cuda_stream(ingot_context context, void** stream);

/* Buffers */

enum { INGOT_BUFFER_SCATTERED, INGOT_BUFFER_BROADCAST, INGOT_BUFFER_READBACK };
enum { INGOT_BUFFER_UNINITIALIZED = 1, INGOT_BUFFER_HOST_VISIBLE = 2, INGOT_BUFFER_SHAREABLE = 4 };

typedef struct ingot_buffer_desc {
    size_t struct_size;
    uint64_t size;
    uint64_t capacity;
    const char* name;
    uint32_t stride;
    int32_t kind;
    uint64_t flags;
} ingot_buffer_desc;

/* `data` has the buffer's size, or is null for zeros. */
ingot_status ingot_buffer_create(ingot_device device, const ingot_buffer_desc* desc, const void* data,
                                 ingot_buffer* buffer);
ingot_status ingot_buffer_view(ingot_buffer parent, uint64_t offset, uint64_t size, uint32_t stride,
                               ingot_buffer* view);
ingot_status ingot_buffer_size(ingot_buffer buffer, uint64_t* size);
ingot_status ingot_buffer_set_size(ingot_buffer buffer, uint64_t size);
ingot_status ingot_buffer_resize(ingot_buffer buffer, uint64_t size);
ingot_status ingot_buffer_write(ingot_buffer buffer, uint64_t offset, const void* data, size_t size);
ingot_status ingot_buffer_read(ingot_buffer buffer, uint64_t offset, void* data, size_t size);
ingot_status ingot_buffer_map(ingot_buffer buffer, void** data, size_t* size);
/* What a shader's Handle<T> holds. */
ingot_status ingot_buffer_bindless_index(ingot_buffer buffer, uint32_t* index);

/* Textures */

typedef struct ingot_texture_desc {
    size_t struct_size;
    /* A name such as "rgba16_float"; by default "rgba8_unorm". */
    const char* format;
    const char* name;
    /* An extent or a number of levels of zero stands for one, and dimensions of zero for two. */
    uint32_t size[3];
    uint32_t dimensions;
    uint32_t mip_levels;
    uint32_t layered;
    uint32_t cube;
    uint32_t render_target;
    uint64_t shareable;
} ingot_texture_desc;

/* An extent of zero goes to the level's edge. In memory, the region's rows have no gaps. */
typedef struct ingot_texture_region {
    size_t struct_size;
    uint32_t origin[3];
    uint32_t size[3];
    uint64_t mip;
} ingot_texture_region;

enum { INGOT_FILTER_LINEAR, INGOT_FILTER_NEAREST };
enum { INGOT_WRAP_CLAMP, INGOT_WRAP_REPEAT, INGOT_WRAP_MIRROR, INGOT_WRAP_BORDER };
enum { INGOT_BORDER_TRANSPARENT_BLACK, INGOT_BORDER_OPAQUE_BLACK, INGOT_BORDER_OPAQUE_WHITE };
enum {
    INGOT_COMPARE_LESS_EQUAL,
    INGOT_COMPARE_NEVER,
    INGOT_COMPARE_LESS,
    INGOT_COMPARE_EQUAL,
    INGOT_COMPARE_GREATER,
    INGOT_COMPARE_NOT_EQUAL,
    INGOT_COMPARE_GREATER_EQUAL,
    INGOT_COMPARE_ALWAYS
};

typedef struct ingot_sampler {
    size_t struct_size;
    int32_t filter;
    int32_t mip_filter;
    int32_t wrap[3];
    int32_t border;
    int64_t compare;
} ingot_sampler;

ingot_status ingot_texture_create(ingot_device device, const ingot_texture_desc* desc, ingot_texture* texture);
ingot_status ingot_texture_view(ingot_texture parent, uint32_t first_mip, uint32_t mip_levels, ingot_texture* view);
ingot_status ingot_texture_write(ingot_texture texture, const ingot_texture_region* region, const void* data,
                                 size_t size);
/* `size` must be that of the region. */
ingot_status ingot_texture_read(ingot_texture texture, const ingot_texture_region* region, void* data, size_t size);
ingot_status ingot_texture_bindless_index(ingot_texture texture, uint32_t* index);

/* Resource sets. A member is a buffer or a texture. */

ingot_status ingot_set_create(ingot_device device, ingot_set* set);
ingot_status ingot_set_add(ingot_set set, const void* member);
ingot_status ingot_set_remove(ingot_set set, const void* member);

/* Pipelines and reflection */

enum { INGOT_FLOAT_STANDARD, INGOT_FLOAT_UNFUSED, INGOT_FLOAT_FAST };

typedef struct ingot_pipeline_options {
    size_t struct_size;
    const char* entry;
    const char* variant;
    const char* name;
    /* These three lists are for source, and each ends with a null pointer. A define is "NAME" or "NAME=VALUE", and a
     * constant is "NAME=NUMBER". */
    const char* const* search_paths;
    const char* const* defines;
    const char* const* constants;
    uint32_t std430_layout;
    uint32_t column_major;
    int32_t float_mode;
    uint32_t no_bounds_checks;
    uint32_t resident_groups;
    uint32_t backward;
    uint32_t prepare_indirect;
    uint32_t prepare_batch;
} ingot_pipeline_options;

/* These two take a pack or Slang source. */
ingot_status ingot_pipeline_load(ingot_device device, const char* path, const ingot_pipeline_options* options,
                                 ingot_pipeline* pipeline);
ingot_status ingot_pipeline_create(ingot_device device, const void* data, size_t size,
                                   const ingot_pipeline_options* options, ingot_pipeline* pipeline);
ingot_status ingot_use_pack(const void* data, size_t size);

enum {
    INGOT_PARAMETER_BUFFER,
    INGOT_PARAMETER_BYTE_BUFFER,
    INGOT_PARAMETER_BROADCAST,
    INGOT_PARAMETER_VALUE,
    INGOT_PARAMETER_TEXTURE,
    INGOT_PARAMETER_SAMPLER
};
enum { INGOT_TYPE_SCALAR, INGOT_TYPE_SEQUENCE, INGOT_TYPE_STRUCTURE, INGOT_TYPE_HANDLE };

/* The strings of these four structs last as long as the pipeline's handle. A `type` is a position among the types. */
typedef struct ingot_pipeline_info {
    size_t struct_size;
    const char* entry;
    uint32_t group_size[3];
    uint32_t parameter_count;
    uint64_t type_count;
} ingot_pipeline_info;

typedef struct ingot_parameter_info {
    size_t struct_size;
    const char* name;
    int32_t kind;
    uint32_t type;
    uint32_t is_written;
    uint32_t is_used;
} ingot_parameter_info;

typedef struct ingot_type_info {
    size_t struct_size;
    /* As in Slang, such as "uint16_t" or "float3". */
    const char* name;
    int32_t kind;
    uint32_t size;
    uint32_t stride;
    /* The type that a sequence holds, or that a handle leads to. */
    uint32_t element;
    /* The number of a sequence's elements, or of a struct's fields. */
    uint32_t count;
    uint32_t element_stride;
} ingot_type_info;

typedef struct ingot_field_info {
    size_t struct_size;
    const char* name;
    uint32_t type;
    uint32_t offset;
} ingot_field_info;

ingot_status ingot_pipeline_describe(ingot_pipeline pipeline, ingot_pipeline_info* info);
ingot_status ingot_pipeline_parameter(ingot_pipeline pipeline, uint32_t position, ingot_parameter_info* info);
ingot_status ingot_pipeline_type(ingot_pipeline pipeline, uint32_t type, ingot_type_info* info);
ingot_status ingot_pipeline_field(ingot_pipeline pipeline, uint32_t type, uint32_t position, ingot_field_info* info);

/* Dispatches and nodes. A wrong name or value fails the submission, whose message names it. A node can then be
 * set right, but a dispatch keeps its first mistake. */

enum { INGOT_ACCESS_READ_WRITE, INGOT_ACCESS_READ, INGOT_ACCESS_WRITE, INGOT_ACCESS_OVERWRITE };

ingot_status ingot_dispatch_create(ingot_pipeline pipeline, ingot_dispatch* dispatch);
/* `resource` is a buffer or a texture. */
ingot_status ingot_dispatch_bind(ingot_dispatch dispatch, const char* name, const void* resource);
ingot_status ingot_dispatch_bind_sampler(ingot_dispatch dispatch, const char* name, const ingot_sampler* sampler);
/* The first copies bytes. The other two convert a number to the parameter's type, if it fits. */
ingot_status ingot_dispatch_set(ingot_dispatch dispatch, const char* name, const void* data, size_t size);
ingot_status ingot_dispatch_set_float(ingot_dispatch dispatch, const char* name, double value);
ingot_status ingot_dispatch_set_integer(ingot_dispatch dispatch, const char* name, int64_t value);
/* Sets a node's parameter to the round of the group whose body this is. */
ingot_status ingot_dispatch_set_round(ingot_dispatch node, const char* name, ingot_scheme body);
/* `resource` is a buffer, a texture or a set. */
ingot_status ingot_dispatch_uses(ingot_dispatch dispatch, const void* resource, int32_t access);
ingot_status ingot_dispatch_groups(ingot_dispatch dispatch, uint32_t x, uint32_t y, uint32_t z);
ingot_status ingot_dispatch_threads(ingot_dispatch dispatch, uint64_t x, uint64_t y, uint64_t z);
ingot_status ingot_dispatch_indirect(ingot_dispatch dispatch, ingot_buffer counts, uint64_t offset);
ingot_status ingot_dispatch_indirect_threads(ingot_dispatch dispatch, ingot_buffer counts, uint64_t offset,
                                             uint32_t axes);

/* Commands. `to` is a list or a scheme. */

ingot_status ingot_add_batch(const void* to, const ingot_dispatch* dispatches, size_t count);
ingot_status ingot_add_fill(const void* to, ingot_buffer buffer, uint32_t pattern, uint64_t offset, uint64_t size);
ingot_status ingot_add_copy(const void* to, ingot_buffer source, uint64_t source_offset, ingot_buffer destination,
                            uint64_t destination_offset, uint64_t size);
ingot_status ingot_add_clear_texture(const void* to, ingot_texture texture, const double color[4]);
ingot_status ingot_add_copy_texture(const void* to, ingot_texture source, ingot_texture destination);
ingot_status ingot_add_copy_to_texture(const void* to, ingot_buffer source, uint64_t offset, ingot_texture destination,
                                       const ingot_texture_region* region);
ingot_status ingot_add_copy_from_texture(const void* to, ingot_texture source, const ingot_texture_region* region,
                                         ingot_buffer destination, uint64_t offset);

/* Lists */

typedef struct ingot_timeline_value {
    ingot_timeline timeline;
    uint64_t value;
} ingot_timeline_value;

typedef struct ingot_submit_sync {
    size_t struct_size;
    const uint64_t* gpu_waits;
    size_t gpu_wait_count;
    const ingot_timeline_value* shared_waits;
    size_t shared_wait_count;
    const ingot_timeline_value* shared_signals;
    size_t shared_signal_count;
} ingot_submit_sync;

ingot_status ingot_list_create(ingot_list* list);
ingot_status ingot_list_reset(ingot_list list);
/* Copies the dispatch as it is now. */
ingot_status ingot_list_add(ingot_list list, ingot_dispatch dispatch);
ingot_status ingot_list_write(ingot_list list, ingot_buffer buffer, uint64_t offset, const void* data, size_t size);
/* `on` is a context or a device. `value` can be null. */
ingot_status ingot_list_submit(ingot_list list, const void* on, const ingot_submit_sync* sync, uint64_t* value);

/* Schemes */

typedef struct ingot_scheme_options {
    size_t struct_size;
    const char* name;
    ingot_context context;
    uint32_t timing;
    uint32_t no_fusion;
} ingot_scheme_options;

ingot_status ingot_scheme_create(ingot_device device, const ingot_scheme_options* options, ingot_scheme* scheme);
/* The node stays in the scheme when its handle is destroyed. While the handle lasts, it can change the node. */
ingot_status ingot_scheme_node(ingot_scheme scheme, const char* name, ingot_pipeline pipeline, ingot_dispatch* node);
ingot_status ingot_scheme_include(ingot_scheme scheme, ingot_scheme other);
/* These three add a group, and give its body as an empty scheme to add to. The group stays when that handle is
 * destroyed. The GPU reads a count or a flag as one uint32_t. */
ingot_status ingot_scheme_repeat(ingot_scheme scheme, uint32_t count, ingot_scheme* body);
ingot_status ingot_scheme_repeat_indirect(ingot_scheme scheme, ingot_buffer count, uint64_t offset, uint32_t max,
                                          ingot_scheme* body);
ingot_status ingot_scheme_repeat_while(ingot_scheme scheme, ingot_buffer flag, uint64_t offset, uint32_t max,
                                       ingot_scheme* body);
ingot_status ingot_scheme_transient(ingot_scheme scheme, uint64_t size, uint32_t stride, ingot_buffer* transient);
ingot_status ingot_scheme_wait_for_fusion(ingot_scheme scheme);
/* `submission` can be null. */
ingot_status ingot_scheme_submit(ingot_scheme scheme, const ingot_submit_sync* sync, ingot_submission* submission);

/* A pair has two buffers or two textures. The handles of its sides are buffers or textures for nodes only. */
ingot_status ingot_pair_of_buffers(ingot_buffer first, ingot_buffer second, ingot_pair* pair, ingot_buffer* current,
                                   ingot_buffer* next);
ingot_status ingot_pair_of_textures(ingot_texture first, ingot_texture second, ingot_pair* pair, ingot_texture* current,
                                    ingot_texture* next);
ingot_status ingot_scheme_swap(ingot_scheme scheme, ingot_pair pair);

ingot_status ingot_scheme_deposit(ingot_scheme scheme, ingot_buffer buffer, ingot_deposit* deposit);
ingot_status ingot_deposit_write_at(ingot_deposit deposit, const void* data, size_t size, uint64_t offset);
/* `resource` is a buffer, or a texture, whose first level is withdrawn. */
ingot_status ingot_scheme_withdraw(ingot_scheme scheme, const void* resource, ingot_withdrawal* withdrawal);
/* Waits, and reads the start of the submission's copy. A read that succeeds uses the copy up. */
ingot_status ingot_withdrawal_read(ingot_withdrawal withdrawal, ingot_submission submission, void* data, size_t size);

ingot_status ingot_submission_value(ingot_submission submission, uint64_t* value);
ingot_status ingot_submission_wait(ingot_submission submission, uint64_t timeout_nanoseconds);
/* Waits, and gives the timings as JSON that lasts as long as the submission's handle. */
ingot_status ingot_submission_trace(ingot_submission submission, const char** json);

/* Working with an engine, or with another device on the same GPU. Only the members for the device's backend count. */

typedef struct ingot_native_buffer {
    size_t struct_size;
    uint64_t address;
    uint64_t size;
    void* vulkan_buffer;
    uint64_t vulkan_offset;
} ingot_native_buffer;

typedef struct ingot_native_texture {
    size_t struct_size;
    void* cuda_mipmapped_array;
    void* cuda_array;
    void* vulkan_image;
    uint32_t vulkan_usage;
    uint32_t vulkan_format;
} ingot_native_texture;

/* Memory, or a semaphore, as an opaque file descriptor, which the caller must close. A semaphore has only that and the
 * UUID. */
typedef struct ingot_shared {
    size_t struct_size;
    int32_t descriptor;
    uint32_t dedicated;
    uint64_t size;
    uint64_t id;
    uint8_t uuid[16];
    uint8_t driver_uuid[16];
    uint32_t memory_type;
    /* Whether the two members before this are set. */
    uint32_t names_driver;
} ingot_shared;

/* `release`, if it is not null, is called once, when Ingot is done with the object or if the call fails. */
ingot_status ingot_buffer_wrap(ingot_device device, const ingot_native_buffer* native, const ingot_buffer_desc* desc,
                               void (*release)(void* user), void* user, ingot_buffer* buffer);
ingot_status ingot_texture_wrap(ingot_device device, const ingot_native_texture* native, const ingot_texture_desc* desc,
                                void (*release)(void* user), void* user, ingot_texture* texture);
ingot_status ingot_buffer_native(ingot_buffer buffer, ingot_native_buffer* native);
ingot_status ingot_texture_native(ingot_texture texture, ingot_native_texture* native);

ingot_status ingot_timeline_create(ingot_device device, uint32_t shareable, ingot_timeline* timeline);
/* A semaphore is a timeline VkSemaphore, or a CUexternalSemaphore. */
ingot_status ingot_timeline_wrap(ingot_device device, void* semaphore, ingot_timeline* timeline);
ingot_status ingot_timeline_native(ingot_timeline timeline, void** semaphore);

/* `object` is a shareable buffer, texture or timeline. */
ingot_status ingot_export(const void* object, ingot_shared* shared);
ingot_status ingot_buffer_import(ingot_device device, const ingot_shared* shared, const ingot_buffer_desc* desc,
                                 ingot_buffer* buffer);
ingot_status ingot_texture_import(ingot_device device, const ingot_shared* shared, const ingot_texture_desc* desc,
                                  ingot_texture* texture);
ingot_status ingot_timeline_import(ingot_device device, const ingot_shared* shared, ingot_timeline* timeline);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
