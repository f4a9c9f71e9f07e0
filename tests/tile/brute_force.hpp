// Random contractions, and what the language says they give, found by trying every combination of the indices.
// It shares no code with the compiler.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/random.hpp"

namespace brute_force {

using Int = std::int64_t;
using Ints = std::vector<Int>;

/// `(factors . indices + constant) / divisor`, which must be whole and in `[0, bound)`.
struct Poly {
  Ints factors;
  Int constant = 0;
  Int divisor = 1;
  Int bound = 1;

  std::optional<Int> at(const Ints& indices) const {
    Int sum = constant;
    for (size_t i = 0; i < factors.size(); ++i) sum += factors[i] * indices[i];
    if (sum % divisor != 0 || sum / divisor < 0 || sum / divisor >= bound) return std::nullopt;
    return sum / divisor;
  }

  std::string text() const {
    std::string sum = std::to_string(constant);
    for (size_t i = 0; i < factors.size(); ++i) sum += " + " + std::to_string(factors[i]) + "i" + std::to_string(i);
    return "(" + sum + ") / " + std::to_string(divisor);
  }
};

using Polys = std::vector<Poly>;

inline Ints shape_of(const Polys& polys) {
  Ints shape;
  for (const Poly& poly : polys) shape.push_back(poly.bound);
  return shape;
}

inline size_t cell_count(const Polys& polys) {
  size_t count = 1;
  for (const Poly& poly : polys) count *= static_cast<size_t>(poly.bound);
  return count;
}

/// The row-major position that the polys name, if they all qualify.
inline std::optional<size_t> cell_at(const Polys& polys, const Ints& indices) {
  Int cell = 0;
  for (const Poly& poly : polys) {
    const std::optional<Int> position = poly.at(indices);
    if (!position) return std::nullopt;
    cell = cell * poly.bound + *position;
  }
  return static_cast<size_t>(cell);
}

struct Contraction {
  Polys target;
  char aggregation = '+';
  char operation = '*';  // between two accesses: '*', '+' or '='; three are always `A == B ? C`
  std::vector<Polys> accesses;
  Polys constraints;
  bool has_default = false;
  Ints lowest, highest;  // no combination outside this box qualifies

  /// The inputs: one for each access, then the default.
  std::vector<Polys> inputs() const {
    std::vector<Polys> all = accesses;
    if (has_default) all.push_back(target);
    return all;
  }

  /// The statement that defines `name` from the tensors `prefix`0, `prefix`1...
  std::string statement(const std::string& name, const std::string& prefix) const {
    const auto listed = [](const Polys& polys, bool bounds) {
      std::string list;
      for (const Poly& poly : polys)
        list += (list.empty() ? "" : ", ") + (bounds ? std::to_string(poly.bound) : poly.text());
      return list;
    };
    std::string text = name + "[" + listed(target, false) + " : " + listed(target, true) + "] = " + aggregation + "(";
    for (size_t i = 0; i < accesses.size(); ++i) {
      if (i == 1)
        text += accesses.size() == 3 || operation == '=' ? std::string(" == ") : std::string{' ', operation, ' '};
      text += (i == 2 ? " ? " : "") + prefix + std::to_string(i) + "[" + listed(accesses[i], false) + "]";
    }
    text += ")";
    for (const Poly& poly : constraints) text += ", " + poly.text() + " < " + std::to_string(poly.bound);
    return text + (has_default ? " default " + prefix + std::to_string(accesses.size()) : "") + ";";
  }

  std::string source() const {
    std::string header;
    for (size_t i = 0; i < inputs().size(); ++i) header += (i == 0 ? "T" : ", T") + std::to_string(i);
    return "function (" + header + ") -> (O) { " + statement("O", "T") + " }";
  }

  /// Calls `visit(cell of the target, cell of each access)` for each combination that is kept.
  template <class Visit>
  void for_each_kept(Visit visit) const {
    std::vector<size_t> reads;
    for (Ints indices = lowest;;) {
      const std::optional<size_t> cell = cell_at(target, indices);
      if (cell && cell_at(constraints, indices)) {
        reads.clear();
        for (const Polys& access : accesses) {
          if (const std::optional<size_t> read = cell_at(access, indices)) reads.push_back(*read);
        }
        if (reads.size() == accesses.size()) visit(*cell, reads);
      }
      size_t i = 0;
      for (; i < indices.size() && ++indices[i] > highest[i]; ++i) indices[i] = lowest[i];
      if (i == indices.size()) return;
    }
  }

  int most_terms() const {
    std::vector<int> counts(cell_count(target));
    for_each_kept([&](size_t cell, const std::vector<size_t>&) { ++counts[cell]; });
    return *std::max_element(counts.begin(), counts.end());
  }

