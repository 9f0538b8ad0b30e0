// Stencil sweeps, a triad and a sum in Kokkos with OpenMP.
//
// Without --setting a sweep tunes its tile first, and names the fastest in its output.

#include <Kokkos_Core.hpp>
#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "stencils.hpp"

namespace {

using NoAliasing = Kokkos::MemoryTraits<Kokkos::Restrict>;
using Vector = Kokkos::View<double*, NoAliasing>;
using Range = Kokkos::RangePolicy<Kokkos::IndexType<Index>>;
using RowMajor = Kokkos::Rank<3, Kokkos::Iterate::Right, Kokkos::Iterate::Right>;
using TiledRange = Kokkos::MDRangePolicy<RowMajor, Kokkos::IndexType<Index>>;

constexpr char usage[] =
    "usage: kokkos_sweep sweep[-f32|-2d|-27|-4th]|triad|sum [--threads T] [--size N]\n"
    "                    [--setting PLANESxROWS]";
constexpr Index vector_length = Index{1} << 26;
constexpr int warm_up_runs = 3, tuning_runs = 5, timed_runs = 21;
constexpr double tolerance = 1e-12;

// A tile's rows are always whole, so that they vectorise and prefetch well.
struct Tile {
    Index planes, rows;
};

struct Options {
    std::string name;
    int threads = 1;
    Index size = 256;
    std::optional<Tile> tile;
};

// SplitMix64's finaliser, scaled to [0, 1).
double random_value(std::uint64_t counter) {
    std::uint64_t bits = (counter + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
}

// Random values on huge pages where the system has them, first touched by the threads.
template <class View, class... Extents>
View random_view(Index first_counter, Extents... extents) {
    View view(Kokkos::view_alloc(Kokkos::WithoutInitializing, "values"), extents...);
    auto* const values = view.data();
#ifdef MADV_HUGEPAGE
    const auto page = reinterpret_cast<std::uintptr_t>(values) & ~std::uintptr_t{4095};
    madvise(reinterpret_cast<void*>(page), view.span() * sizeof(*values), MADV_HUGEPAGE);
#endif
    Kokkos::parallel_for(Range(0, view.span()), [=](Index at) {
        values[at] = random_value(first_counter + at);
    });
    return view;
}

template <class Run>
double median_seconds(int runs, Run run) {
    std::vector<double> seconds;
    for (int count = 0; count < warm_up_runs + runs; ++count) {
        Kokkos::Timer timer;
        run();
        Kokkos::fence();
        if (count >= warm_up_runs) seconds.push_back(timer.seconds());
    }
    std::sort(seconds.begin(), seconds.end());
    return seconds[seconds.size() / 2];
}

void check_close(double found, double expected, double limit = tolerance) {
    if (!(std::abs(found - expected) <= limit)) {
        throw std::runtime_error("the result is " + std::to_string(found) + " in place of " +
                                 std::to_string(expected));
    }
}

void report(const char* name, double bytes, double seconds, const std::string& setting = "") {
    std::printf(R"({"name":"%s","gb_per_second":%.6g,"seconds":%.6g)", name,
                bytes / seconds / 1e9, seconds);
    if (!setting.empty()) std::printf(R"(,"setting":"%s")", setting.c_str());
    std::puts("}");
}

// A grid of two dimensions is one plane, without ghosts across it.
template <class Stencil>
class Sweep {
    using Real = typename Stencil::Real;
    using Cube = Kokkos::View<Real***, Kokkos::LayoutRight, NoAliasing>;
    static constexpr Index reach = Stencil::reach, across = Stencil::is_flat ? 0 : reach;

public:
    explicit Sweep(Index edge)
        : size(Stencil::is_flat ? Index(std::sqrt(edge * edge * edge)) : edge),
          planes(Stencil::is_flat ? 1 : size),
          current(random_cube()),
          previous(random_cube()) {}

    double bytes() const { return 2.0 * sizeof(Real) * planes * size * size; }

    double seconds(Tile tile, int runs) {
        return median_seconds(runs, [&] { step(tile); });
    }

    Tile fastest_tile(int threads) {
        const Index slab = (size + threads - 1) / threads;
        Tile best{};
        double least = std::numeric_limits<double>::infinity();
        for (Index thickness : {Index{1}, Index{16}, slab}) {
            if (thickness > planes) continue;
            for (Index rows : {Index{8}, Index{16}, Index{32}, Index{64}, across ? size : slab}) {
                const Tile tile{thickness, std::min(rows, size)};
                const double taken = seconds(tile, tuning_runs);
                if (taken < least) {
                    least = taken;
                    best = tile;
                }
            }
        }
        return best;
    }

    // Against the stencil's table of weights, on every seventh row.
    void check_last_step() const {
        const Index width = 2 * reach + 1, offsets = (2 * across + 1) * width * width;
        for (Index row = 0; row < planes * size; row += 7) {
            const Index i = across + row / size, j = reach + row % size;
            for (Index k = reach; k < reach + size; ++k) {
                double expected = 0.0;
                for (Index n = 0; n < offsets; ++n) {
                    const Index a = n / (width * width) - across, b = n / width % width - reach,
                                c = n % width - reach;
                    expected += Stencil::weight(a, b, c) * previous(i + a, j + b, k + c);
                }
                check_close(current(i, j, k), expected, 32 * std::numeric_limits<Real>::epsilon());
            }
        }
    }

private:
    Cube random_cube() const {
        return random_view<Cube>(0, planes + 2 * across, size + 2 * reach, size + 2 * reach);
    }

    void step(Tile tile) {
        const Cube u = current, next = previous;
        const Index first = reach, end = size + reach, first_plane = across;
        const TiledRange interior({first_plane, first, first}, {planes + across, end, end},
                                  {tile.planes, tile.rows, size});
        Kokkos::parallel_for("sweep", interior, [=](Index i, Index j, Index k) {
            next(i, j, k) = Stencil::apply(
                [&](Index a, Index b, Index c) { return u(i + a, j + b, k + c); });
        });
        std::swap(current, previous);
    }

    Index size, planes;
    Cube current, previous;
};

template <class Stencil>
void sweep(const Options& options) {
    const Tile tile =
        options.tile ? *options.tile : Sweep<Stencil>(options.size).fastest_tile(options.threads);
    Sweep<Stencil> timed(options.size);
    const double seconds = timed.seconds(tile, timed_runs);
    timed.check_last_step();
    report(options.name.c_str(), timed.bytes(), seconds,
           std::to_string(tile.planes) + "x" + std::to_string(tile.rows));
}

void triad() {
    const auto a = random_view<Vector>(0, vector_length);
    const auto b = random_view<Vector>(vector_length, vector_length);
    const auto c = random_view<Vector>(2 * vector_length, vector_length);
    const double seconds = median_seconds(timed_runs, [&] {
        Kokkos::parallel_for("triad", Range(0, vector_length), [=](Index at) {
            a(at) = b(at) + 3.0 * c(at);
        });
    });
    for (Index at = 0; at < vector_length; ++at) check_close(a(at), b(at) + 3.0 * c(at));
    report("triad", 24.0 * vector_length, seconds);
}

void sum() {
    const auto values = random_view<Vector>(0, vector_length);
    double total = 0.0;
    const double seconds = median_seconds(timed_runs, [&] {
        const auto add = [=](Index at, double& partial) { partial += values(at); };
        Kokkos::parallel_reduce("sum", Range(0, vector_length), add, total);
    });
    long double expected = 0.0;
    for (Index at = 0; at < vector_length; ++at) expected += values(at);
    check_close(total, expected, 1e-10 * expected);
    report("sum", 8.0 * vector_length, seconds);
}

int positive(const std::string& flag, const std::string& text) {
    const bool is_number = !text.empty() && text.size() <= 5 &&
                           text.find_first_not_of("0123456789") == std::string::npos;
    if (!is_number || std::stoi(text) < 1) {
        throw std::invalid_argument(flag + " has '" + text + "'; use a number from 1 to 99999");
    }
    return std::stoi(text);
}

Options parse(const std::vector<std::string>& words) {
    if (words.size() % 2 == 0) throw std::invalid_argument("give a case, and each flag a value");
    Options options;
    options.name = words[0];
    for (std::size_t at = 1; at < words.size(); at += 2) {
        const std::string &flag = words[at], &value = words[at + 1];
        const std::size_t times = value.find('x');
        if (flag == "--threads") {
            options.threads = positive(flag, value);
        } else if (flag == "--size") {
            options.size = positive(flag, value);
        } else if (flag == "--setting" && times != std::string::npos) {
            options.tile = Tile{positive(flag, value.substr(0, times)),
                                positive(flag, value.substr(times + 1))};
        } else {
            throw std::invalid_argument("cannot use '" + flag + " " + value + "'");
        }
    }
    return options;
}

void run(const Options& options) {
    Kokkos::InitArguments arguments;
    arguments.num_threads = options.threads;
    const Kokkos::ScopeGuard kokkos(arguments);
    if (options.name == "sweep") return sweep<Star<double>>(options);
    if (options.name == "sweep-f32") return sweep<Star<float>>(options);
    if (options.name == "sweep-2d") return sweep<FlatStar>(options);
    if (options.name == "sweep-27") return sweep<Box>(options);
    if (options.name == "sweep-4th") return sweep<FourthOrder>(options);
    if (options.name == "triad") return triad();
    if (options.name == "sum") return sum();
    throw std::invalid_argument("there is no case '" + options.name + "'");
}

}  // namespace

int main(int count, char** words) {
    try {
        run(parse({words + 1, words + count}));
    } catch (const std::invalid_argument& error) {
        std::fprintf(stderr, "%s\n%s\n", error.what(), usage);
        return 2;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
