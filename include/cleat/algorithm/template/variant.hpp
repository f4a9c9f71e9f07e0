// How the arguments of one call reach a template's kernels. Calls with the same variant share their kernels.
#pragma once

#include <cleat/algorithm/template/signature.hpp>
#include <cleat/kernels/index/locator.hpp>

#include <string>
#include <vector>

namespace cleat::detail {

struct Variant {
  struct Passed {
    bool in_memory = false;  // an array, or a scalar that is on the device
    Locator locator;
    bool is_fetched = false;   // its element `i` is read before the snippet runs, which writes it under another name
    bool holds_bools = false;  // and is assigned to, so it is declared as `bool`, which stores only 0 and 1
  };

  std::vector<Passed> arguments;
  bool is_aliased = false;  // the pointers cannot be `restrict`
  bool is_ranged = false;   // `i` does not count up from 0

  /// That of a call with contiguous, separate arrays and host values.
  static Variant plain(const Signature& signature) {
    Variant variant{std::vector<Passed>(signature.parameters.size())};
    for (size_t k = 0; k < variant.arguments.size(); ++k) {
      variant.arguments[k].in_memory = signature.is_array(k);
      variant.arguments[k].holds_bools = may_hold_bools(signature, k);
    }
    return variant;
  }

  static bool may_hold_bools(const Signature& signature, size_t k) {
    return signature.parameters[k].type.kind == Kind::boolean && signature.uses[k].assigned &&
           !signature.uses[k].as_pointer;
  }

  std::string key() const {
    std::string text = cat({is_aliased, is_ranged});
    for (const Passed& p : arguments)
      append(text, {p.in_memory, p.locator.is_huge, p.is_fetched, p.holds_bools, p.locator.rank, ','});
    return text;
  }
};

}  // namespace cleat::detail
