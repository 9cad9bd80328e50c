#include "cluster/mixture.hpp"

#include "cluster/space.hpp"
#include "cluster/tile.hpp"
#include "linear/loss.hpp"

namespace pyminer::cluster {
namespace {

constexpr int kRows = 128, kRegisters = kRows / kTileRows;
constexpr int kGroup = 4;            // columns, or registers, that share their loads
constexpr double kUnlikely = 1e-17;  // a responsibility below this is lost beside 1

// One value for each row of a block. The spare register spreads lines over the cache's sets.
struct Line {
  Doubles at[kRegisters + 1];
  double* values() { return reinterpret_cast<double*>(at); }
};

double total(Doubles lanes) {
  double parts[kTileRows];
  simd::store_at(parts, lanes);
  for (int half = kTileRows / 2; half > 0; half /= 2) {
    for (int lane = 0; lane < half; ++lane) parts[lane] += parts[lane + half];
  }
  return parts[0];
}

struct Sizes {
  int64_t k, width, n_cells;  // n_cells: of a factor

  Sizes(const MatrixView& matrix, const Mixture& mixture)
      : k(count_centers(mixture.means, shape_of(matrix).n_columns)),
        width(shape_of(matrix).n_columns),
        n_cells(mixture.is_full ? width * width : width) {
    require(std::ssize(mixture.factors) == k * n_cells && std::ssize(mixture.log_scales) == k,
            "the mixture does not match the rows");
  }
  int64_t n_sums() const { return 1 + width + n_cells; }
  int64_t grain() const { return kRows * (1 + (1 << 14) / (k * (n_cells + 16))); }
};

class Block {
 public:
  Block(const Mixture& mixture, Sizes sizes, Monitor& monitor)
      : mixture_(mixture),
        sizes_(sizes),
        monitor_(monitor),
        columns_(sizes.width),
        offsets_(sizes.width + kGroup, Line{}),
        shares_(sizes.k) {}

  void load(const MatrixView& matrix, int64_t begin, int64_t end) {
    size_ = end - begin;
    n_used_ = count_chunks(size_, kGroup * kTileRows) * kGroup;
    visit_dense(matrix, [&](const auto& x) {
      for (int r = 0; r < n_used_; ++r) {
        const auto row_at = [&](int lane) {
          return std::min(begin + r * kTileRows + lane, end - 1);
        };
        load_tile(x, row_at, &columns_[0].at[r], kRegisters + 1);
      }
    });
  }

  // The E step: sets the shares, the likeliest components and the log densities.
  void expect() {
    for (int64_t c = 0; c < sizes_.k; ++c) {
      mixture_.is_full ? weigh_full(c) : weigh_diagonal(c);
      if (sizes_.n_cells > 1 << 12) monitor_.checkpoint();
    }
    Line highest, sum = {};
    for (int r = 0; r < n_used_; ++r) {
      BestTwo<Doubles> best;
      for (int64_t c = 0; c < sizes_.k; ++c) best.offer(c, -shares_[c].at[r]);
      highest.at[r] = -best.first;
      simd::store_at(labels + r * kTileRows,
                     __builtin_convertvector(best.center, simd::NumbersOfDoubles));
    }
    const int n = n_used_ * kTileRows;
    for (Line& line : shares_) {
      double *shares = line.values(), *sums = sum.values(), *tops = highest.values();
      for (int i = 0; i < n; ++i)
        sums[i] += shares[i] = linear::exp_of_negative(shares[i] - tops[i]);
    }
    for (int r = 0; r < n_used_; ++r) {
      const Doubles inverse = 1 / sum.at[r];
      for (Line& line : shares_) line.at[r] *= inverse;
    }
    for (int i = 0; i < size_; ++i) {
      log_densities[i] = highest.values()[i] + std::log(sum.values()[i]);
      require(std::isfinite(log_densities[i]), kOverflow);
    }
  }

  void impose(const int32_t* given) {
    for (int64_t c = 0; c < sizes_.k; ++c) {
      for (int i = 0; i < kRows; ++i) shares_[c].values()[i] = i < size_ && given[i] == c;
    }
  }

  double share(int64_t c, int row) { return shares_[c].values()[row]; }

