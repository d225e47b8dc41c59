// Loading .safetensors files: eight bytes that give a header's length, the header in JSON, and then the tensors' bytes.
#include <ingot/tensor_exchange.hpp>

#include "support/failure.hpp"
#include "support/os.hpp"
#include "support/text.hpp"
#include "tensor/storage.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <set>

namespace ingot {
namespace {

/// A longer header, or a longer index, is refused.
constexpr std::size_t max_safetensors_header_bytes = std::size_t{16} << 20;

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// Refuses JSON that names a key twice, or whose tree would take far more memory than a real header's does.
class JsonScreen final : public Json::json_sax_t {
public:
    bool null() override { return count(); }
    bool boolean(bool /*value*/) override { return count(); }
    bool number_integer(number_integer_t /*value*/) override { return count(); }
    bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
    bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
    bool string(string_t& /*value*/) override { return count(); }
    bool binary(binary_t& /*value*/) override { return count(); }
    bool start_object(std::size_t /*size*/) override { return enter(); }
    bool start_array(std::size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }

    bool key(string_t& name) override {
        if (!keys_.back().insert(name).second) {
            fail(ErrorCode::invalid_argument, "its JSON has the key {:?} twice", name.substr(0, 200));
        }
        return true;
    }

    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
        fail(ErrorCode::invalid_argument, "its JSON is damaged at byte {}", position);
    }

private:
    bool count() {
        constexpr std::size_t most_values = 1 << 20;
        if (++values_ > most_values) {
            fail(ErrorCode::limit_exceeded, "its JSON has more than {} values", most_values);
        }
        return true;
    }
    bool enter() {
        constexpr std::size_t most_levels = 16;
        if (keys_.size() == most_levels) {
            fail(ErrorCode::limit_exceeded, "its JSON is nested more than {} deep", most_levels);
        }
        keys_.emplace_back();
        return count();
    }
    bool leave() {
        keys_.pop_back();
        return true;
    }

    std::vector<std::set<std::string>> keys_;
    std::size_t values_ = 0;
};

Json parse_json_object(const std::string& text) {
    JsonScreen screen;
    Json::sax_parse(text, &screen);
    Json parsed = Json::parse(text);
    if (!parsed.is_object()) {
        fail(ErrorCode::invalid_argument, "its JSON is not an object");
    }
    return parsed;
}

struct StoredTensor {
    std::string name;
    DType type;
    Shape shape;
    /// These count from the end of the header.
    std::uint64_t begin;
    std::uint64_t end;
};

std::vector<std::uint64_t> whole_numbers(const Json& entry, const char* key) {
    const auto found = entry.find(key);
    if (found == entry.end() || !found->is_array() || !std::ranges::all_of(*found, &Json::is_number_unsigned)) {
        fail(ErrorCode::invalid_argument, "its \"{}\" is not a list of whole numbers", key);
    }
    return found->get<std::vector<std::uint64_t>>();
}

StoredTensor parse_stored(const std::string& name, const Json& entry) {
    static const std::map<std::string, DType> types{
        {"F32", DType::f32}, {"F64", DType::f64}, {"F16", DType::f16}, {"BF16", DType::bf16},   {"I32", DType::i32},
        {"I64", DType::i64}, {"U32", DType::u32}, {"U8", DType::u8},   {"BOOL", DType::boolean}};
    const auto dtype = entry.find("dtype");
    if (dtype == entry.end() || !dtype->is_string()) {
        fail(ErrorCode::invalid_argument, "it has no \"dtype\"");
    }
    const auto type = types.find(dtype->get<std::string>());
    if (type == types.end()) {
        fail(ErrorCode::type_mismatch,
             "no tensor has its dtype {:?}; use F16, BF16, F32, F64, I32, I64, U32, U8 or BOOL",
             dtype->get<std::string>().substr(0, 40));
    }
    const Shape shape = whole_numbers(entry, "shape");
    const std::uint64_t bytes = tensor::layout_of(shape, {}).count() * size_of(type->second);
    const std::vector<std::uint64_t> offsets = whole_numbers(entry, "data_offsets");
    if (offsets.size() != 2 || offsets[1] < offsets[0] || offsets[1] - offsets[0] != bytes) {
        fail(ErrorCode::invalid_argument, "its \"data_offsets\" do not span the {} bytes that shape {} of {} takes",
             bytes, format_shape(shape), to_string(type->second));
    }
    return {name, type->second, shape, offsets[0], offsets[1]};
}

/// Reads a file's parts in order.
class Shard {
public:
    /// Reads the header, and checks it against the file's size.
    explicit Shard(fs::path path) : path_(std::move(path)) {
        explained([&] { read_header(); }, [&] { return path_.string(); });
    }

    const std::vector<StoredTensor>& tensors() const { return tensors_; }

    void load(const Place& place, std::map<std::string, Tensor>& loaded) const {
        constexpr std::uint64_t piece_bytes = 8 << 20;
        std::ifstream file(path_, std::ios::binary);
        file.seekg(static_cast<std::streamoff>(data_start_));
        std::vector<std::byte> piece;
        for (const StoredTensor& stored : tensors_) {
            const Tensor made = unwrap(Tensor::uninitialized(place, stored.type, stored.shape, {.name = stored.name}));
            for (std::uint64_t at = stored.begin; at < stored.end; at += piece.size()) {
                piece.resize(std::min(piece_bytes, stored.end - at));
                explained([&] { read(file, piece); }, [&] { return path_.string(); });
                detail::TensorView::of(made).storage->write(at - stored.begin, piece);
            }
            loaded.emplace(stored.name, made);
        }
    }

private:
    static void read(std::ifstream& file, std::span<std::byte> bytes) {
        if (!file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
            fail(ErrorCode::io_failed, "it cannot be read: {}",
                 file.eof() ? "it ends too soon" : std::generic_category().message(errno));
        }
    }

