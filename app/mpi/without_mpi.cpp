#include "app/mpi/job.hpp"

namespace feconv {

std::shared_ptr<Job> join_job(const Launch& launch) {
  refuse_launch(launch, "this build of feconv has no MPI. Start one process, or install MPI and build again");
}

}  // namespace feconv
