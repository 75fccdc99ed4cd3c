#include "meshes/voxels/layers.hpp"

#include <algorithm>

#include "meshes/voxels/arrays.hpp"
#include "meshes/voxels/values.hpp"

namespace feconv {

Slab share_of_layers(Index layers, const Communicator& ranks) {
  const Slab even = ranks.slab(layers);
  return {even.begin, std::max(even.end, even.begin + 1)};
}

LayerExchange::LayerExchange(const Slab& held, const Slab& wanted, const Communicator& ranks)
    : held_(held), wanted_(wanted), ranks_(ranks), wants_(ranks.each(wanted)), sends_(ranks.each(held)) {
  moves_ = wants_ != sends_;
  for (int rank = 1; rank < ranks.count(); ++rank)
    sends_[rank].begin = std::max(sends_[rank].begin, sends_[rank - 1].end);
}

void LayerExchange::move(std::span<const std::byte> held, std::span<std::byte> wanted,
                         Index layer_bytes) const {
  const auto part_of = [&](auto bytes, const Slab& all, const Slab& some) {
    return bytes.subspan((some.begin - all.begin) * layer_bytes, some.layers() * layer_bytes);
  };
  std::vector<Outgoing> outgoing;
  std::vector<Incoming> incoming;
  for (int other = 0; other < ranks_.count(); ++other) {
    const Slab out = common_layers(sends_[ranks_.rank()], wants_[other]);
    const Slab in = common_layers(sends_[other], wanted_);
    if (other == ranks_.rank()) {
      if (in.layers() > 0) std::ranges::copy(part_of(held, held_, in), part_of(wanted, wanted_, in).begin());
      continue;
    }
    if (out.layers() > 0) outgoing.push_back({other, 0, part_of(held, held_, out)});
    if (in.layers() > 0) incoming.push_back({other, 0, part_of(wanted, wanted_, in)});
  }
  if (ranks_.alone()) return;
  ranks_.transport().start(outgoing, incoming);
  ranks_.transport().finish();
}

void take_layers(ImageSlab& slab, const Slab& wanted, const Communicator& ranks) {
  const LayerExchange exchange(slab.layers, wanted, ranks);
  if (!exchange.moves()) return;
  const Index3 size = slab_size(slab.whole_size, wanted);
  require_image_bytes(static_cast<double>(bytes_in_each_voxel(slab.image) * product(size)), size,
                      memory_share(ranks));
  transform_arrays(slab.image, slab.image, exchange);
  slab.image.size = size;
  slab.layers = wanted;
}

}  // namespace feconv
