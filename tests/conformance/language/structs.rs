//! Structs as variables, arguments, cells and attributes, with their methods.

use halofield::particle::*;
use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use super::inputs::small;
use crate::harness::{Backend, assert_error, first};
use crate::samples::{assert_cells, field_of};

cases!(
    structs_are_built_changed_and_taken_apart,
    elements_add_and_scale,
    a_field_of_structs_has_a_halo,
    a_struct_may_be_an_attribute,
    a_struct_may_be_reduced,
    operators_of_ones_own_are_refused,
);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(C)]
struct Gas<T: Real, const D: usize> {
    density: T,
    momentum: Vector<T, D>,
    energy: T,
}

#[kernel_fn]
impl<T: Real, const D: usize> Gas<T, D> {
    fn at_rest(density: T) -> Self {
        Self { density, momentum: Vector::splat(T::zero()), energy: density + density }
    }

    fn kinetic(self) -> T {
        self.momentum.norm_sqr() * self.density
    }

    fn heat(&self) -> T {
        self.energy - self.kinetic()
    }

    fn kick(&mut self, axis: usize, by: T) -> T {
        let before = self.heat();
        self.momentum[axis] += by;
        self.energy = before + self.kinetic();
        before
    }

    fn scaled<const TIMES: usize>(mut self) -> Self {
        for _ in 0..TIMES {
            self.density += self.density;
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Value)]
struct Probe {
    gas: Gas<f64, 2>,
    visits: u32,
    is_open: bool,
}

#[kernel_fn]
fn visited(probe: Probe, by: &mut u32) -> Probe {
    *by += probe.visits;
    Probe { visits: probe.visits + 1, is_open: !probe.is_open, ..probe }
}

fn gas_at(i: Index<2>) -> Gas<f64, 2> {
    let [x, y] = [i[0].rem_euclid(9), i[1].rem_euclid(5)].map(|at| at as f64);
    Gas { density: 1.0 + x * y % 3.0, momentum: Vector([x - y, y * y]), energy: 900.0 + x }
}

fn structs_are_built_changed_and_taken_apart(device: &Device) -> Result<()> {
    let numbers = small(1, 9);
    let (outside, visits) = (Probe { gas: gas_at(Index([4, 2])), visits: 5, is_open: true }, 3);
    assert_agrees!(device, |n| {
        let (x, mut count) = (numbers[n] as f64, 0);
        let mut probes = [Probe { is_open: n % 3 == 0, gas: Gas::at_rest(x), visits }, outside];
        probes[n % 2].gas.energy += 1.0;
        let before = probes[0].gas.kick(n / 2 % 2, x);
        let mut probe = visited(probes[n % 2], &mut count);
        probe.gas.kick(0, outside.gas.heat());
        let Probe { gas: Gas { density, momentum: speed, .. }, visits, .. } = probe;
        let matched = match probe {
            Probe { is_open: true, visits: 4, .. } => 1.0,
            Probe { gas, is_open: false, .. } => gas.scaled::<3>().density,
            _ => Gas::kinetic(probe.gas),
        };
        [before, density, speed[0], f64::from(visits + count), matched, probe.gas.heat()]
    });
    Ok(())
}

fn elements_add_and_scale(device: &Device) -> Result<()> {
    let numbers = small(2, 9);
    let other = gas_at(Index([3, 4]));
    assert_agrees!(device, |n| {
        let mut gas = 0.5 * Gas::<f64, 2>::at_rest(numbers[n] as f64) - other / 4.0;
        gas += -other * 3.0;
        gas *= 2.0;
        gas + gas
    });
    let sum =
        Gas { density: 1.0f32, momentum: Vector([2.0]), energy: -3.0 } * 2.0 - Gas::at_rest(1.0);
    assert_eq!(sum, Gas { density: 1.0, momentum: Vector([4.0]), energy: -8.0 });
    Ok(())
}

fn a_field_of_structs_has_a_halo(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let layout = Layout::builder([9, 5]).periodic([true; 2]).build(context)?;
        let u = field_of(&layout, &gas_at)?;
        let mut next = u.try_clone()?;
        let step = kernel!(|i| {
            next[i].kick(1, u[i.down(1)].density);
            next[i].density = u[i.up(0)].heat();
        });
        stencil("step", step)?;
        assert_cells(&next, &|i| {
            let mut gas = gas_at(i);
            gas.kick(1, gas_at(i.down(1)).density);
            Gas { density: gas_at(i.up(0)).heat(), ..gas }
        })
    };
    backend.on_ranks(4, check).map(drop)
}