  // Adds the sums of the M step.
  void add_sums(const double* weights, double* sums) {
    Line row_weights = {};
    std::copy_n(weights, size_, row_weights.values());
    for (int64_t c = 0; c < sizes_.k; ++c, sums += sizes_.n_sums()) {
      Line& shares = shares_[c];
      Doubles weight = {};
      for (int r = 0; r < n_used_; ++r) {
        weight += shares.at[r] =
            shares.at[r] < kUnlikely ? Doubles{} : shares.at[r] * row_weights.at[r];
      }
      if (total(weight) == 0) continue;
      sums[0] += total(weight);
      mixture_.is_full ? add_full(c, sums + 1) : add_diagonal(c, sums + 1);
      if (sizes_.n_cells > 1 << 12) monitor_.checkpoint();
    }
  }

  int32_t labels[kRows];
  double log_densities[kRows];

 private:
  const double* mean_of(int64_t c) const { return &mixture_.means[c * sizes_.width]; }

  void weigh_diagonal(int64_t c) {
    const double *mean = mean_of(c), *factor = &mixture_.factors[c * sizes_.width];
    for (int top = 0; top < n_used_; top += kGroup) {
      Doubles squares[kGroup] = {};
      for (int64_t j = 0; j < sizes_.width; ++j) {
#pragma GCC unroll 4
        for (int r = 0; r < kGroup; ++r) {
          const Doubles scaled = (columns_[j].at[top + r] - mean[j]) * factor[j];
          squares[r] += scaled * scaled;
        }
      }
      set_log_shares(c, top, squares);
    }
  }

  void weigh_full(int64_t c) {
    const int64_t width = sizes_.width;
    const double *mean = mean_of(c), *factor = &mixture_.factors[c * sizes_.n_cells];
    Line* const offsets = offsets_.data();
    for (int top = 0; top < n_used_; top += kGroup) {
      for (int64_t j = 0; j < width; ++j) {
#pragma GCC unroll 4
        for (int r = 0; r < kGroup; ++r) offsets[j].at[r] = columns_[j].at[top + r] - mean[j];
      }
      Doubles squares[kGroup] = {};
      if (width % 2) {
#pragma GCC unroll 4
        for (int r = 0; r < kGroup; ++r) {
          squares[r] = (factor[0] * offsets[0].at[r]) * (factor[0] * offsets[0].at[r]);
        }
      }
      for (int64_t i = width % 2; i < width; i += 2) {
        Doubles upper[kGroup] = {}, lower[kGroup] = {};
        for (int64_t j = 0; j < i + 2; ++j) {
#pragma GCC unroll 4
          for (int r = 0; r < kGroup; ++r) {
            upper[r] += factor[i * width + j] * offsets[j].at[r];
            lower[r] += factor[(i + 1) * width + j] * offsets[j].at[r];
          }
        }
#pragma GCC unroll 4
        for (int r = 0; r < kGroup; ++r) squares[r] += upper[r] * upper[r] + lower[r] * lower[r];
      }
      set_log_shares(c, top, squares);
    }
  }

  [[gnu::always_inline]] void set_log_shares(int64_t c, int top, const Doubles* squares) {
#pragma GCC unroll 4
    for (int r = 0; r < kGroup; ++r) {
      shares_[c].at[top + r] = mixture_.log_scales[c] - 0.5 * squares[r];
    }
  }

  void add_diagonal(int64_t c, double* sums) {
    for (int64_t j = 0; j < sizes_.width; ++j) {
      Doubles first = {}, second = {};
      for (int r = 0; r < n_used_; ++r) {
        const Doubles offset = columns_[j].at[r] - mean_of(c)[j];
        first += shares_[c].at[r] * offset;
        second += shares_[c].at[r] * offset * offset;
      }
      sums[j] += total(first);
      sums[sizes_.width + j] += total(second);
    }
  }

  // Scales the offsets by the roots of the shares, and adds the lower triangle of their products.
  void add_full(int64_t c, double* sums) {
    const int64_t width = sizes_.width;
    const int n_used = n_used_;
    Line& roots = shares_[c];
    Line* const offsets = offsets_.data();
    for (double& value : span(roots.values(), n_used * kTileRows)) value = std::sqrt(value);
    for (int64_t j = 0; j < width; ++j) {
      const double mean = mean_of(c)[j];
      Doubles first = {};
      for (int r = 0; r < n_used; ++r) {
        first += roots.at[r] * (offsets[j].at[r] = roots.at[r] * (columns_[j].at[r] - mean));
      }
      sums[j] += total(first);
    }
    for (int64_t i = 0; i < width; i += kGroup) {
      for (int64_t j = 0; j < std::min(i + kGroup, width); j += 2) {
        Doubles products[2 * kGroup] = {};
        for (int r = 0; r < n_used; ++r) {
#pragma GCC unroll 8
          for (int at = 0; at < 2 * kGroup; ++at) {
            products[at] += offsets[i + at / 2].at[r] * offsets[j + at % 2].at[r];
          }
        }
        double totals[2 * kGroup];
        total_each(products, totals);
        for (int at = 0; at < 2 * kGroup; ++at) {
          const int64_t row = i + at / 2, column = j + at % 2;
          if (row < width && column <= row) sums[width + row * width + column] += totals[at];
        }
      }
    }
  }

