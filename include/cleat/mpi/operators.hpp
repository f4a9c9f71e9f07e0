// Which MPI datatype stands for an element type, and which operators MPI defines on it.
#pragma once

#include <cleat/base/df64.hpp>
#include <cleat/mpi/agreement.hpp>

#include <cmath>
#include <cstdint>
#include <cstring>

namespace cleat::detail {

/// Of one lane. A df64 is reduced as a double, and a 16-bit float has been widened to a float.
inline MPI_Datatype mpi_datatype(DType type) {
  const unsigned size = type.size / type.lanes;
  switch (type.kind) {
    case Kind::boolean:
      return MPI_C_BOOL;
    case Kind::signed_integer:
      return size == 1 ? MPI_INT8_T : size == 2 ? MPI_INT16_T : size == 4 ? MPI_INT32_T : MPI_INT64_T;
    case Kind::unsigned_integer:
      return size == 1 ? MPI_UINT8_T : size == 2 ? MPI_UINT16_T : size == 4 ? MPI_UINT32_T : MPI_UINT64_T;
    case Kind::complex:
      return size == 8 ? MPI_C_FLOAT_COMPLEX : MPI_C_DOUBLE_COMPLEX;
    default:
      return size == 4 ? MPI_FLOAT : MPI_DOUBLE;
  }
}

struct MpiOperator {
  const char* name;
  bool is_defined;  // on the type; MPI would abort the program otherwise
};

inline MpiOperator mpi_operator(MPI_Op op, DType type) {
  const bool is_bool = type.kind == Kind::boolean, ordered = !is_bool && type.kind != Kind::complex;
  const bool logical = is_bool || type.is_integer();
  const struct {
    MPI_Op op;
    MpiOperator description;
  } table[] = {{MPI_SUM, {"MPI_SUM", !is_bool}},          {MPI_PROD, {"MPI_PROD", !is_bool}},
               {MPI_MIN, {"MPI_MIN", ordered}},           {MPI_MAX, {"MPI_MAX", ordered}},
               {MPI_LAND, {"MPI_LAND", logical}},         {MPI_LOR, {"MPI_LOR", logical}},
               {MPI_LXOR, {"MPI_LXOR", logical}},         {MPI_BAND, {"MPI_BAND", type.is_integer()}},
               {MPI_BOR, {"MPI_BOR", type.is_integer()}}, {MPI_BXOR, {"MPI_BXOR", type.is_integer()}},
               {MPI_MINLOC, {"MPI_MINLOC", false}},       {MPI_MAXLOC, {"MPI_MAXLOC", false}},
               {MPI_REPLACE, {"MPI_REPLACE", false}},     {MPI_NO_OP, {"MPI_NO_OP", false}},
               {MPI_OP_NULL, {"MPI_OP_NULL", false}}};
  for (const auto& row : table)
    if (row.op == op) return row.description;
  return {"the program's own operator", true};
}

/// The operator that gives what cleat's own arithmetic does. Open MPI's vector code saturates sums of 8 and 16 bits,
/// and MPI leaves open whether a minimum or a maximum keeps a NaN.
class FaithfulOperator {
 public:
  FaithfulOperator(MPI_Op op, DType type) : op_(op) {
    MPI_User_function* const function = replacement(op, type);
    if (function != nullptr) check_mpi(MPI_Op_create(function, /*commute=*/1, &op_), "MPI_Op_create");
    is_own_ = function != nullptr;
  }
  FaithfulOperator(const FaithfulOperator&) = delete;
  FaithfulOperator& operator=(const FaithfulOperator&) = delete;
  ~FaithfulOperator() {
    if (is_own_) MPI_Op_free(&op_);
  }

  MPI_Op get() const { return op_; }

 private:
  template <class T>
  static T sum(T a, T b) {
    return static_cast<T>(a + b);
  }
  template <class T>
  static T least(T a, T b) {
    return a < b || std::isnan(a) ? a : b;
  }
  template <class T>
  static T greatest(T a, T b) {
    return a > b || std::isnan(a) ? a : b;
  }

  template <class T, T (*combine)(T, T)>
  static void each(void* in, void* in_out, int* count, MPI_Datatype*) {
    const T* const from = static_cast<const T*>(in);
    T* const to = static_cast<T*>(in_out);
    for (int i = 0, end = *count; i < end; ++i) to[i] = combine(from[i], to[i]);
  }

  static MPI_User_function* replacement(MPI_Op op, DType type) {
    const unsigned size = type.size / type.lanes;
    if (type.is_integer() && op == MPI_SUM && size <= 2)
      return size == 1 ? &each<std::uint8_t, sum<std::uint8_t>> : &each<std::uint16_t, sum<std::uint16_t>>;
    if (type.kind != Kind::real && type.kind != Kind::extended) return nullptr;
    if (op == MPI_MIN) return size == 8 ? &each<double, least<double>> : &each<float, least<float>>;
    if (op == MPI_MAX) return size == 8 ? &each<double, greatest<double>> : &each<float, greatest<float>>;
    return nullptr;
  }

  MPI_Op op_;
  bool is_own_ = false;
};

/// Converts the elements in `bytes` to another type of the same size, where they lie.
template <class From, class To>
void convert_in_place(char* data, int bytes) {
  static_assert(sizeof(From) == sizeof(To));
  for (char* const end = data + bytes; data != end; data += sizeof(To)) {
    From from{};
    std::memcpy(static_cast<void*>(&from), data, sizeof from);
    const auto to = static_cast<To>(from);
    std::memcpy(data, &to, sizeof to);
  }
}

}  // namespace cleat::detail
