// The only file that knows MPI.
#include <fmt/format.h>
#include <mpi.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <functional>
#include <numeric>
#include <thread>
#include <vector>

#include "app/mpi/job.hpp"
#include "kernels/errors.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace feconv {
namespace {

/// MPI-3 counts in int, so longer messages go in parts.
constexpr std::size_t most_bytes_a_call = std::size_t{1} << 30;

/// The tags of the empty messages in `elect_error_reporter`. 32767 is the largest tag that every MPI
/// supports.
constexpr int failed_tag = 32767;
constexpr int speaking_tag = failed_tag - 1;

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  const bool known = MPI_Error_string(status, text.data(), &length) == MPI_SUCCESS;
  throw ResourceError(fmt::format("{} failed: {}", call, known ? text.data() : std::to_string(status)));
}

/// Calls work(first value, count) on parts that MPI can count.
template <class T, class Work>
void in_parts(std::span<T> values, const Work& work) {
  while (!values.empty()) {
    const std::size_t count = std::min(values.size(), most_bytes_a_call / sizeof(T));
    work(values.data(), static_cast<int>(count));
    values = values.subspan(count);
  }
}

/// Before version 5, Open MPI answers for how it was built, even where its support is switched off.
bool mpi_reaches_gpu() {
#if (defined(OMPI_HAVE_MPI_EXT_CUDA) && OMPI_MAJOR_VERSION >= 5) || defined(MPIX_GPU_SUPPORT_CUDA)
  return MPIX_Query_cuda_support() == 1;
#else
  return false;
#endif
}

int count_core_sharers(MPI_Comm machine) {
  cpu_set_t own;
  // It fails on a machine with more cores than the set holds. Every rank then counts as free to use any.
  const bool known = sched_getaffinity(0, sizeof(own), &own) == 0;
  std::array<int, CPU_SETSIZE> allowed{};
  for (int core = 0; core < CPU_SETSIZE; ++core) allowed[core] = !known || CPU_ISSET(core, &own) ? 1 : 0;
  std::array<int, CPU_SETSIZE> users{};
  check_mpi(MPI_Allreduce(allowed.data(), users.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, machine),
            "MPI_Allreduce");
  return std::transform_reduce(allowed.begin(), allowed.end(), users.begin(), 1, std::ranges::max,
                               std::multiplies());
}

/// `notify` and `is_notified` ignore MPI's errors, since the run is already failing. At worst two ranks print
/// an error.
void notify(int rank, int tag) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (MPI_Isend(nullptr, 0, MPI_BYTE, rank, tag, MPI_COMM_WORLD, &request) == MPI_SUCCESS) {
    MPI_Request_free(&request);
  }
}

bool is_notified(int tag) {
  int found = 0;
  return MPI_Iprobe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
         found != 0;
}

bool has_unread_bytes(int pipe) {
  int bytes = 0;
  return ioctl(pipe, FIONREAD, &bytes) == 0 && bytes > 0;
}