  std::vector<double> evaluate(const std::vector<std::vector<double>>& data) const {
    std::vector<double> result = has_default ? data.back() : std::vector<double>(cell_count(target));
    std::vector<bool> reached(result.size());
    for_each_kept([&](size_t cell, const std::vector<size_t>& reads) {
      double term = data[0][reads[0]];
      if (reads.size() > 1) {
        const double second = data[1][reads[1]];
        if (reads.size() == 3) {
          term = term == second ? data[2][reads[2]] : 0;
        } else {
          term = operation == '*' ? term * second : operation == '+' ? term + second : term == second ? 1 : 0;
        }
      }
      double& value = result[cell];
      value = !reached[cell]       ? term
              : aggregation == '+' ? value + term
              : aggregation == '*' ? value * term
              : aggregation == '>' ? std::max(value, term)
                                   : std::min(value, term);
      reached[cell] = true;
    });
    return result;
  }
};

/// Scatters polys over a contraction. Each index has one that bounds it, given the indices before it.
class Generator {
 public:
  /// `longest` is the most values that the bounding poly of an index takes.
  Generator(std::uint64_t seed, Int longest) : random_(seed), longest_(longest) {}

  /// Half of all draws keep no combination, so most of those are drawn again.
  Contraction next() {
    for (;;) {
      Contraction c = draw();
      const int most = c.most_terms();
      if (most > 1 && c.aggregation == '=') c.aggregation = '<';
      if (most > 0 || one_in(10)) return c;
    }
  }

 private:
  Contraction draw() {
    Contraction c;
    c.aggregation = "+++*><="[random_.index(7)];
    c.operation = "***+="[random_.index(5)];
    c.accesses.resize(size_t{1} + (one_in(3) ? 0 : one_in(6) ? 2 : 1));
    c.has_default = one_in(4);
    const size_t indices = 1 + random_.index(4);
    for (size_t i = 0; i < indices; ++i) bound_index(c, indices > 3 && i < 2 ? 3 : longest_);
    for (Int extra = random_.integer(1, 4); extra > 0; --extra) place(c, across_box(c));
    if (indices > 1 && one_in(3)) skew(c, random_.index(indices - 1));
    return c;
  }

  bool one_in(size_t n) { return random_.index(n) == 0; }

  /// The least and greatest values of a poly's numerator over the box.
  static std::pair<Int, Int> reach(const Contraction& c, const Poly& poly) {
    Int least = poly.constant, greatest = poly.constant;
    for (size_t i = 0; i < poly.factors.size(); ++i) {
      least += std::min(poly.factors[i] * c.lowest[i], poly.factors[i] * c.highest[i]);
      greatest += std::max(poly.factors[i] * c.lowest[i], poly.factors[i] * c.highest[i]);
    }
    return {least, greatest};
  }

  void place(Contraction& c, const Poly& poly) {
    Polys& place = one_in(3) ? c.target : c.accesses[random_.index(c.accesses.size())];
    Polys& list = one_in(8) || cell_count(place) * static_cast<size_t>(poly.bound) > 20000 ? c.constraints : place;
    list.insert(list.begin() + static_cast<std::ptrdiff_t>(random_.index(list.size() + 1)), poly);
  }

  void bound_index(Contraction& c, Int longest) {
    Poly poly{Ints(c.lowest.size()), one_in(3) ? random_.integer(-3, 3) : 0, one_in(8) ? 2 : 1,
              random_.integer(1, longest)};
    if (!poly.factors.empty() && one_in(4)) poly.factors[random_.index(poly.factors.size())] = random_.integer(-1, 1);
    const auto [least, greatest] = reach(c, poly);
    const Int step = one_in(5) ? random_.integer(2, 3) : 1;
    c.lowest.push_back(-greatest / step - 1);
    c.highest.push_back((poly.bound * poly.divisor - least) / step);
    poly.factors.push_back(step);
    place(c, poly);
    if (one_in(2)) place(c, poly);
  }

  /// A poly that cuts through the box, or nearly misses it.
  Poly across_box(const Contraction& c) {
    Poly poly{Ints(c.lowest.size()), 0, one_in(6) ? random_.integer(2, 3) : 1};
    poly.factors[random_.index(poly.factors.size())] = 1;
    if (one_in(2)) poly.factors[random_.index(poly.factors.size())] = random_.integer(-2, 3);
    const auto [least, greatest] = reach(c, poly);
    poly.constant = -least - random_.integer(-1, 3);
    poly.bound = std::max<Int>(1, (greatest - least) / poly.divisor - random_.integer(-1, 3));
    return poly;
  }

  /// Replaces index `i` by `i + j`, where `j` is the next, so that it may be that no poly bounds an index alone.
  static void skew(Contraction& c, size_t i) {
    const auto change = [&](Polys& polys) {
      for (Poly& poly : polys) {
        poly.factors.resize(c.lowest.size());
        poly.factors[i + 1] += poly.factors[i];
      }
    };
    change(c.target);
    change(c.constraints);
    for (Polys& access : c.accesses) change(access);
    c.lowest[i] -= c.highest[i + 1];
    c.highest[i] -= c.lowest[i + 1];
  }

  test::Random random_;
  Int longest_;
};

}  // namespace brute_force
