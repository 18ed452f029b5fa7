// fmt within libhone, as on Android. The system's would bring in a third C++ library.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

// An inline function is compiled only if something uses it.
[[gnu::used]] std::string (*const kFormat)(fmt::string_view, fmt::format_args) = fmt::vformat;
