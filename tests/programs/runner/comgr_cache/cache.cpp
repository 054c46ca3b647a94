// Before HIP 7, most of a short program's time goes on compiling HIP's own fill and copy kernels,
// which come out the same every time. This library has the name of HIP's compiler, comgr, and
// depends on the real one. It passes each step of a compilation on once, and keeps the result in
// the folder that AMD_COMGR_CACHE_DIR names. Every other function is the real comgr's.
//@ shared
//@ openmp: none
//@ hip: none
#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fstream>
#include <sstream>
#include <string>
#include <unistd.h>

namespace {

const auto real_do_action = reinterpret_cast<decltype(&amd_comgr_do_action)>(
    dlsym(dlopen(REAL_COMGR, RTLD_LAZY), "amd_comgr_do_action"));

// What one of comgr's getters gives. Each is asked first for the size and then for the bytes.
template <class Getter, class... Arguments> std::string get(Getter getter, Arguments... arguments) {
    size_t size = 0;
    getter(arguments..., &size, nullptr);
    std::string bytes(size, '\0');
    getter(arguments..., &size, bytes.data());
    return bytes;
}

void write_bytes(std::ostream &stream, const std::string &bytes) {
    stream << ' ' << bytes.size() << ':' << bytes;
}

std::string read_bytes(std::istream &stream) {
    size_t size = 0;
    (stream >> size).ignore();
    std::string bytes(size, '\0');
    stream.read(bytes.data(), size);
    return bytes;
}

// The kind, name and content of each member of the set.
void write_set(std::ostream &stream, amd_comgr_data_set_t set) {
    for (int number = AMD_COMGR_DATA_KIND_SOURCE; number <= AMD_COMGR_DATA_KIND_LAST; number++) {
        const auto kind = amd_comgr_data_kind_t(number);
        amd_comgr_data_t data;
        for (size_t index = 0;
             amd_comgr_action_data_get_data(set, kind, index, &data) == AMD_COMGR_STATUS_SUCCESS;
             index++) {
            stream << ' ' << number;
            write_bytes(stream, get(amd_comgr_get_data_name, data));
            write_bytes(stream, get(amd_comgr_get_data, data));
            amd_comgr_release_data(data);
        }
    }
}

void read_set(std::istream &stream, amd_comgr_data_set_t set) {
    for (int kind; stream >> kind;) {
        const std::string name = read_bytes(stream), bytes = read_bytes(stream);
        // Such as the log of a step that had nothing to say. comgr takes no empty content.
        if (bytes.empty())
            continue;
        amd_comgr_data_t data;
        amd_comgr_create_data(amd_comgr_data_kind_t(kind), &data);
        amd_comgr_set_data_name(data, name.c_str());
        amd_comgr_set_data(data, bytes.size(), bytes.data());
        amd_comgr_data_set_add(set, data);
        amd_comgr_release_data(data);
    }
}

// The file for the result of a step; empty if the step is not to be kept.
std::string file_for(amd_comgr_action_kind_t kind, amd_comgr_action_info_t info,
                     amd_comgr_data_set_t input) {
    const char *folder = getenv("AMD_COMGR_CACHE_DIR");
    amd_comgr_language_t language = AMD_COMGR_LANGUAGE_HIP;
    amd_comgr_action_info_get_language(info, &language);
    size_t options = 0;
    // A program's own HIP source may include files, which the key would leave out.
    if (!folder || language == AMD_COMGR_LANGUAGE_HIP ||
        amd_comgr_action_info_get_option_list_count(info, &options) != AMD_COMGR_STATUS_SUCCESS)
        return "";
    std::ostringstream key;
    key << kind << ' ' << language;
    write_bytes(key, get(amd_comgr_action_info_get_isa_name, info));
    for (size_t index = 0; index < options; index++)
        write_bytes(key, get(amd_comgr_action_info_get_option_list_item, info, index));
    write_set(key, input);
    return folder + ("/step-" + std::to_string(std::hash<std::string>()(key.str())));
}

} // namespace

amd_comgr_status_t amd_comgr_do_action(amd_comgr_action_kind_t kind, amd_comgr_action_info_t info,
                                       amd_comgr_data_set_t input, amd_comgr_data_set_t result) {
    const std::string file = file_for(kind, info, input);
    if (std::ifstream kept{file}) {
        read_set(kept, result);
        return AMD_COMGR_STATUS_SUCCESS;
    }
    const amd_comgr_status_t status = real_do_action(kind, info, input, result);
    if (status == AMD_COMGR_STATUS_SUCCESS && !file.empty()) {
        // Other processes must see the whole file or none.
        const std::string partial = file + '.' + std::to_string(gettid());
        std::ofstream stream(partial);
        write_set(stream, result);
        if (stream.flush())
            rename(partial.c_str(), file.c_str());
    }
    return status;
}
