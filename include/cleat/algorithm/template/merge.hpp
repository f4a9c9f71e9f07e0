// Brings back what a kernel changed in its own copy of an array, where it has also written to the array itself.
#pragma once

#include <cleat/codegen/copy.hpp>
#include <cleat/runtime/launch/index_report.hpp>

namespace cleat::detail {

inline constexpr char merge_source[] = R"(
__kernel void merge(__global WORD* target, long offset, __global const WORD* before, __global const WORD* after,
                    long count, long words_each, __global long* report, int site, int array) {
  const long i = get_global_id(0);
  if (i >= count || after[i] == before[i]) return;
  const WORD other = target[offset + i];
  if (other != before[i] && other != after[i]) cleat_post_stray(report, site, array, i / words_each, -1);
  target[offset + i] = after[i];
}
)";

/// `before` and `after` are new arrays. An element that `target` has a third value for is posted to the `report`.
inline void merge_changes(const View& target, const View& before, const View& after, cl_mem report, cl_int site,
                          size_t array, Event* done) {
  const View dense = contiguous(target), words = as_words(dense);
  const std::string word = cl_name(words.dtype);
  BuiltKernel& kernel = cached_kernel(target.queue, cat({"merge ", word}), [&] {
    return Source{cat({index_report_source, merge_source}), cat({"-DWORD=", word})};
  });
  const size_t group = traits(target.queue.device()).group_size;
  launch(target.queue, kernel, groups_of(ceil_div(words.size(), group), group),
         {writes(words.storage), value<cl_long>(words.offset), reads(before.storage), reads(after.storage),
          value<cl_ulong>(words.size()), value<cl_ulong>(target.dtype.size / words.dtype.size), value(report),
          value(site), value(static_cast<cl_int>(array))},
         done);
  if (!target.is_contiguous()) copy_elements(target, dense, done);
}

}  // namespace cleat::detail
