#include <cstdio>
#include <map>

#include <CLI/CLI.hpp>

#include <cudasift/extractor.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "common/drawing.hpp"
#include "common/file_error.hpp"
#include "common/image_file.hpp"
#include "common/npy_file.hpp"
#include "report.hpp"

namespace cudasift::demo {
namespace {

namespace fs = std::filesystem;

struct ExtractArguments {
  std::vector<std::string> images;
  std::string output_folder;
  bool draw = false;
  bool detect_only = false;
  ExtractionArguments extraction;
};

struct Job {
  fs::path image;
  std::string output;  ///< The results' path, short of their suffix.
};

fs::path common_folder(const std::vector<fs::path>& files) {
  fs::path common = files.front().parent_path();
  for (const fs::path& file : files) {
    while (*file.lexically_relative(common).begin() == "..") common = common.parent_path();
  }
  return common;
}

// Results take the file's name. Namesakes keep as much of their paths as tells them apart.
std::vector<Job> plan_jobs(const ExtractArguments& arguments) {
  std::vector<Job> jobs;
  std::map<fs::path, std::vector<fs::path>> namesakes;
  const auto full_path = [](const fs::path& path) {
    return (fs::current_path() / path).lexically_normal();
  };
  for (const std::string& image : arguments.images) {
    const fs::path file = full_path(image);
    std::vector<fs::path>& files = namesakes[file.filename()];
    if (std::find(files.begin(), files.end(), file) != files.end()) continue;
    files.push_back(file);
    jobs.push_back({image, {}});
  }
  for (Job& job : jobs) {
    const fs::path file = full_path(job.image);
    job.output = arguments.output_folder /
                 file.lexically_relative(common_folder(namesakes[file.filename()]));
  }
  return jobs;
}

void run_job(const Job& job, const ExtractArguments& arguments, const MaskView& mask,
             Extractor& extractor) {
  const Image image = read_image(job.image, arguments.extraction.white_level);
  const Features features = arguments.detect_only
                                ? Features{extractor.detect(image.view(), mask), {}}
                                : extractor.extract(image.view(), mask);
  const std::string array = job.output + ".npy";
  write_npy(array, features, !arguments.detect_only);
  std::printf("%s: %zu features\n", array.c_str(), features.size());
  if (arguments.draw) {
    const std::string picture = job.output + ".keypoints.png";
    write_picture(picture, draw_keypoints(image, features.keypoints));
    std::printf("%s: the keypoints, drawn\n", picture.c_str());
  }
}

void extract(const ExtractArguments& arguments) {
  Extractor extractor(arguments.extraction.options, arguments.extraction.device());
  const cv::Mat mask = read_mask(arguments.extraction.mask_path);
  const std::vector<Job> jobs = plan_jobs(arguments);
  std::size_t done = 0;
  for (const Job& job : jobs) {
    try {
      naming_file(job.image, [&] { run_job(job, arguments, mask_view(mask), extractor); });
      ++done;
    } catch (const FileError& error) {
      report_error(error.what());
    }
  }
  if (done > 0) {
    std::printf("%zu of %zu done on %s\n", done, jobs.size(),
                device_label(extractor.device()).c_str());
  }
  if (done < jobs.size()) throw CLI::RuntimeError(EXIT_FAILURE);
}

}  // namespace

void add_extract_command(CLI::App& program) {
  const auto arguments = std::make_shared<ExtractArguments>();
  CLI::App& command = *program.add_subcommand("extract", "Write each image's features as .npy");
  command.add_option("images", arguments->images, "Image files")->type_name("FILE")->required();
  command.add_option("-o,--output", arguments->output_folder, "The folder for the results")
      ->type_name("DIR")
      ->required();
  command.add_flag("--draw", arguments->draw, "Also draw the keypoints on each image");
  command.add_flag("--detect-only", arguments->detect_only, "Leave the descriptors out");
  arguments->extraction.add_to(command);
  command.callback([arguments] { extract(*arguments); });
}

}  // namespace cudasift::demo
