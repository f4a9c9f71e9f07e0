// A prefix scan made of an input expression, an operator and an output statement.
#pragma once

#include <cleat/algorithm/templates.hpp>

#include <memory>
#include <string>
#include <string_view>

namespace cleat {

/// Makes a scan start afresh at each index `i` where the expression is true. It sees the input's value as `a`.
struct Segments {
  explicit Segments(std::string_view start_expression) : start(start_expression) {}
  std::string start;
};

/// Scans `input` over every index `i` of the arrays with `scan`, an associative expression in `a` and `b` that
/// need not commute, and runs `output` for each. That sees `item`, the scan up to and including `i`; `prev_item`, the
/// scan before it; `last_item`, the scan of everything; and `N`, the size.
template <class T>
class ScanKernel {
 public:
  /// Builds the kernel, or throws `BuildError`.
  ScanKernel(const Context& context, std::string_view arguments, std::string_view input, std::string_view scan,
             std::string_view neutral, std::string_view output, const KernelOptions& options = {})
      : ScanKernel(context, arguments, input, scan, neutral, output, Segments(""), options) {}

  ScanKernel(const Context& context, std::string_view arguments, std::string_view input, std::string_view scan,
             std::string_view neutral, std::string_view output, const Segments& segments,
             const KernelOptions& options = {})
      : core_(detail::make_fold(context, dtype_of<T>(), {arguments, input, scan, neutral, output, segments.start},
                                options)) {}

  /// Runs on the queue of the first array, or on a queue and a count or `Slice` of indices that precede the arguments.
  template <class... Arguments>
  Event operator()(const Arguments&... arguments) const {
    return detail::call_scan(core_, {detail::TemplateArgument(arguments)...});
  }

 private:
  std::shared_ptr<const detail::FoldTemplate> core_;
};

}  // namespace cleat
