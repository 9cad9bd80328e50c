#include "cluster/dendrogram.hpp"

#include "common/sort.hpp"

namespace pyminer::hierarchy {

Vector<double> linkage_matrix(span<Merge> merges, Linkage linkage, double unit) {
  if (linkage == Linkage::kSingle) {
    radix_sort(merges, [](const Merge& m) { return std::bit_cast<uint64_t>(m.height + 0.0); });
  }
  const bool can_descend = linkage == Linkage::kCentroid || linkage == Linkage::kClustroid;
  const int64_t n = merges.size() + 1;
  DisjointSets sets(n);
  Vector<int64_t> nodes(n);
  std::iota(nodes.begin(), nodes.end(), 0);
  Vector<double> matrix(4 * merges.size());
  double height = 0;
  for (int64_t at = 0; at + 1 < n; ++at) {
    const int32_t a = sets.find(merges[at].left), b = sets.find(merges[at].right);
    // The other linkages descend by rounding alone.
    height = can_descend ? merges[at].height : std::max(height, merges[at].height);
    double* row = &matrix[4 * at];
    row[0] = std::min(nodes[a], nodes[b]);
    row[1] = std::max(nodes[a], nodes[b]);
    row[2] = height * unit;
    require(row[2] < kFar, "a distance overflows: scale X down");
    const int32_t root = sets.join(a, b);
    row[3] = sets.size(root);
    nodes[root] = n + at;
  }
  return matrix;
}

Vector<int64_t> cut(span<const double> matrix, int64_t n_merges) {
  const int64_t n = matrix.size() / 4 + 1;
  require(n_merges >= 0 && n_merges < n, "there are not that many merges");
  Vector<int64_t> tops(n + n_merges), numbers(n + n_merges, -1), labels(n);
  std::iota(tops.begin(), tops.end(), 0);
  for (int64_t at = n_merges - 1; at >= 0; --at) {
    for (const double child : matrix.subspan(4 * at, 2)) {
      require(child >= 0 && child < n + at && tops[int64_t(child)] == child,
              "the linkage matrix is not a tree");
      tops[int64_t(child)] = tops[n + at];
    }
  }
  for (int64_t item = 0, n_seen = 0; item < n; ++item) {
    int64_t& number = numbers[tops[item]];
    if (number < 0) number = n_seen++;
    labels[item] = number;
  }
  return labels;
}

}  // namespace pyminer::hierarchy
