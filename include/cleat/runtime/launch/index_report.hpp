// The deferred report of an index that a kernel has found to be out of range. The kernel posts it on the device, and
// the next call that waits for that kernel throws it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cleat/base/handle.hpp>
#include <cleat/base/log.hpp>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace cleat::detail {

/// `report` and `site` come from an IndexReport, and `array` counts the site's arrays. The first post stands. A size of
/// -1 says that the element was given two values, through arguments that overlap.
inline constexpr char index_report_source[] = R"(
static void cleat_post_stray(__global long* cleat_report, int cleat_site, int cleat_array, long cleat_index,
                             long cleat_size) {
  if (atomic_cmpxchg((volatile __global int*)cleat_report, 0, cleat_site) != 0) return;
  cleat_report[1] = cleat_array;
  cleat_report[2] = cleat_index;
  cleat_report[3] = cleat_size;
}
)";

/// A kernel that checks indices, by the names that a message gives. With no arrays, `kernel` is the message, in
/// which `<index>` and `<size>` stand for what was posted.
struct IndexSite {
  std::string kernel;
  std::vector<std::string> arrays;
};

/// The place where the kernels of one queue post.
class IndexReport {
 public:
  explicit IndexReport(cl_command_queue queue) : queue_(Handle<cl_command_queue>::share(queue)) {
    const auto context = query<cl_context>(clGetCommandQueueInfo, queue, cl_command_queue_info{CL_QUEUE_CONTEXT});
    const auto device = query<cl_device_id>(clGetCommandQueueInfo, queue, cl_command_queue_info{CL_QUEUE_DEVICE});
    aside_ = create_command_queue(context, device, 0);
    Post empty;
    cl_int status = CL_SUCCESS;
    memory_ = Handle<cl_mem>(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof empty, &empty, &status));
    check(status, "making the report of stray indices");
  }

  cl_mem memory() const { return memory_.get(); }

  /// The number under which a kernel posts.
  cl_int number_of(const IndexSite& site) {
    const std::lock_guard<std::mutex> lock(mutex_);
    size_t at = sites_.size();
    while (at > 0 && (sites_[at - 1].kernel != site.kernel || sites_[at - 1].arrays != site.arrays)) --at;
    if (at == 0) sites_.push_back(site);
    return static_cast<cl_int>(at == 0 ? sites_.size() : at);
  }

  /// Hold it from enqueueing kernels that may post until `count_call`, so that calls are counted in the queue's order.
  std::unique_lock<std::mutex> begin_call() { return std::unique_lock<std::mutex>(call_mutex_); }
  /// Gives the number of such calls so far.
  std::uint64_t count_call() { return ++calls_; }
  bool is_clear(std::uint64_t calls) const { return cleared_ >= calls; }

  /// The message for what has been posted, or nothing. The first `calls` are complete. With `takes`, it is given once.
  std::string read(std::uint64_t calls, bool takes) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (is_clear(calls)) return {};
    Post post, empty;
    transfer(clEnqueueReadBuffer, aside_, post);
    if (post.site != 0) transfer(clEnqueueReadBuffer, queue_, post);  // a later kernel may have been halfway through
    if (post.site != 0 && takes) transfer(clEnqueueWriteBuffer, queue_, empty);
    if (post.site == 0 || takes) cleared_ = calls;
    if (post.site == 0) return {};
    const IndexSite& site = sites_.at(static_cast<size_t>(post.site - 1));
    if (site.arrays.empty()) {
      std::string message = site.kernel;
      replace_all(message, "<index>", cat({post.index}));
      replace_all(message, "<size>", cat({post.size}));
      return message;
    }
    const std::string& array = site.arrays.at(static_cast<size_t>(post.array));
    if (post.size < 0)
      return cat({"kernel '", site.kernel, "' gave element ", post.index, " of '", array,
                  "' one value, and another through an argument that overlaps it"});
    return cat({"kernel '", site.kernel, "' used the index ", post.index, " in '", array, "', which has ", post.size,
                " elements. Nothing outside it was touched, and the kernel's results are incomplete."});
  }

 private:
  struct Post {
    cl_int site = 0, padding = 0;
    cl_long array = 0, index = 0, size = 0;
  };

  template <class Enqueue>
  void transfer(Enqueue enqueue, const Handle<cl_command_queue>& queue, Post& post) const {
    constexpr char operation[] = "reading the report of stray indices";
    cl_event raw = nullptr;
    check(enqueue(queue.get(), memory(), CL_TRUE, 0, sizeof post, &post, 0, nullptr, &raw), operation);
    const Handle<cl_event> done(raw);
    check(clWaitForEvents(1, &raw), operation);  // rusticl's blocking commands may return early
  }

  Handle<cl_command_queue> queue_, aside_;  // the second, so that waiting for an event does not wait for later work
  Handle<cl_mem> memory_;
  std::mutex mutex_, call_mutex_;
  std::vector<IndexSite> sites_;
  std::atomic<std::uint64_t> calls_{0}, cleared_{0};
};

/// Some work has come after the first `calls` of a report, so whoever waits for it must look there.
struct IndexCheck {
  std::shared_ptr<IndexReport> report;
  std::uint64_t calls;
};

using IndexChecks = std::vector<IndexCheck>;

/// Call once the work is complete.
inline void throw_stray_index(const IndexChecks& checks) {
  for (const IndexCheck& pending : checks)
    if (const std::string message = pending.report->read(pending.calls, true); !message.empty()) refuse({message});
}

/// For a destructor. An event or another queue can still throw it.
inline void warn_of_stray_index(const IndexChecks& checks) noexcept {
  try {
    for (const IndexCheck& pending : checks)
      if (const std::string message = pending.report->read(pending.calls, false); !message.empty()) warn({message});
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
}

/// The checks that a queue's work so far has come after: its own, and those of the queues whose results it has used.
class PendingChecks {
 public:
  /// The queue's own report.
  const std::shared_ptr<IndexReport>& report(cl_command_queue queue) {
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!own_) own_ = std::make_shared<IndexReport>(queue);
    return own_;
  }

  bool any() const { return any_; }
  IndexChecks get() { return any_ ? prune() : IndexChecks(); }

  void add(const IndexChecks& checks) {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const IndexCheck& added : checks) {
      size_t at = 0;
      while (at < checks_.size() && checks_[at].report != added.report) ++at;
      if (at == checks_.size()) checks_.push_back(added);
      checks_[at].calls = std::max(checks_[at].calls, added.calls);
      any_ = true;
    }
  }

 private:
  IndexChecks prune() {
    const std::lock_guard<std::mutex> lock(mutex_);
    IndexChecks open;
    for (const IndexCheck& pending : checks_)
      if (!pending.report->is_clear(pending.calls)) open.push_back(pending);
    if (open.size() != checks_.size()) checks_ = open;
    any_ = !open.empty();
    return open;
  }

  std::mutex mutex_;
  std::shared_ptr<IndexReport> own_;
  IndexChecks checks_;
  std::atomic<bool> any_{false};
};

}  // namespace cleat::detail
