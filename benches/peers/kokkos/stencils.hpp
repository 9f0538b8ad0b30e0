// The stencils. `apply` gets a function of the offset, and `weight` says the same for the check.

#pragma once

#include <Kokkos_Macros.hpp>

#include <cstdint>
#include <cstdlib>

using Index = std::int64_t;

inline int axes_moved(Index a, Index b, Index c) { return (a != 0) + (b != 0) + (c != 0); }

template <class U>
KOKKOS_FORCEINLINE_FUNCTION auto along_axes(U u, Index distance) {
    return (u(-distance, 0, 0) + u(distance, 0, 0)) + (u(0, -distance, 0) + u(0, distance, 0)) +
           (u(0, 0, -distance) + u(0, 0, distance));
}

template <class T>
struct Star {
    using Real = T;
    static constexpr Index reach = 1;
    static constexpr bool is_flat = false;

    template <class U>
    KOKKOS_FORCEINLINE_FUNCTION static T apply(U u) {
        return u(0, 0, 0) + T(0.1) * (along_axes(u, 1) - T(6) * u(0, 0, 0));
    }

    static double weight(Index a, Index b, Index c) {
        constexpr double weights[] = {0.4, 0.1, 0.0, 0.0};
        return weights[axes_moved(a, b, c)];
    }
};

struct FlatStar : Star<double> {
    static constexpr bool is_flat = true;

    template <class U>
    KOKKOS_FORCEINLINE_FUNCTION static double apply(U u) {
        const double around = (u(0, -1, 0) + u(0, 1, 0)) + (u(0, 0, -1) + u(0, 0, 1));
        return u(0, 0, 0) + 0.1 * (around - 4.0 * u(0, 0, 0));
    }

    static double weight(Index a, Index b, Index c) {
        constexpr double weights[] = {0.6, 0.1, 0.0};
        return weights[axes_moved(a, b, c)];
    }
};

struct Box : Star<double> {
    template <class U>
    KOKKOS_FORCEINLINE_FUNCTION static double apply(U u) {
        const auto near = [&](Index c) {
            return (u(-1, 0, c) + u(1, 0, c)) + (u(0, -1, c) + u(0, 1, c));
        };
        const auto diagonal = [&](Index c) {
            return (u(-1, -1, c) + u(-1, 1, c)) + (u(1, -1, c) + u(1, 1, c));
        };
        return 0.296 * u(0, 0, 0) + 0.06 * (near(0) + (u(0, 0, -1) + u(0, 0, 1))) +
               0.02 * (diagonal(0) + near(-1) + near(1)) + 0.013 * (diagonal(-1) + diagonal(1));
    }

    static double weight(Index a, Index b, Index c) {
        constexpr double weights[] = {0.296, 0.06, 0.02, 0.013};
        return weights[axes_moved(a, b, c)];
    }
};

struct FourthOrder : Star<double> {
    static constexpr Index reach = 2;

    template <class U>
    KOKKOS_FORCEINLINE_FUNCTION static double apply(U u) {
        return 0.55 * u(0, 0, 0) + 0.08 * along_axes(u, 1) - 0.005 * along_axes(u, 2);
    }

    static double weight(Index a, Index b, Index c) {
        constexpr double weights[] = {0.55, 0.08, -0.005};
        return axes_moved(a, b, c) > 1 ? 0.0 : weights[std::abs(a + b + c)];
    }
};