class MpiJob final : public Job {
 public:
  MpiJob() {
    int granted = 0;
    check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted), "MPI_Init_thread");
    check_mpi(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
    check_mpi(MPI_Comm_rank(MPI_COMM_WORLD, &info_.rank), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(MPI_COMM_WORLD, &info_.count), "MPI_Comm_size");
    MPI_Comm machine = MPI_COMM_NULL;
    check_mpi(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, info_.rank, MPI_INFO_NULL, &machine),
              "MPI_Comm_split_type");
    check_mpi(MPI_Comm_rank(machine, &info_.on_machine), "MPI_Comm_rank");
    check_mpi(MPI_Comm_size(machine, &info_.count_on_machine), "MPI_Comm_size");
    core_sharers_ = count_core_sharers(machine);
    check_mpi(MPI_Comm_free(&machine), "MPI_Comm_free");
    reaches_gpu_ = !switched_off("FECONV_MPI_CUDA") && mpi_reaches_gpu();
    sizes_.resize(info_.count);
    offsets_.resize(info_.count);
  }

  [[nodiscard]] RankInfo info() const override { return info_; }
  [[nodiscard]] bool reaches_gpu() const override { return reaches_gpu_; }
  [[nodiscard]] int core_sharers() const override { return core_sharers_; }

  void all_gather(std::span<const std::byte> own, std::span<const Index> sizes,
                  std::span<std::byte> all) override {
    if (!own.empty()) {
      std::memmove(all.data() + std::reduce(sizes.begin(), sizes.begin() + info_.rank), own.data(),
                   own.size());
    }
    if (all.size() > most_bytes_a_call) {
      broadcast_each(sizes, all);
    } else if (std::ranges::count(sizes, sizes[0]) == info_.count) {
      const auto size = static_cast<int>(sizes[0]);
      check_mpi(MPI_Allgather(MPI_IN_PLACE, size, MPI_BYTE, all.data(), size, MPI_BYTE, MPI_COMM_WORLD),
                "MPI_Allgather");
    } else {
      std::ranges::copy(sizes, sizes_.begin());
      std::exclusive_scan(sizes_.begin(), sizes_.end(), offsets_.begin(), 0);
      check_mpi(MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_BYTE, all.data(), sizes_.data(), offsets_.data(),
                               MPI_BYTE, MPI_COMM_WORLD),
                "MPI_Allgatherv");
    }
  }

  void add_counts(std::span<Index> counts) override {
    in_parts(counts, [](Index* part, int count) {
      check_mpi(MPI_Allreduce(MPI_IN_PLACE, part, count, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD),
                "MPI_Allreduce");
    });
  }

  void start(std::span<const Outgoing> sends, std::span<const Incoming> receives) override {
    for (const Incoming& message : receives) {
      in_parts(message.bytes, [&](std::byte* part, int count) {
        check_mpi(MPI_Irecv(part, count, MPI_BYTE, message.rank, message.tag, MPI_COMM_WORLD,
                            &requests_.emplace_back()),
                  "MPI_Irecv");
      });
    }
    for (const Outgoing& message : sends) {
      in_parts(message.bytes, [&](const std::byte* part, int count) {
        check_mpi(MPI_Isend(part, count, MPI_BYTE, message.rank, message.tag, MPI_COMM_WORLD,
                            &requests_.emplace_back()),
                  "MPI_Isend");
      });
    }
  }

  void finish() override {
    check_mpi(MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE),
              "MPI_Waitall");
    requests_.clear();
  }

  void leave() override {
    check_mpi(MPI_Barrier(MPI_COMM_WORLD), "MPI_Barrier");
    check_mpi(MPI_Finalize(), "MPI_Finalize");
  }

  /// A failed rank notifies the higher ranks, and then polls for far longer than a message takes. It is
  /// elected unless it hears that a lower rank has failed too, or that another has been elected.
  void elect_error_reporter() noexcept override {
    constexpr int listening_milliseconds = 200;
    if (std::this_thread::get_id() != main_thread_) return;
    for (int rank = info_.rank + 1; rank < info_.count; ++rank) notify(rank, failed_tag);
    for (int waited = 0; waited < listening_milliseconds; ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      while (is_notified(failed_tag) || is_notified(speaking_tag)) pause();
    }
    for (int rank = 0; rank < info_.count; ++rank) notify(rank, speaking_tag);
  }

  void abort(int code) noexcept override {
    // MPICH's launcher drops what it has not yet read of standard error.
    constexpr int most_milliseconds = 1000;
    for (int waited = 0; waited < most_milliseconds && has_unread_bytes(STDERR_FILENO); ++waited) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    MPI_Abort(MPI_COMM_WORLD, code);
  }

 private:
  void broadcast_each(std::span<const Index> sizes, std::span<std::byte> all) const {
    for (int rank = 0; rank < info_.count; ++rank) {
      in_parts(all.first(sizes[rank]), [rank](std::byte* part, int count) {
        check_mpi(MPI_Bcast(part, count, MPI_BYTE, rank, MPI_COMM_WORLD), "MPI_Bcast");
      });
      all = all.subspan(sizes[rank]);
    }
  }

  RankInfo info_{};
  int core_sharers_ = 1;
  bool reaches_gpu_ = false;
  std::thread::id main_thread_ = std::this_thread::get_id();
  /// Kept between calls, so that none allocates.
  std::vector<MPI_Request> requests_;
  std::vector<int> sizes_;
  std::vector<int> offsets_;
};

}  // namespace

std::shared_ptr<Job> join_job(const Launch& launch) {
  auto job = std::make_shared<MpiJob>();
  if (job->info().count != launch.count) {
    refuse_launch(launch,
                  "MPI did not connect them. Use the mpirun of the MPI that feconv was built with, or srun "
                  "with the right --mpi");
  }
  return job;
}

}  // namespace feconv
