// Problems that pass a GPU's limits are cut up, and stay right.
#include "kernels/core/text.hpp"
#include "kernels/tests/gpu_fixtures.hpp"

namespace hone::internal {
namespace {

void check_cut(Backend backend, const std::vector<Case>& cases) {
  NarrowDevice device(must(open_device(backend)), {.groups = 5, .window_bytes = 8192});
  for (const Case& each : cases) {
    device.dispatches = 0;
    check_case(device, each);
    BOOST_TEST(device.dispatches > 2, each.line << " was not cut");
  }
}

}  // namespace

#if HONE_OPENCL
BOOST_AUTO_TEST_SUITE(with_opencl)

BOOST_AUTO_TEST_CASE(cuts_problems_past_the_limits) {
  check_cut(Backend::opencl, {{"gemm m=402 n=6 k=12 dtype=f16", "registers"},
                              {"permute input=90x130 order=1x0 dtype=u8", "strided"}});
}

BOOST_AUTO_TEST_SUITE_END()
#endif

#if HONE_GLES
BOOST_AUTO_TEST_SUITE(with_gles)

BOOST_AUTO_TEST_CASE(cuts_a_batch_past_the_limits) {
  check_cut(Backend::gles,
            {{"conv input=7x5x9x11 out=7 kernel=3 pad=1 dtype=f16", "tiled"},
             {"conv input=7x8x8x8 out=8 kernel=3 pad=1", "registers"},
             {"conv input=7x4x7x7 out=4 kernel=3 pad=1 layout=nhwc", "winograd"},
             {"conv input=3x3x13x12 out=5 kernel=3 pad=1", "im2col"},
             {"conv input=9x8x9x9 out=8 kernel=3 groups=8 layout=nhwc", "depthwise"},
             {"gemm m=402 n=8 k=12", "tiled"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2 dtype=f16", "phases"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2", "subpixel"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2", "col2im"},
             {"deconv input=9x3x5x5 out=3 kernel=3 stride=2 layout=nhwc", "upsample"}});
}

BOOST_AUTO_TEST_CASE(cuts_one_image_or_its_weights_past_the_limits) {
  check_cut(Backend::gles, {{"conv input=1x4x48x48 out=2 kernel=3 pad=2 dilation=2"},
                            {"conv input=1x6x40x40 out=4 kernel=3 groups=2 layout=nhwc dtype=f16"},
                            {"conv input=1x1x1x5000 out=1 kernel=1x5 stride=1x2 act=relu"},
                            {"deconv input=1x4x24x24 out=2 kernel=4 stride=2 pad=-1x1x2x0"},
                            {"gemm m=2 n=64 k=128 act=sigmoid"}});
}

BOOST_AUTO_TEST_CASE(cuts_residuals_and_fused_steps_past_the_limits) {
  check_cut(Backend::gles,
            {{"conv input=7x8x8x8 out=8 kernel=3 pad=1 act=relu(x+y) layout=nhwc", "tiled"},
             {"conv input=7x4x7x7 out=4 kernel=3 pad=1 act=x*y", "winograd"},
             {"conv input=3x3x13x12 out=5 kernel=3 pad=1 act=relu(x)+y", "im2col"},
             {"conv input=9x8x9x9 out=8 kernel=3 groups=8 act=x+y dtype=f16", "depthwise"},
             {"gemm m=2 n=64 k=128 act=x-y", "direct"},
             {"conv input=1x4x48x48 out=2 kernel=3 act=x+y", "direct"},
             {"attention batch=7 heads=2 m=9 n=21 k=12 pitch=28x48x72 first=4x24x44"},
             {"squeeze_excite input=7x12x8x8 hidden=5 layout=nhwc"},
             {"depthwise_norm input=7x12x8x8 kernel=3 layout=nhwc"}});
}

BOOST_AUTO_TEST_CASE(cuts_data_movement_past_the_limits) {
  check_cut(Backend::gles, {{"permute input=90x131 order=1x0 dtype=u8", "strided"},
                            {"permute input=96x64 order=1x0", "transpose"},
                            {"depth_to_space input=1x8x24x32 block=2 dtype=f16"},
                            {"concat input=1x1x60x60+1x2x50x56 axis=1 align=center"},
                            {"im2col input=1x3x48x48 kernel=2 stride=3 pad=1 ones=1"},
                            {"im2col input=2x4x24x24 kernel=3 stride=2 layout=nhwc dtype=f16"}});
}

BOOST_AUTO_TEST_CASE(cuts_slices_tables_images_and_matrices_past_the_limits) {
  check_cut(Backend::gles, {{"slice input=90x131 start=88x130 output=40x60 step=-2x-1 dtype=f16"},
                            {"pad input=40x60 before=0x3 after=50x0 value=7 dtype=u8"},
                            {"gather input=900x8 indices=3x100 axis=0"},
                            {"gather input=3x3000 indices=2500 axis=1 dtype=u8"},
                            {"resize input=2x8x20x9 output=13x30 mode=cubic layout=nhwc"},
                            {"resize input=1x1x1x9000 output=2x1100 mode=linear dtype=f16"},
                            {"matmul batch=7 m=20 n=21 k=30 transposed=1", "tiled"},
                            {"matmul batch=2 m=302 n=8 k=12 dtype=f16", "registers"},
                            {"matmul batch=2 m=3 n=64 k=128 act=relu"}});
}

BOOST_AUTO_TEST_CASE(cuts_broadcasts_past_the_limits) {
  check_cut(Backend::gles, {{"add input=5003 act=relu"},
                            {"pointwise input=2x3x1100+3x1100+2x1x1 expr=x*y-z to=f16"},
                            {"pointwise input=1x6x20x20+6x20x20 expr=x-y layout=nhwc"},
                            {"pointwise input=3x1+2501 expr=x+y types=i8+i64 to=u8"}});
}

BOOST_AUTO_TEST_CASE(cuts_lines_past_the_limits) {
  check_cut(Backend::gles, {{"reduce input=3x4000 axes=0 mode=argmax"},
                            {"reduce input=2x3x2400 axes=0x2 mode=mean dtype=f16"},
                            {"softmax input=90x64 axis=0"},
                            {"layer_norm input=2x2400 axes=1"},
                            {"group_norm input=1x8x24x24 groups=2 layout=nhwc"},
                            {"cumsum input=2100x3 axis=0"},
                            {"pool input=1x2x40x40 kernel=3 dilation=3 pad=4"}});
}

BOOST_AUTO_TEST_CASE(is_right_past_the_real_size_of_a_storage_block) {
  check_case(*must(open_device(Backend::gles, {.minimum_limits = true})),
             {"conv input=1x2x4100x4100 out=1 kernel=1 stride=41"});
}

BOOST_AUTO_TEST_CASE(concatenates_a_thousand_shapes_with_few_programs) {
  std::vector<std::string> inputs(1024);
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = fmt::format("2x{}", i + 1);
  const auto device = must(open_device(Backend::gles));
  check_case(*device, {"concat axis=1 dtype=u8 input=" + join(inputs, "+")});
  BOOST_TEST(static_cast<gpu::GpuDevice&>(*device).compilations() < 40);
}

BOOST_AUTO_TEST_CASE(sums_more_terms_than_llvmpipe_loops) {
  const auto device = must(open_device(Backend::gles));
  for (const Case& each : std::vector<Case>{{"gemm m=1 n=3 k=700001"},
                                            {"gemm m=20 n=5 k=70000"},
                                            {"matmul batch=2 m=3 n=5 k=70000"},
                                            {"gemm m=20 n=5 k=70000", "tiled"},
                                            {"gemm m=2 n=2 k=200000", "direct"},
                                            {"conv input=1x1x300x300 out=1 kernel=300"}}) {
    check_case(*device, each);
  }
}

BOOST_AUTO_TEST_SUITE_END()
#endif

}  // namespace hone::internal