    void read_header() {
        std::error_code error;
        const std::uint64_t size = fs::file_size(path_, error);
        if (error) {
            fail(ErrorCode::io_failed, "it cannot be read: {}", error.message());
        }
        std::ifstream file(path_, std::ios::binary);
        std::uint64_t length = 0;
        read(file, std::as_writable_bytes(std::span(&length, 1)));
        if (std::string_view(reinterpret_cast<const char*>(&length), sizeof length) == "version ") {
            fail(ErrorCode::invalid_argument, "it is a Git LFS pointer, and not the file itself; run \"git lfs pull\"");
        }
        if (length > max_safetensors_header_bytes) {
            fail(ErrorCode::limit_exceeded,
                 "its header would have {} bytes, but the most is {}; it may not be a .safetensors file", length,
                 max_safetensors_header_bytes);
        }
        data_start_ = sizeof length + length;
        std::string header(length, ' ');
        read(file, std::as_writable_bytes(std::span(header)));
        const Json entries = parse_json_object(header);
        for (const auto& item : entries.items()) {
            if (item.key() != "__metadata__") {
                tensors_.push_back(explained([&] { return parse_stored(item.key(), item.value()); },
                                             [&] { return fmt::format("tensor {:?}", item.key()); }));
            }
        }
        check_coverage(size - data_start_);
    }

    /// The tensors must lie one after the other, and fill the rest of the file.
    void check_coverage(std::uint64_t data_bytes) {
        std::ranges::sort(tensors_, {}, [](const StoredTensor& each) { return std::pair(each.begin, each.end); });
        std::uint64_t end = 0;
        for (const StoredTensor& stored : tensors_) {
            if (stored.begin != std::exchange(end, stored.end)) {
                fail(ErrorCode::invalid_argument, "tensor {:?} does not start where the tensor before it ends",
                     stored.name);
            }
        }
        if (end != data_bytes) {
            fail(ErrorCode::invalid_argument, "its tensors take {} bytes, but it has {}{}", end, data_bytes,
                 end > data_bytes ? "; it may be an incomplete download" : "");
        }
    }

    fs::path path_;
    std::uint64_t data_start_ = 0;
    std::vector<StoredTensor> tensors_;
};

bool has_ending(const fs::path& path, std::string_view ending) {
    return lower_case(path.filename().string()).ends_with(ending);
}

fs::path weights_in(const fs::path& folder) {
    for (const char* ending : {".safetensors.index.json", ".safetensors"}) {
        std::set<std::string> names;
        for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
            if (const std::string name = entry.path().filename().string();
                has_ending(name, ending) && !name.starts_with('.')) {
                names.insert(name);
            }
        }
        if (names.size() > 1) {
            fail(ErrorCode::invalid_argument, "{} has both {} and {}; name one", folder.string(), *names.begin(),
                 *names.rbegin());
        }
        if (!names.empty()) {
            return folder / *names.begin();
        }
    }
    fail(ErrorCode::io_failed, "{} has no .safetensors file", folder.string());
}

std::vector<Shard> indexed_shards(const fs::path& path) {
    const Json index = parse_json_object(os::read_file(path, max_safetensors_header_bytes));
    const auto map = index.find("weight_map");
    if (map == index.end() || !map->is_object() || !std::ranges::all_of(*map, &Json::is_string)) {
        fail(ErrorCode::invalid_argument, "it has no \"weight_map\" from tensors to files");
    }
    std::vector<Shard> shards;
    std::set<std::string> files;
    std::map<std::string, std::string> homes;
    for (const auto& item : map->items()) {
        const auto& file = item.value().get_ref<const std::string&>();
        if (file.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
            fail(ErrorCode::invalid_argument, "it names the shard {:?}, which is not in its own folder", file);
        }
        if (files.insert(file).second) {
            for (const StoredTensor& stored : shards.emplace_back(path.parent_path() / file).tensors()) {
                if (const auto [home, is_new] = homes.emplace(stored.name, file); !is_new) {
                    fail(ErrorCode::invalid_argument, "tensor {:?} is in both {} and {}", stored.name, home->second,
                         file);
                }
            }
        }
        if (const auto home = homes.find(item.key()); home == homes.end() || home->second != file) {
            fail(ErrorCode::invalid_argument, "it puts tensor {:?} in {}, which does not have it", item.key(), file);
        }
    }
    return shards;
}

}  // namespace

Result<std::map<std::string, Tensor>> load_safetensors(const Place& place, const fs::path& path) {
    return guarded([&] {
        std::error_code unknown;
        const fs::path file = fs::is_directory(path, unknown) ? weights_in(path) : path;
        const std::vector<Shard> shards =
            has_ending(file, ".json") ? explained([&] { return indexed_shards(file); }, [&] { return file.string(); })
                                      : std::vector{Shard(file)};
        std::map<std::string, Tensor> loaded;
        for (const Shard& shard : shards) {
            shard.load(place, loaded);
        }
        return loaded;
    });
}

}  // namespace ingot
