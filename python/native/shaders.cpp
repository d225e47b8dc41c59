// Sources, packs, options and reflection.
#include "python/native/bindings.hpp"

#include <ingot/compute_pipeline.hpp>
#include <ingot/number.hpp>
#include <ingot/pack.hpp>

namespace ingot::python {
namespace {

using GivenNumber = std::variant<std::int64_t, std::uint64_t, double>;

detail::Number number_of(const GivenNumber& number) {
    return std::visit([](auto each) { return detail::Number(each); }, number);
}

ShaderOptions shader_options(std::vector<std::filesystem::path> search_paths,
                             const std::map<std::string, std::string>& defines,
                             const std::map<std::string, GivenNumber>& constants, DataLayout layout,
                             MatrixLayout matrix_layout) {
    ShaderOptions options{.search_paths = std::move(search_paths), .layout = layout, .matrix_layout = matrix_layout};
    for (const auto& [name, value] : defines) {
        options.defines.push_back({name, value});
    }
    for (const auto& [name, value] : constants) {
        options.constants.emplace_back(name, 0).value = number_of(value);
    }
    return options;
}

void bind_reflection(nb::module_& module) {
    bind_enum<ScalarType>(
        module, "ScalarType",
        {"boolean", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64", "bf16"});
    bind_enum<TypeKind>(module, "TypeKind", {"scalar", "sequence", "structure", "handle"});
    bind_enum<ParameterKind>(module, "ParameterKind",
                             {"buffer", "byte_buffer", "broadcast", "plain", "texture", "sampler"});
    nb::class_<Field>(module, "Field")
        .def_ro("name", &Field::name)
        .def_ro("type", &Field::type)
        .def_ro("offset", &Field::offset);
    nb::class_<DataType>(module, "DataType")
        .def_ro("name", &DataType::name)
        .def_ro("kind", &DataType::kind)
        .def_ro("size", &DataType::size)
        .def_ro("stride", &DataType::stride)
        .def_ro("scalar", &DataType::scalar)
        .def_ro("element", &DataType::element)
        .def_ro("count", &DataType::count)
        .def_ro("element_stride", &DataType::element_stride)
        .def_ro("fields", &DataType::fields)
        .def_ro("dimensions", &DataType::dimensions)
        .def_ro("is_column_major", &DataType::is_column_major)
        .def_prop_ro("writes", [](const DataType& type) { return type.access != Access::read; });
    nb::class_<Parameter>(module, "Parameter")
        .def_ro("name", &Parameter::name)
        .def_ro("kind", &Parameter::kind)
        .def_ro("type", &Parameter::type)
        .def_ro("used", &Parameter::used)
        .def_ro("is_global", &Parameter::is_global)
        .def_ro("table_length", &Parameter::table_length)
        .def_prop_ro("writes", [](const Parameter& parameter) { return parameter.access != Access::read; });
    nb::class_<Reflection>(module, "Reflection")
        .def_ro("entry", &Reflection::entry)
        .def_ro("group_size", &Reflection::group_size)
        .def_ro("parameters", &Reflection::parameters)
        .def_ro("types", &Reflection::types);
}

void bind_packs(nb::module_& module) {
    nb::class_<PackTargets>(module, "PackTargets").def(nb::init<bool, bool, std::vector<std::uint32_t>, bool>());
    module.def("pack", [](const std::vector<ShaderDesc>& shaders, const PackTargets& targets,
                          const std::map<std::string, ShaderOptions>& variants, const PipelineOptions& pipeline,
                          const std::filesystem::path& path) {
        PackOptions options{targets, {}, pipeline};
        for (const auto& [name, own] : variants) {
            options.variants.push_back({name, own.defines, own.constants});
        }
        without_gil([&] { unwrap(save_pack(unwrap(make_pack(shaders, options)), path)); });
    });
    module.def("use_pack", [](const ShaderDesc& pack) { without_gil([&] { unwrap(use_pack(pack)); }); });
    nb::class_<PackRecorder>(module, "PackRecorder")
        .def(nb::init<>())
        .def("save", [](const PackRecorder& self, const PackTargets& targets, const std::filesystem::path& path) {
            without_gil([&] { unwrap(save_pack(unwrap(self.make_pack(targets)), path)); });
        });
}

}  // namespace

void bind_shaders(nb::module_& module) {
    bind_reflection(module);
    bind_enum<DataLayout>(module, "DataLayout", {"c", "std430"});
    bind_enum<MatrixLayout>(module, "MatrixLayout", {"row", "column"});
    bind_enum<FloatMode>(module, "FloatMode", {"standard", "unfused", "fast"});
    const nb::class_<ShaderOptions> options_class(module, "ShaderOptions");
    const nb::class_<ShaderDesc> shader_class(module, "Shader");
    nb::class_<PipelineOptions>(module, "PipelineOptions")
        .def(nb::init<>())
        .def(nb::init<const PipelineOptions&>())
        .def_rw("entry", &PipelineOptions::entry)
        .def_rw("float_mode", &PipelineOptions::float_mode)
        .def_rw("bounds_checks", &PipelineOptions::bounds_checks)
        .def_rw("resident_groups", &PipelineOptions::resident_groups)
        .def_rw("variant", &PipelineOptions::variant)
        .def_rw("backward", &PipelineOptions::backward);
    nb::class_<ComputePipeline>(module, "Pipeline").def("reflection", [](const ComputePipeline& pipeline) {
        return pipeline.reflection();
    });
    bind_packs(module);
    module.def("shader_options", shader_options);
    module.def("read_shader", [](const std::filesystem::path& path, const ShaderOptions& options) {
        return without_gil([&] { return unwrap(read_shader(path, options)); });
    });
    module.def("shader", [](const nb::bytes& source, std::filesystem::path path, ShaderOptions options) {
        return ShaderDesc{{source.c_str(), source.size()},
                          std::move(path),
                          std::move(options),
                          false,
                          std::filesystem::current_path()};
    });
    module.def("encode_number", [](const GivenNumber& number, ScalarType type) {
        return detail::encode_number(number_of(number), type);
    });
}

}  // namespace ingot::python
