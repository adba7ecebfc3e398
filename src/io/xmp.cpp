#include "io/xmp.hpp"

#ifdef CUDASIFT_HAS_XMP

#include <map>
#include <string>

#include <pugixml.hpp>

#include "io/text.hpp"

namespace cudasift::io {
namespace {

// Reads "+46.5", the fraction "1001/2", and the angles "46,30.0S" and "46,30,0S".
std::optional<double> parse_number(const std::string& text) {
  std::istringstream stream = text_stream(text);
  double value = 0;
  if (!(stream >> value)) return std::nullopt;
  char separator = 0;
  double part = 0;
  for (double parts = 60; stream >> separator >> part; parts *= 60) {
    if (separator == '/' && part == 0) return std::nullopt;
    value = separator == '/' ? value / part : value + part / parts;
  }
  return value;
}

// Makers agree on little, so a property goes by its name in lower case with no namespace.
class Properties : public pugi::xml_tree_walker {
 public:
  bool for_each(pugi::xml_node& node) override {
    add(node.name(), node.child_value());
    for (const pugi::xml_attribute& attribute : node.attributes()) {
      add(attribute.name(), attribute.value());
    }
    return true;
  }

  std::optional<double> first_of(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      const auto found = values_.find(name);
      if (found == values_.end()) continue;
      // The hemisphere is split off first, as a stream would take an E for an exponent.
      const std::string& text = found->second;
      const auto number = parse_number(text.substr(0, text.find_last_not_of("NSEW") + 1));
      if (number) return text.back() == 'S' || text.back() == 'W' ? -*number : *number;
    }
    return std::nullopt;
  }

 private:
  void add(const std::string& name, const char* value) {
    values_.emplace(lower_case(name.substr(name.find(':') + 1)), value);
  }

  std::map<std::string, std::string> values_;
};

}  // namespace

std::optional<GpsPosition> xmp_position(std::string_view packet) {
  // A packet that ends badly still gives the properties before the fault.
  pugi::xml_document document;
  document.load_buffer(packet.data(), packet.size(), pugi::parse_default | pugi::parse_trim_pcdata);
  Properties properties;
  document.traverse(properties);

  const auto latitude = properties.first_of({"gpslatitude", "latitude"});
  // Several of DJI's drones misspell it.
  const auto longitude = properties.first_of({"gpslongitude", "gpslongtitude", "longitude"});
  if (!latitude || !longitude) return std::nullopt;
  auto altitude = properties.first_of({"gpsaltitude", "absolutealtitude"});
  if (altitude > 0 && properties.first_of({"gpsaltituderef"}) == 1) altitude = -*altitude;
  return GpsPosition{*latitude, *longitude, altitude};
}

}  // namespace cudasift::io

#else

std::optional<cudasift::GpsPosition> cudasift::io::xmp_position(std::string_view) { return {}; }

#endif
