// The socket between a program and its reader process.
#pragma once

#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <exception>
#include <filesystem>
#include <span>
#include <string>
#include <type_traits>

namespace feconv {

/// Thrown where the other end has gone.
struct ChannelClosed : std::exception {};

/// One direction of a socket that it does not own. `pass` sends its arguments from the one end and fills them
/// in at the other, so that one function describes a message for both.
class Channel {
 public:
  Channel(int descriptor, bool sends) : descriptor_(descriptor), sends_(sends) {}

  [[nodiscard]] bool sends() const { return sends_; }

  void pass_bytes(std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
      const ssize_t done = sends_ ? send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL)
                                  : read(descriptor_, bytes.data(), bytes.size());
      if (done < 0 && errno == EINTR) continue;
      if (done <= 0) throw ChannelClosed();
      bytes = bytes.subspan(done);
    }
  }

  template <class... Items>
  void pass(Items&... items) const {
    (pass_one(items), ...);
  }

 private:
  void pass_one(std::filesystem::path& path) const {
    std::string text = path;
    pass_one(text);
    path = text;
  }

  template <class T>
  void pass_one(T& item) const {
    if constexpr (std::is_trivially_copyable_v<T>) {
      pass_bytes(std::as_writable_bytes(std::span(&item, 1)));
    } else {
      std::size_t count = item.size();
      pass_one(count);
      item.resize(count);
      if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
        pass_bytes(std::as_writable_bytes(std::span(item)));
      } else {
        for (auto& element : item) pass_one(element);
      }
    }
  }

  int descriptor_;
  bool sends_;
};

}  // namespace feconv
