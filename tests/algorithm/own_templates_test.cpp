#include <cleat/algorithm/own_templates.hpp>

#include <doctest/doctest.h>

#include <set>

TEST_CASE("the library's own templates are made once, and any difference makes another") {
  using namespace cleat::detail;
  const auto make_all = [] {
    std::set<const void*> made;
    const char* const list = "const int *x, int *y";
    for (const FoldSnippets& snippets : {FoldSnippets{list, "x[i]", "a + b", "0"},
                                         {"const int *x", "x[i]", "a + b", "0"},
                                         {list, "y[i]", "a + b", "0"},
                                         {list, "x[i]", "a | b", "0"},
                                         {list, "x[i]", "a + b", "1"},
                                         {list, "x[i]", "a + b", "0", "y[i]"},
                                         {list, "x[i]", "a + b", "0", "", "y[i]"}}) {
      made.insert({own_fold("one", dtype_of<int>(), snippets), own_fold("other", dtype_of<int>(), snippets),
                   own_fold("one", dtype_of<float>(), snippets)});
    }
    for (const cleat::KernelOptions& options :
         {cleat::KernelOptions{}, {"A"}, {"", "A"}, {"", "", "A"}, {"", "", "", "A"}}) {
      made.insert({own_elementwise(list, "y[i] = 1", options), own_elementwise(list, "y[i] = 2", options),
                   own_elementwise("int *y", "y[i] = 1", options)});
    }
    return made;
  };
  const std::set<const void*> first = make_all();
  CHECK(first.size() == 7 * 3 + 5 * 3);
  CHECK(make_all() == first);
}
