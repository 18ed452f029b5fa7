// Models for tests, in ONNX's own text syntax.
#pragma once

#include <fmt/core.h>
#include <onnx/defs/parser.h>

#include "suite/tests/program.hpp"

namespace hone::internal {

struct TextModels : Terminal {
  // Saves m.onnx. The output is `y`, and `stored` holds constants and stored shapes.
  void write(const std::string& inputs, const std::string& nodes, int opset = 17,
             const std::string& stored = "", const std::string& outputs = "float[] y",
             const std::string& functions = "") {
    const std::string text = fmt::format(
        "<ir_version: 8, opset_import: [\"\" : {}]> g ({}) => ({}) {} {{ {} }} {}", opset, inputs,
        outputs, stored.empty() ? "" : "<" + stored + ">", nodes, functions);
    model.Clear();
    const auto status = onnx::OnnxParser::Parse(model, text.c_str());
    BOOST_REQUIRE_MESSAGE(status.IsOK(), status.ErrorMessage());
    save();
  }

  void save() const { put_bytes(path("m.onnx"), model.SerializeAsString()); }

  // An initializer with no data yet.
  onnx::TensorProto& add_weights(const std::string& name, const std::vector<int>& shape,
                                 int type = onnx::TensorProto::FLOAT) {
    onnx::TensorProto& weights = *model.mutable_graph()->add_initializer();
    weights.set_name(name);
    weights.set_data_type(type);
    for (const int size : shape) weights.add_dims(size);
    return weights;
  }

  onnx::ModelProto model;
};

}  // namespace hone::internal
