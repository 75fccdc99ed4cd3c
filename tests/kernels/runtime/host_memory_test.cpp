// The limits of control groups, read from trees laid out as Slurm, Docker and systemd leave them.
#include "kernels/runtime/host_memory.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <limits>

#include "tests/meshes/support.hpp"

namespace feconv {
namespace {

class ControlGroups : public testing::Test {
 protected:
  void put(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root_.path() / name;
    std::filesystem::create_directories(path.parent_path());
    ASSERT_TRUE(std::ofstream(path) << text << std::flush);
  }
  /// `inherited` is the least limit of the group and its parents.
  void put_v1(const std::string& group, const std::string& limit, const std::string& inherited,
              int used) const {
    put("sys/fs/cgroup/memory" + group + "/memory.limit_in_bytes", limit + "\n");
    put("sys/fs/cgroup/memory" + group + "/memory.stat", "cache 7\nrss 5\nhierarchical_memory_limit " +
                                                             inherited + "\ntotal_cache 900\ntotal_rss " +
                                                             std::to_string(used) + "\ntotal_rss_huge 3\n");
  }
  [[nodiscard]] std::size_t left() const { return control_group_headroom(root_.path()); }

  static constexpr const char* unlimited = "9223372036854771712";

 private:
  image_tests::ScratchFolder root_;
};

TEST_F(ControlGroups, ASlurmJobOfVersion1CountsWhatItsOtherStepsUse) {
  put("proc/self/cgroup",
      "11:cpu,cpuacct:/other\n7:memory:/slurm/job_5/step_0\n1:name=systemd:/other\n0::/\n");
  put_v1("", unlimited, unlimited, 90000);
  put_v1("/other", "10", "10", 0);
  put_v1("/slurm/job_5", "4000", "4000", 1500);
  put_v1("/slurm/job_5/step_0", unlimited, "4000", 100);
  EXPECT_EQ(left(), 2500U);
  put_v1("/slurm/job_5/step_0", "2000", "2000", 100);
  EXPECT_EQ(left(), 1900U);
  put_v1("/slurm/job_5", "4000", "4000", 4100);
  EXPECT_EQ(left(), 0U);
}

TEST_F(ControlGroups, AContainerOfVersion1SeesItsGroupAtTheTop) {
  put("proc/self/cgroup", "4:hugetlb,memory:/pods/pod:1/abc\n");
  put_v1("", "3000", "3000", 200);
  EXPECT_EQ(left(), 2800U);
  put_v1("", unlimited, "1000", 200);
  EXPECT_EQ(left(), 800U);
}

TEST_F(ControlGroups, AParentOfVersion2BindsItsChildren) {
  put("proc/self/cgroup", "0::/job/step\n");
  put("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(left(), std::numeric_limits<std::size_t>::max());
  put("sys/fs/cgroup/job/memory.max", "5000\n");
  put("sys/fs/cgroup/job/memory.stat", "anon 1200\nfile 3000\n");
  EXPECT_EQ(left(), 3800U);
}

TEST_F(ControlGroups, ASystemWithoutThemHasNoLimit) {
  EXPECT_EQ(left(), std::numeric_limits<std::size_t>::max());
}

}  // namespace
}  // namespace feconv