fn a_struct_may_be_an_attribute(backend: &Backend) -> Result<()> {
    #[derive(Particle, Clone, Copy, Debug, PartialEq)]
    #[particle(no_velocity)]
    struct Parcel {
        position: Vector<f64, 1>,
        gas: Gas<f64, 2>,
    }
    let parcel =
        |n: i64| Parcel { position: Vector([n as f64 + 0.5]), gas: gas_at(Index([n, 2 * n])) };
    let check = |context: &Context| {
        let layout = Layout::builder([8]).periodic([true]).build(context)?;
        let mut parcels = Particles::<Parcel, 1>::new(&layout)?;
        parcels.insert((0..8).map(parcel).filter(|_| context.rank() == 0))?;
        parcels.for_each(
            "push",
            particle_kernel!(|p| {
                p.gas.kick(0, 2.0);
                p.position[0] += p.gas.density;
            }),
        )?;
        for (id, found) in parcels.to_global()? {
            let Parcel { position, mut gas } = parcel(id as i64);
            gas.kick(0, 2.0);
            assert_eq!(
                found,
                Parcel { position: Vector([(position[0] + gas.density) % 8.0]), gas }
            );
        }
        Ok(())
    };
    backend.on_ranks(2, check).map(drop)
}

fn a_struct_may_be_reduced(device: &Device) -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Value)]
    struct Tally {
        most: i64,
        count: u32,
    }
    let numbers = small(3, 1000);
    let join = reducer!(Tally { most: i64::MIN, count: 0 }, |a: Tally, b: Tally| Tally {
        most: a.most.max(b.most),
        count: a.count + b.count
    });
    let each = kernel!(|i| Tally { most: numbers[i], count: u32::from(numbers[i] > 0) });
    let count = numbers.iter().filter(|&&number| number > 0).count() as u32;
    let found = parallel_reduce("tally", first(numbers.len(), device), join, each)?;
    assert_eq!(found, Tally { most: *numbers.iter().max().unwrap(), count });
    Ok(())
}

impl std::ops::Mul for Gas<f64, 2> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self * other.density
    }
}

impl std::ops::Index<usize> for Probe {
    type Output = u32;

    fn index(&self, _: usize) -> &u32 {
        &self.visits
    }
}

/// A shader would not do what the CPU does.
fn operators_of_ones_own_are_refused(device: &Device) -> Result<()> {
    let gas = gas_at(Index([1, 2]));
    let (probe, one) = (Probe { gas, visits: 1, is_open: true }, || first(1, device));
    let product = parallel_reduce("product", one(), Sum, kernel!(|_| (gas * gas).energy));
    assert_error(
        product,
        ErrorKind::Unsupported,
        &["`product`", "operator", "`#[kernel_fn] impl`"],
    );
    let equal = parallel_reduce("equal", one(), Any, kernel!(|_| [gas] == [gas * 2.0]));
    assert_error(equal, ErrorKind::Unsupported, &["operator"]);
    let indexed = kernel!(|_| {
        let own = probe;
        own[0]
    });
    assert_error(
        parallel_reduce("indexed", one(), Sum, indexed),
        ErrorKind::Unsupported,
        &["apart"],
    );
    Ok(())
}
