#include "cleanup/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

namespace nodesteward::cleanup {
namespace {

// The 16 asks for gzip's header instead of zlib's own.
constexpr int gzip_window_bits = MAX_WBITS + 16;

// Runs `deflate` or `inflate` over all of the input, and frees the stream.
std::optional<std::string> run_zlib(z_stream& stream, int (*step)(z_stream*, int), int (*end)(z_stream*),
                                    std::string_view input, std::size_t most) {
  constexpr uInt piece = 64 * 1024;
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(input.size());
  std::string output;
  int status = Z_OK;
  for (stream.avail_out = 0; status != Z_STREAM_END && stream.avail_out == 0 && output.size() <= most;) {
    output.resize(output.size() + piece);
    stream.next_out = reinterpret_cast<Bytef*>(output.data() + output.size() - piece);
    stream.avail_out = piece;
    status = step(&stream, Z_FINISH);
  }
  output.resize(output.size() - stream.avail_out);
  end(&stream);
  if (status != Z_STREAM_END || output.size() > most) return std::nullopt;
  return output;
}

}  // namespace

std::optional<std::string> gzip(std::string_view bytes) {
  constexpr int memory_level = 8;  // zlib's default.
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_COMPRESSION, Z_DEFLATED, gzip_window_bits, memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
    return std::nullopt;
  return run_zlib(stream, deflate, deflateEnd, bytes, std::string::npos);
}

std::optional<std::string> gunzip(std::string_view bytes, std::size_t most) {
  z_stream stream{};
  if (inflateInit2(&stream, gzip_window_bits) != Z_OK) return std::nullopt;
  return run_zlib(stream, inflate, inflateEnd, bytes, most);
}

}  // namespace nodesteward::cleanup
