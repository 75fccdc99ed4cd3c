// Ranks as threads of which one works at a time, and each keeps its own failure.
#pragma once

#include <atomic>
#include <barrier>
#include <latch>

#include "tests/support/thread_ranks.hpp"

namespace feconv::image_tests {

inline const char* const another_failed = "another rank has failed";

struct Turns {
  explicit Turns(int count) : meeting(count), ended(count) {}

  std::mutex baton;
  std::barrier<> meeting;
  std::latch ended;
  std::atomic<bool> one_has_ended = false;
};

/// The ranks talk only while none works, so all must make every call.
class TransportInTurn final : public Transport {
 public:
  TransportInTurn(Transport& inner, Turns& turns)
      : inner_(inner), turns_(turns), turn_(turns.baton, std::defer_lock) {
    finish_talk();
  }

  [[nodiscard]] RankInfo info() const override { return inner_.info(); }
  [[nodiscard]] bool reaches_gpu() const override { return false; }

  void all_gather(std::span<const std::byte> own, std::span<const Index> sizes,
                  std::span<std::byte> all) override {
    start_talk();
    inner_.all_gather(own, sizes, all);
    finish_talk();
  }
  void add_counts(std::span<Index> counts) override {
    start_talk();
    inner_.add_counts(counts);
    finish_talk();
  }
  void start(std::span<const Outgoing> sends, std::span<const Incoming> receives) override {
    start_talk();
    inner_.start(sends, receives);
  }
  void finish() override {
    inner_.finish();
    finish_talk();
  }

  /// Returns once all ranks have called it.
  void end() {
    turns_.one_has_ended = true;
    turn_.unlock();
    turns_.meeting.arrive_and_drop();
    turns_.ended.arrive_and_wait();
  }

 private:
  void start_talk() {
    turn_.unlock();
    turns_.meeting.arrive_and_wait();
    if (!turns_.one_has_ended) return;
    turn_.lock();
    throw std::runtime_error(another_failed);
  }
  void finish_talk() {
    turns_.meeting.arrive_and_wait();
    turn_.lock();
  }

  Transport& inner_;
  Turns& turns_;
  std::unique_lock<std::mutex> turn_;
};

/// Calls work(ranks) on each rank, and returns the message with which each failed, if it did.
inline std::vector<std::string> on_ranks_in_turn(int count,
                                                 const std::function<void(const Communicator&)>& work) {
  Turns turns(count);
  std::vector<std::string> failures(count);
  on_ranks(count, [&](const Communicator& ranks) {
    const auto transport = std::make_shared<TransportInTurn>(ranks.transport(), turns);
    try {
      work(Communicator(transport));
    } catch (const std::exception& error) {
      failures[ranks.rank()] = error.what();
    }
    transport->end();
  });
  return failures;
}

}  // namespace feconv::image_tests
