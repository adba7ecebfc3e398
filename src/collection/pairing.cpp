#include "collection/pairing.hpp"

#include <algorithm>
#include <ranges>

#include "base/require.hpp"

namespace cudasift::collection {
namespace {

// Up to this many images, all pairs take no longer than choosing among them saves.
constexpr int kLargeSet = 200;

std::generator<Tile> tiles_of(const std::variant<Band, ImagePairs>& pairs, int images, int side) {
  if (const Band* band = std::get_if<Band>(&pairs)) return collection::tiles_of(*band, side);
  return collection::tiles_of(by_neighbourhood(std::get<ImagePairs>(pairs), images), side);
}

FitOptions fit_options(const PairOptions& options) {
  constexpr int kSample = 7;  // `min_inliers` counts those beyond a sample, and COLMAP counts all.
  return {.threshold = options.threshold, .min_inliers = kMinPairMatches - kSample};
}

}  // namespace

void validate(const PairOptions& options) {
  options.matching.validate();
  fit_options(options).validate();
  require(std::ranges::contains(pair_rules(), options.rule), "pairs is '", options.rule,
          "'; it must be auto, all, sequence, gps, similar or none");
  require(options.neighbours.value_or(1) >= 1, "neighbours must be 1 or more");
}

std::size_t Pairing::Choice::size() const {
  return std::visit([](const auto& some) { return some.size(); }, pairs);
}

Pairing::Pairing(const PairOptions& options, Roster& roster, Progress& progress)
    : options_(options),
      roster_(roster),
      progress_(progress),
      choice_(choose_early()),
      chooses_late_(!choice_),
      sketches_(roster.size()) {
  if (choice_) progress.pairs_chosen(choice_->size(), choice_->rule, roster.size());
}

Pairing::~Pairing() { stop_.request_stop(); }

std::optional<Pairing::Choice> Pairing::choose_early() const {
  const int count = roster_.size();
  const std::string& rule = options_.rule;
  if (!options_.list.empty()) {
    std::vector<std::string> names(count);
    for (int place = 0; place < count; ++place) names[place] = roster_[place].name;
    return Choice{"listed", listed_pairs(options_.list, names)};
  }
  if (rule == "all" || (rule == "auto" && count <= kLargeSet))
    return Choice{"all", Band{count, count}};
  if (rule == "none") return Choice{rule, Band{count, 0}};
  if (rule == "sequence" && !options_.closes_loops)
    return Choice{rule, Band{count, options_.neighbours.value_or(10)}};
  return std::nullopt;
}

// Nine in ten must have one. A folder with none is known as such after its first tenth.
bool Pairing::has_enough_positions() {
  for (int place = 0, lacking = 0; place < roster_.size(); ++place) {
    if (!roster_.wait_for(place + 1, stop_.get_token())) return false;
    lacking += roster_[place].position ? 0 : 1;
    if (lacking > roster_.size() / 10) return false;
  }
  return true;
}

std::optional<Pairing::Choice> Pairing::choose_late(Store& store, const PairDevices& devices) {
  const int count = roster_.size();
  const std::string rule = options_.rule != "auto"  ? options_.rule
                           : has_enough_positions() ? "gps"
                                                    : "similar";
  if (rule == "similar")
    return Choice{rule, alike({count, options_.neighbours.value_or(30)}, store, devices)};
  if (rule == "sequence") {
    const int neighbours = options_.neighbours.value_or(10);
    ImagePairs pairs = alike({count, (neighbours + 1) / 2, neighbours}, store, devices);
    pairs.append_range(sequence_pairs(count, neighbours));
    return Choice{rule, std::move(pairs)};
  }
  if (!roster_.wait_for(count, stop_.get_token())) return std::nullopt;
  std::vector<std::optional<GpsPosition>> positions(count);
  for (int place = 0; place < count; ++place) positions[place] = roster_[place].position;
  require(std::ranges::any_of(positions, std::identity(), &std::optional<GpsPosition>::has_value),
          "pairs is 'gps', and no image has a GPS position");
  return Choice{rule, gps_pairs(positions, options_.neighbours.value_or(50))};
}

// Also drops the pairs of images that could not be read. Returns false if the job has stopped.
bool Pairing::wait_for_images(Tile& tile) {
  if (!roster_.wait_for(std::ranges::max(tile.images) + 1, stop_.get_token())) return false;
  const auto is_absent = [&](int image) { return roster_[image].number == 0; };
  if (std::ranges::none_of(tile.images, is_absent)) return true;
  advance(std::erase_if(tile.pairs, [&](SetPair pair) {
    return is_absent(tile.images[pair.a]) || is_absent(tile.images[pair.b]);
  }));
  drop_unused_images(tile);
  return true;
}

void Pairing::note(int place, const Features& features) {
  if (chooses_late_ && options_.rule != "gps") sketches_.add(place, features);
}

ImagePairs Pairing::alike(Likeness likeness, Store& store, const PairDevices& devices) {
  const Band all{roster_.size(), roster_.size()};
  begin(Progress::Stage::similarity, all.size());
  const ImageSource whole = [&](int place) { return store.image(roster_[place].number); };
  const auto keep = [&](const Tile& tile, const TileResult& result) {
    likeness.add(tile, result);
    advance(tile.pairs.size());
  };
  PairPool pool(
      sketch_rules(roster_.size()), devices,
      [&](int place) { return sketches_.sketch(place, whole); }, keep, stop_.get_token());
  for (Tile&& tile : collection::tiles_of(all, pool.tile_side())) {
    if (!wait_for_images(tile)) break;
    pool.submit(std::move(tile));
  }
  pool.drain();
  return likeness.pairs();
}

void Pairing::match(Store& store, const PairRules& rules, const PairDevices& devices) {
  begin(Progress::Stage::matching, choice_->size());
  if (choice_->rule == "none") return;
  const auto keep = [&](const Tile& tile, const TileResult& result) {
    store.add(tile, result);
    matched_ += tile.pairs.size();
    advance(tile.pairs.size());
  };
  PairPool pool(
      rules, devices, [&](int number) { return store.image(number); }, keep, stop_.get_token());
  const auto submit = [&](Tile& tile) {
    const std::size_t chosen = tile.pairs.size();
    store.leave_unfinished(tile);
    advance(chosen - tile.pairs.size());
    drop_unused_images(tile);
    if (!tile.pairs.empty()) pool.submit(std::move(tile));
  };

  for (Tile&& tile : tiles_of(choice_->pairs, roster_.size(), pool.tile_side())) {
    if (!wait_for_images(tile)) break;
    for (int& image : tile.images) image = roster_[image].number;
    for (auto& [a, b] : tile.pairs) {
      if (tile.images[a] > tile.images[b]) std::swap(a, b);
    }
    submit(tile);
  }
  pool.drain();

  // An earlier run may have chosen other pairs, and left them unverified or made by other rules.
  constexpr int kAtOnce = 1 << 16;
  for (SetPair last{}; !stop_.stop_requested();) {
    ImagePairs left;
    for (const SetPair pair : store.unfinished_pairs(last, kAtOnce))
      left.emplace_back((last = pair).a, pair.b);
    if (left.empty()) break;
    for (Tile&& tile : collection::tiles_of(std::move(left), pool.tile_side())) submit(tile);
  }
  pool.drain();
  device_failures_ = pool.failures();
}

void Pairing::start_beside_extraction(Store& store, int rows, const Recipe& recipe,
                                      const PairDevices& devices) {
  if (!chooses_late_) return start_matching(store, rows, recipe, devices);
  choosing_ = std::async(std::launch::async, &Pairing::choose_late, this, std::ref(store), devices);
}

void Pairing::start_matching(Store& store, int rows, const Recipe& recipe,
                             const PairDevices& devices) {
  const PairRules rules{options_.matching, fit_options(options_), options_.is_guided,
                        std::max(rows, 1), roster_.size(),        recipe};
  matching_ = std::async(std::launch::async, [this, &store, rules, devices] {
    if (chooses_late_) choice_ = choosing_.valid() ? choosing_.get() : choose_late(store, devices);
    if (!stop_.stop_requested()) match(store, rules, devices);
  });
}

void Pairing::begin(Progress::Stage stage, std::size_t total) {
  const std::lock_guard lock(mutex_);
  status_ = {stage, total, 0};
}

void Pairing::advance(std::size_t pairs) {
  const std::lock_guard lock(mutex_);
  status_.done = std::min(status_.done + pairs, status_.total);
}

Pairing::Status Pairing::status() {
  const std::lock_guard lock(mutex_);
  return status_;
}

// Only this thread talks to `progress`, and it does so on time however long a tile takes.
bool Pairing::finish() {
  using namespace std::chrono_literals;
  std::optional<Progress::Stage> shown;
  for (auto wait = 0ms;; wait = 50ms) {
    const bool has_ended = matching_.wait_for(wait) == std::future_status::ready;
    const auto [stage, total, done] = status();
    if (stage != shown) {
      if (stage == Progress::Stage::matching && chooses_late_)
        progress_.pairs_chosen(total, choice_->rule, roster_.size());
      progress_.stage_began(*(shown = stage), total);
    }
    if (stage && !progress_.stage_advanced(done)) stop_.request_stop();
    if (has_ended) break;
  }
  matching_.get();
  for (const std::string& failure : device_failures_) progress_.device_failed(failure);
  if (shown == Progress::Stage::matching) progress_.matching_ended(matched_);
  return !stop_.stop_requested();
}

}  // namespace cudasift::collection

std::vector<std::string> cudasift::pair_rules() {
  return {"auto", "all", "sequence", "gps", "similar", "none"};
}
