#include "match/cpu/guided.hpp"

#include <algorithm>
#include <cstring>

#include "match/cpu/products.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::match {
namespace {

constexpr int kTaskQueries = 64;
// The positions that are tested at one go, in vectors.
constexpr int kStretch = 1024;

// The train rows' positions, a coordinate at a time.
struct Columns {
  const float* x;
  const float* y;
  int count;
};

template <class Allows>
Nearest search_query(const Search& search, int query, Columns trains, const Allows allows) {
  const Position position = search.queries.position(query);
  const std::uint8_t* descriptor = search.queries.descriptor(query);
  Nearest nearest{kNoRank, kNoRank};
  for (int first = 0; first < trains.count; first += kStretch) {
    const int size = std::min(kStretch, trains.count - first);
    char allowed[kStretch];
    for (int i = 0; i < size; ++i) {
      allowed[i] = allows(position, {trains.x[first + i], trains.y[first + i]});
    }
    for (int i = 0; i < size; ++i) {
      const auto* next = static_cast<const char*>(std::memchr(allowed + i, 1, size - i));
      if (next == nullptr) break;
      i = static_cast<int>(next - allowed);
      const int row = first + i;
      nearest.add(make_rank(squared_distance(descriptor, search.trains.descriptor(row)), row));
    }
  }
  return nearest;
}

}  // namespace

void search_guided(const Load& load, int pair, cpu::ThreadPool& pool) {
  const Search search = load[pair];
  const int queries = search.queries.rows.size();
  const int trains = search.trains.rows.size();
  auto* x = static_cast<float*>(load.scratch);
  float* y = x + trains;
  for (int row = 0; row < trains; ++row) {
    x[row] = search.trains.position(row).x;
    y[row] = search.trains.position(row).y;
  }

  const Gate gate(load.guides[pair], load.threshold);
  const cpu::InstructionSet set = cpu::instruction_set();
  pool.for_each(ceil_div(queries, kTaskQueries), [&](int task, int /*worker*/) {
    cpu::vectorise(set, [&](auto /*vector_width*/) {
      gate.search_with(load.runs_back(), [&](auto allows) {
        for (int i = task * kTaskQueries; i < std::min(queries, (task + 1) * kTaskQueries); ++i) {
          const auto sweep = [&](auto test) {
            return search_query(search, i, {x, y, trains}, test);
          };
          const auto position_of = [&](int row) { return Position{x[row], y[row]}; };
          search.nearest[i] = load.conclude(
              gate, search, i,
              sweep_past_twins(load.has_twins, search.queries.pick(i), allows, sweep, position_of));
        }
      });
    });
  });
}

}  // namespace cudasift::match