  [[gnu::always_inline]] static void total_each(const Doubles* registers, double* totals) {
#pragma GCC unroll 4
    for (int top = 0; top < 2 * kGroup; top += kTileRows) {
      Doubles square[kTileRows];
#pragma GCC unroll 8
      for (int r = 0; r < kTileRows; ++r) square[r] = registers[top + r];
      simd::transpose(square);
#pragma GCC unroll 8
      for (int r = 1; r < kTileRows; ++r) square[0] += square[r];
      simd::store_at(totals + top, square[0]);
    }
  }

  const Mixture& mixture_;
  const Sizes sizes_;
  Monitor& monitor_;
  int size_ = 0, n_used_ = 0;  // rows, and the registers that hold them
  Vector<Line> columns_, offsets_, shares_;
};

}  // namespace

Vector<double> mixture_sums(const MatrixView& matrix, span<const double> weights,
                            span<const int32_t> labels, const Mixture& mixture, Monitor& monitor) {
  const Sizes sizes(matrix, mixture);
  const int64_t n_rows = shape_of(matrix).n_rows, n_sums = sizes.k * sizes.n_sums() + 1;
  require(n_rows > 0 && std::ssize(weights) == n_rows &&
              (labels.empty() || std::ssize(labels) == n_rows),
          "each row needs a weight");
  const int64_t most_chunks = std::clamp<int64_t>((1 << 23) / n_sums, 4, 64);
  const int64_t grain = std::max(sizes.grain(), count_chunks(n_rows, most_chunks * kRows) * kRows);
  std::vector<Vector<double>> parts(count_chunks(n_rows, grain));
  parallel_for(monitor, n_rows, grain, [&](int64_t begin, int64_t end, int) {
    Block block(mixture, sizes, monitor);
    Vector<double> sums(n_sums, 0);
    for (int64_t top = begin; top < end; top += kRows) {
      const DenseRow<double> row_weights{&weights[top], std::min<int64_t>(kRows, end - top)};
      block.load(matrix, top, top + row_weights.size);
      if (labels.empty()) {
        block.expect();
        sums.back() += dot(row_weights, block.log_densities);
      } else {
        block.impose(&labels[top]);
      }
      block.add_sums(row_weights.values, sums.data());
      monitor.checkpoint();
    }
    parts[begin / grain] = std::move(sums);
  });
  for (const Vector<double>& part : span(parts).subspan(1)) {
    add_scaled(DenseRow<double>{part.data(), n_sums}, 1, parts[0].data());
  }
  return std::move(parts[0]);
}

Posterior mixture_posterior(const MatrixView& matrix, const Mixture& mixture,
                            bool with_probabilities, Monitor& monitor) {
  const Sizes sizes(matrix, mixture);
  const int64_t n_rows = shape_of(matrix).n_rows, n_shares = with_probabilities ? sizes.k : 0;
  monitor.require_memory(8.0 * n_rows * n_shares, "The probabilities",
                         "Pass fewer rows at a time, or raise memory_limit.");
  Posterior found{Vector<int32_t>(n_rows), Vector<double>(n_rows),
                  Vector<double>(n_rows * n_shares)};
  parallel_for(monitor, n_rows, 4 * sizes.grain(), [&](int64_t begin, int64_t end, int) {
    Block block(mixture, sizes, monitor);
    for (int64_t top = begin; top < end; top += kRows) {
      const int size = std::min<int64_t>(kRows, end - top);
      block.load(matrix, top, top + size);
      block.expect();
      std::copy_n(block.labels, size, &found.labels[top]);
      std::copy_n(block.log_densities, size, &found.log_densities[top]);
      for (int i = 0; i < size; ++i) {
        for (int64_t c = 0; c < n_shares; ++c) {
          found.probabilities[(top + i) * n_shares + c] = block.share(c, i);
        }
      }
    }
  });
  return found;
}

}  // namespace pyminer::cluster
