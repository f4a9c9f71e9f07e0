// One call of a Fortran BLAS routine: it takes the arguments in their order, and mirrors the arrays on the device.
#pragma once

#include <algorithm>
#include <cctype>
#include <cleat/linalg.hpp>
#include <cstdio>
#include <cstring>
#include <functional>
#include <set>

// The tester's own handler, which records the position of a refused argument.
extern "C" void xerbla_(const char* routine, const int* position, size_t routine_length);

namespace shim {

namespace blas = cleat::blas;

// Never destroyed, since the Fortran runtime and the driver shut down in no set order.
inline const cleat::Queue& queue() {
  static const auto* const instance = new cleat::Queue(cleat::create_some_context());
  return *instance;
}

class Call {
 public:
  /// `arguments` are the routine's pointers.
  Call(std::string name, std::vector<void*> arguments) : name_(std::move(name)), arguments_(std::move(arguments)) {
    for (char& letter : name_) letter = static_cast<char>(std::toupper(letter));
    static std::set<std::string> seen;
    if (seen.insert(name_).second) std::printf("%s by cleat\n", name_.c_str());
    name_.resize(6, ' ');
  }

  template <class T>
  T& next() {
    return *static_cast<T*>(arguments_[position_++]);
  }

  /// cleat's types cannot express a mistake in these two, so they are refused here.
  size_t size() {
    const int n = next<int>();
    if (n < 0 && inexpressible_ == 0) inexpressible_ = static_cast<int>(position_);
    return static_cast<size_t>(std::max(n, 0));
  }
  template <class Enum>
  Enum choice(const char* letters) {
    const char* const found = std::strchr(letters, std::toupper(next<char>()));
    if (found == nullptr && inexpressible_ == 0) inexpressible_ = static_cast<int>(position_);
    return static_cast<Enum>(found == nullptr ? 0 : found - letters);
  }
  blas::Transpose transpose(const char* letters = "NTC") { return choice<blas::Transpose>(letters); }
  blas::Uplo uplo() { return choice<blas::Uplo>("UL"); }
  blas::Side side() { return choice<blas::Side>("LR"); }
  blas::Diag diag() { return choice<blas::Diag>("NU"); }

  /// These give a buffer, an offset and a step. The last column's padding is left out, since it may not exist.
  template <class T>
  std::tuple<cleat::Buffer<T>, size_t, size_t> matrix(size_t rows, size_t cols,
                                                      blas::Transpose transpose = blas::Transpose::no) {
    if (transpose != blas::Transpose::no) std::swap(rows, cols);
    T* const host = &next<T>();
    const auto ld = static_cast<size_t>(next<int>());
    const bool is_sound = expect(ld >= std::max<size_t>(rows, 1));
    return {mirrored(host, is_sound && rows * cols != 0 ? (cols - 1) * ld + rows : 0), 0, ld};
  }
  template <class T>
  std::tuple<cleat::Buffer<T>, size_t, std::int64_t> vector(size_t count) {
    T* const host = &next<T>();
    const int increment = next<int>();
    expect(increment != 0);
    return {mirrored(host, count == 0 ? 0 : (count - 1) * static_cast<size_t>(std::abs(increment)) + 1), 0, increment};
  }

  /// Calls the routine with the queue and the parts. Every array is copied back, so a stray write shows.
  template <class Routine, class... Parts>
  void run(const Routine& routine, const Parts&... parts) {
    if (inexpressible_ != 0) return xerbla_(name_.c_str(), &inexpressible_, name_.size());
    try {
      std::apply(routine, std::tuple_cat(std::tie(queue()), parts...));
    } catch (const cleat::InvalidArgument&) {
      if (malformed_ == 0) throw;
      return xerbla_(name_.c_str(), &malformed_, name_.size());
    }
    for (const auto& copy_back : copies_) copy_back();
  }

 private:
  bool expect(bool is_sound) {
    if (!is_sound && malformed_ == 0) malformed_ = static_cast<int>(position_);
    return is_sound;
  }

  template <class T>
  cleat::Buffer<T> mirrored(T* host, size_t count) {
    cleat::Buffer<T> buffer(queue().context(), std::vector<T>(host, host + count));
    copies_.emplace_back([buffer, host] {
      const std::vector<T> result = buffer.get(queue());
      if (!result.empty() && std::memcmp(host, result.data(), result.size() * sizeof(T)) != 0)
        std::copy(result.begin(), result.end(), host);
    });
    return buffer;
  }

  std::string name_;
  std::vector<void*> arguments_;
  size_t position_ = 0;
  int inexpressible_ = 0, malformed_ = 0;
  std::vector<std::function<void()>> copies_;
};

}  // namespace shim
