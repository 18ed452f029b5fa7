// The C interface to networks and sessions.
#include <algorithm>
#include <iterator>

#include "tuner/runtime/c_api.hpp"

using namespace hone::internal::c_api;  // NOLINT(google-build-using-namespace)

struct hone_network {
  hone::Network value;
};

struct hone_session {
  explicit hone_session(hone::Session session) : value(std::move(session)) {
    views.reserve(value.inputs().size() + value.outputs().size());
    bindings.reserve(views.capacity());
  }

  hone::Session value;

  // The inputs and then the outputs. They are here so that a run allocates nothing.
  std::vector<hone::View> views;
  std::vector<hone::Session::Binding> bindings;
};

namespace {

hone_port port_at(const std::vector<hone::Port>& ports, size_t index) {
  if (index >= ports.size()) return {};
  const auto& [name, shape, dtype, bytes] = ports[index];
  return {name.c_str(), {shape.size(), shape.data(), bytes}, static_cast<hone_dtype>(dtype)};
}

// Converts a run's arguments into `both`, and gives its two parts to `run`.
template <typename From, typename To, typename Convert, typename Run>
Status run_converted(std::span<const From> inputs, std::span<const From> outputs,
                     std::vector<To>& both, Convert convert, Run run) {
  both.clear();
  for (const auto part : {inputs, outputs}) {
    std::ranges::transform(part, std::back_inserter(both), convert);
  }
  return run(std::span(both).first(inputs.size()), std::span(both).subspan(inputs.size()));
}

}  // namespace

hone_status hone_network_open(const char* path, hone_network** network) {
  return create(network, path != nullptr, [&] { return hone::Network::open(path); });
}

hone_status hone_network_from_memory(const void* bytes, size_t size, unsigned flags,
                                     hone_network** network) {
  return create(network, is_range(bytes, size), [&]() -> Result<hone::Network> {
    if (flags > HONE_BORROW_BYTES) return bad_input("the flags {} are not known", flags);
    return flags == HONE_BORROW_BYTES ? hone::Network::from_memory(span_of(bytes, size), nullptr)
                                      : hone::Network::from_memory(span_of(bytes, size));
  });
}

void hone_network_destroy(hone_network* network) { delete network; }

size_t hone_network_input_count(const hone_network* network) {
  return network->value.inputs().size();
}

size_t hone_network_output_count(const hone_network* network) {
  return network->value.outputs().size();
}

hone_port hone_network_input(const hone_network* network, size_t index) {
  return port_at(network->value.inputs(), index);
}

hone_port hone_network_output(const hone_network* network, size_t index) {
  return port_at(network->value.outputs(), index);
}

hone_dimension hone_network_dimension(const hone_network* network, size_t index) {
  const hone::Dimensions& dimensions = network->value.dimensions();
  if (index >= dimensions.size()) return {};
  const auto& [name, size] = *std::next(dimensions.begin(), static_cast<std::ptrdiff_t>(index));
  return {name.c_str(), size};
}

const char* hone_network_note(const hone_network* network, size_t index) {
  const std::vector<std::string>& notes = network->value.notes();
  return index < notes.size() ? notes[index].c_str() : nullptr;
}

size_t hone_network_size_count(const hone_network* network) { return network->value.size_count(); }

hone_status hone_network_size(const hone_network* network, size_t index, hone_network** sized) {
  return create(sized, network != nullptr, [&]() -> Result<hone::Network> {
    const std::vector<hone::Network> all = network->value.sizes();
    if (index < all.size()) return all[index];
    return bad_input("the package has {} sizes, so none at {}", all.size(), index);
  });
}

hone_status hone_network_with_sizes(const hone_network* network, const hone_dimension* sizes,
                                    size_t count, hone_network** sized) {
  return create(sized, network != nullptr && is_range(sizes, count), [&] {
    hone::Dimensions wanted;
    for (const auto& [name, size] : std::span(sizes, count)) {
      wanted[name != nullptr ? name : ""] = size;
    }
    return network->value.with_sizes(wanted);
  });
}

hone_status hone_session_prepare(hone_device* device, const hone_network* network,
                                 hone_session** session) {
  return create(session, device != nullptr && network != nullptr,
                [&] { return device->value.prepare(network->value); });
}

void hone_session_destroy(hone_session* session) { delete session; }

hone_step hone_session_step(const hone_session* session, size_t index) {
  if (index >= session->value.steps().size()) return {};
  const auto& [key, count, selection] = session->value.steps()[index];
  return {key.c_str(), count, selection.config.c_str(), hone::name_of(selection.source),
          selection.reason.c_str()};
}

int64_t hone_session_arena_bytes(const hone_session* session) {
  return session->value.arena_bytes();
}

int64_t hone_session_shared_bytes(const hone_session* session) {
  return session->value.shared_bytes();
}

hone_status hone_session_run(hone_session* session, const hone_view* inputs, size_t input_count,
                             const hone_view* outputs, size_t output_count) {
  const bool has_views = is_range(inputs, input_count) && is_range(outputs, output_count);
  return guard(session != nullptr && has_views, [&] {
    return run_converted(
        std::span(inputs, input_count), std::span(outputs, output_count), session->views, view_of,
        [&](auto read, auto written) { return session->value.run(read, written); });
  });
}

hone_status hone_session_run_named(hone_session* session, const hone_binding* inputs,
                                   size_t input_count, const hone_binding* outputs,
                                   size_t output_count) {
  const auto binding_of = [](const hone_binding& each) {
    return hone::Session::Binding{each.name != nullptr ? each.name : "", view_of(each.view)};
  };
  const bool has_bindings = is_range(inputs, input_count) && is_range(outputs, output_count);
  return guard(session != nullptr && has_bindings, [&] {
    return run_converted(std::span(inputs, input_count), std::span(outputs, output_count),
                         session->bindings, binding_of, [&](auto read, auto written) {
                           return session->value.run_named(read, written);
                         });
  });
}
