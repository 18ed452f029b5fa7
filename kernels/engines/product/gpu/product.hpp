// One tiled matrix product serves gemm, matmul, conv, deconv and Winograd. Its rows are the points
// of a grid over each image, its columns are outputs, and it gathers each row's window as it goes.
#pragma once

#include "kernels/backends/gpu/images.hpp"
#include "kernels/engines/product/gpu/weight_rows.hpp"

namespace hone::internal::gpu {

struct Product {
  Index images = 1;
  Index groups = 1;
  Index channels = 1;  // Of one group, like the columns.
  Index columns = 1;

  // Grid point p reads the input at p * stride + origin + tap * dilation.
  Size2 input;
  Size2 grid;
  Size2 kernel;
  Size2 stride;
  Size2 dilation;
  Size2 origin{0, 0};

  // For a deconv, grid point p makes the outputs at p * spread + phase - shift. With `by_phase`,
  // each phase is a product of its own over every `tap_step`-th tap, and `origin` is the pad.
  // Without, the phases are among the columns: outermost in NHWC and innermost in NCHW.
  Size2 spread;
  Size2 shift{0, 0};
  Size2 output;
  Size2 tap_step;
  bool by_phase = false;

  Strides source;
  Strides target;
  DataType weight_type = DataType::f32;
  Activation activation;

  // A conv or gemm as it stands, and a deconv by phase.
  static Product of(const Convolution& c);

  Index rows() const { return images * grid.area(); }
  Index quads() const { return divide_up(columns, 4); }
  Index layers() const { return groups * (by_phase ? spread.area() : 1); }

  // A term is one tap of four channels, or of all where there are fewer.
  Index lanes() const { return std::min<Index>(channels, 4); }
  Index terms() const;  // Of the longest reduction.
  Index packed_weights() const;
  double mean_terms() const;  // Over the phases.
  bool is_padded() const;
};

// What product_output.cl and product_windows.cl need.
void define_product(Launch& launch, const Product& product);

// How a product is shared out. kernels/engines/product/gpu/product.cl says what each means.
struct Tiling {
  Index group_x = 1;  // Invocations along the columns,
  Index group_y = 1;  // along the rows,
  Index slices = 1;   // and along the reduction.
  Index tile_rows = 1;
  Index tile_columns = 4;
  Index depth = 4;    // The channels that an invocation multiplies in each step.
  Index buffers = 0;  // Steps staged in shared memory.
  Index split = 1;
  Index vector = 4;  // The widest access to the input and the output, in elements.
  bool uses_image = false;

  Index group_size() const { return group_x * group_y * slices; }
  Index block_rows() const { return group_y * tile_rows; }
  Index block_quads() const { return group_x * tile_columns / 4; }
  Index step() const { return depth / 4 * slices; }  // In terms.
};

// What follows from a tiling of a product.
struct Tiled {
  const Product& product;
  Tiling tiling;

  Index blocks() const;  // Work groups, before the split.
  Index steps() const { return divide_up(product.terms(), tiling.step()); }
  Index part_steps() const { return divide_up(steps(), tiling.split); }
  Index partial_sums() const;  // In floats.
  Index source_width() const;
  Index target_width() const;
  Index source_loads() const;  // Vectors that one invocation stages in each step.
  Index weight_loads() const;
  Index pitch() const;
  Index round_rows() const;
  Index shared_vectors() const;
  Index leg_steps() const;
  Index iterations() const;  // A bound for one invocation, if no loop is unrolled.
};

// Where a product's weights and bias come from.
struct Factors {
  Convolution convolution;  // Whose operands they are.

  // Fills the columns of one row of weights.
  std::function<void(WeightRows&, Index group, Index channel, Index tap, std::span<float>)> weights;
  std::function<float(const HostConstants&, Index group, Index column)> bias;  // Empty for zeros.
  bool reads_in_order = true;  // Whether `weights` asks for the given channels as they come.

  static Factors of(const Convolution& c);
};

// Adds to a plan the launches of products that share their weights.
class ProductPlanner {
 public:
  // No product that is added has more rows than `largest`.
  ProductPlanner(Plan& plan, const Product& largest, const Tiling& tiling, Factors factors);

  // For products that have no bias, and bring their own weights.
  ProductPlanner(Plan& plan, const Product& largest, const Tiling& tiling);

  void add(const Product& product, const Region& source, const Region& target);

  // `weights` are dense matrices of channels x columns, or their transposes, read where they lie.
  void add(const Product& product, const Region& source, const Region& target,
           const Region& weights, bool are_transposed);

 private:
  Plan& plan_;
  Tiling tiling_;
  Region constants_;
  Region image_;
  Region partial_sums_;
};

}  // namespace hone::internal::gpu
