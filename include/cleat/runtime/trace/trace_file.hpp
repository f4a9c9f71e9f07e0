// The file that CLEAT_TRACE names, in the Trace Event format that Perfetto opens.
#pragma once

#include <cleat/base/files.hpp>
#include <cleat/base/log.hpp>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <mutex>
#include <string>
#include <unordered_map>

namespace cleat::detail {

inline std::uint64_t host_nanoseconds() {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}

/// As a JSON string. A byte that is not part of a UTF-8 sequence becomes a question mark.
inline std::string json_string(std::string_view text) {
  std::string out = "\"";
  const auto byte = [&](size_t at) { return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U; };
  for (size_t at = 0; at < text.size(); ++at) {
    const unsigned c = byte(at);
    const size_t length = c < 0x80 ? 1 : c < 0xC2 ? 0 : c < 0xE0 ? 2 : c < 0xF0 ? 3 : c < 0xF5 ? 4 : 0;
    size_t present = 1;
    while (present < length && byte(at + present) >> 6 == 2) ++present;
    if (c < 0x20) {
      append(out, {"\\u00", c >> 4, "0123456789abcdef"[c & 15]});
    } else if (present == length) {
      append(out, {c == '"' || c == '\\' ? "\\" : "", text.substr(at, length)});
      at += length - 1;
    } else {
      out += '?';
    }
  }
  return out += '"';
}

/// All contexts of a process share it. It is valid JSON after every entry, so it survives a crash.
class TraceFile {
 public:
  static constexpr unsigned host_track = 1;

  /// Null if no trace is asked for, or the file cannot be written.
  static TraceFile* from_environment() {
    static std::mutex mutex;
    static auto& opened =
        *new std::unordered_map<std::string, TraceFile*>;  // never closed, since a static queue may still write
    std::string path = path_from("CLEAT_TRACE");
    if (path.empty()) return nullptr;
    replace_all(path, "%p", cat({process_id()}));
    const std::lock_guard<std::mutex> lock(mutex);
    TraceFile*& trace = opened[path];
    if (trace != nullptr) return trace;
    std::FILE* file = open_file(path, "wb");
    if (file != nullptr && std::fseek(file, 0, SEEK_SET) == 0) return trace = new TraceFile(file, path);
    warn_once({"CLEAT_TRACE names ", path, ", which cannot be written: ", last_error().message()});
    if (file != nullptr) std::fclose(file);
    return nullptr;
  }

  /// A new row of the picture.
  unsigned add_track(std::string_view name) {
    const std::lock_guard<std::mutex> lock(mutex_);
    write(++tracks_, {R"("ph":"M","name":"thread_name","args":{"name":)", json_string(name), "}"});
    return tracks_;
  }

  /// Times are those of `host_nanoseconds`. `details` are the members of a JSON object.
  void add_span(unsigned track, std::string_view name, const char* category, std::uint64_t start,
                std::uint64_t duration, std::string_view details) {
    const std::lock_guard<std::mutex> lock(mutex_);
    write(track, {R"("ph":"X","name":)", json_string(name), R"(,"cat":")", category, R"(","ts":)",
                  microseconds(start > origin_ ? start - origin_ : 0), R"(,"dur":)", microseconds(duration),
                  R"(,"args":{)", details, "}"});
  }

 private:
  TraceFile(std::FILE* file, std::string path) : file_(file), path_(std::move(path)) {
    std::setvbuf(file_, nullptr, _IONBF, 0);  // the child of a fork would write a buffer out again when it exits
    std::fputs(R"({"traceEvents":[)", file_);
    add_track("host");
  }

  static std::string microseconds(std::uint64_t time) {
    return cat({time / 1000, ".", time / 100 % 10, time / 10 % 10, time % 10});
  }

  void write(unsigned track, std::initializer_list<Piece> members) {
    constexpr char ending[] = "\n]}\n";
    const std::string entry =
        cat({separator_, "{", cat(members), R"(,"pid":)", process_id(), R"(,"tid":)", track, "}", ending});
    separator_ = ",\n";
    if (std::fputs(entry.c_str(), file_) < 0 || std::fseek(file_, 1 - long{sizeof ending}, SEEK_CUR) != 0)
      warn_once({"the trace ", path_, " is incomplete: ", last_error().message()});
  }

  std::FILE* file_;
  std::string path_;
  std::mutex mutex_;
  std::uint64_t origin_ = host_nanoseconds();
  unsigned tracks_ = 0;
  const char* separator_ = "\n";
};

}  // namespace cleat::detail
