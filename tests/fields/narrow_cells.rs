//! Fields of `bool`, `u8`, `u16` and enums, whose cells share the words of a GPU.

use halofield::prelude::*;
use halofield::{CellValue, Result};

use crate::harness::Backend;
use crate::samples::sample;

cases!([serial, cpu, gpu, gpu_small_bindings, gpu_small_buffers]: halos_and_walls);
cases!(arithmetic_is_rusts, an_enum_chooses_a_material, copies_between_layouts, plain_arrays);
cases!(steps_look_up_a_rule, scratch_is_right_or_too_large);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
#[repr(u8)]
enum Material {
    Air,
    Glass = 3,
    Metal = 200,
}

fn rough<const D: usize>(i: Index<D>) -> u32 {
    sample(i, 5)
}

fn material<const D: usize>(i: Index<D>) -> Material {
    [Material::Air, Material::Glass, Material::Metal][rough(i) as usize % 3]
}

#[track_caller]
fn assert_cells<T: CellValue, const D: usize>(
    field: &Field<T, D>,
    expected: impl Fn(Index<D>) -> T,
) -> Result<()> {
    let mut values = vec![T::zeroed(); field.owned().len()];
    field.copy_to_slice(field.owned(), &mut values)?;
    assert_eq!(values, Vec::from_iter(field.owned().iter().map(expected)));
    Ok(())
}

fn assert_shifts<T: CellValue>(context: &Context, value: fn(Index<3>) -> T) -> Result<()> {
    let layout = Layout::builder([5, 7, 9]).periodic([true, false, true]).build(context)?;
    let mut u = Field::from_fn(&layout, value)?;
    u.set_walls(Wall::mirror())?;
    let mut next = u.zeros_like()?;
    stencil_steps("shift", 3, &mut u, &mut next, |u, next| {
        kernel!(|i| next[i] = u[i + Index([1, -1, -1])])
    })?;
    assert_cells(&u, |i| value(Index([(i[0] + 3) % 5, (i[1] - 3).max(0), (i[2] + 6) % 9])))
}

fn halos_and_walls(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        assert_shifts(context, |i| rough(i) % 3 == 0)?;
        assert_shifts(context, |i| rough(i) as u16)?;
        assert_shifts(context, |i| sample::<[u32; 3], 3>(i, 1).map(|part| part as u8))?;
        assert_shifts(context, |i| sample::<[u32; 5], 3>(i, 1).map(|part| part as u16))?;
        assert_shifts(context, material)
    };
    [1, 3, 12].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

#[kernel_fn]
fn mixed(a: u8, b: u16) -> [u16; 7] {
    [
        u16::from(a.wrapping_add(200).wrapping_mul(a)),
        b.wrapping_sub(40_000) / 3,
        u16::from(!a >> 1 | a << 5),
        u16::from(a.rotate_left(3)) + b.leading_zeros() as u16 + b.rotate_right(5) / 2,
        (f32::from(b) * 0.01 - 100.0) as u8 as u16,
        (i32::from(a) - 300) as u16,
        u16::from(a.max(b as u8)) + (a & 0xf0).trailing_zeros() as u16 + (!a).count_ones() as u16,
    ]
}

fn arithmetic_is_rusts(context: &Context) -> Result<()> {
    let layout = Layout::builder([9, 61]).build(context)?;
    let a = Field::from_fn(&layout, |i| rough(i) as u8)?;
    let b = Field::from_fn(&layout, |i| (rough(i) >> 3) as u16)?;
    let mut results = Field::zeros(&layout)?;
    stencil("mix", kernel!(|i| results[i] = mixed(a[i], b[i])))?;
    assert_cells(&results, |i| mixed(rough(i) as u8, (rough(i) >> 3) as u16))
}

fn an_enum_chooses_a_material(context: &Context) -> Result<()> {
    let layout = Layout::builder([11, 301]).periodic([true; 2]).build(context)?;
    let mut materials = Field::from_fn(&layout, material)?;
    let mut is_shiny = Field::<bool, 2>::zeros(&layout)?;
    let melt = kernel!(|i| match materials[i] {
        Material::Glass if i[1] % 2 == 0 => materials[i] = Material::Air,
        Material::Metal => is_shiny[i] = true,
        _ => {}
    });
    stencil("melt", melt)?;
    let has_melted = |i: Index<2>| material(i) == Material::Glass && i[1] % 2 == 0;
    let molten = |i| if has_melted(i) { Material::Air } else { material(i) };
    assert_cells(&materials, molten)?;
    assert_cells(&is_shiny, |i| material(i) == Material::Metal)?;

    let table = Vec::from_iter((0..201).map(|n| n * n));
    let dull = kernel!(|i| if is_shiny[i.up(1)] { 0 } else { table[materials[i] as usize] });
    let is_dull = |i: &Index<2>| material(Index([i[0], (i[1] + 1) % 301])) != Material::Metal;
    let terms = layout.domain().iter().filter(is_dull).map(|i| table[molten(i) as usize]);
    assert_eq!(stencil_reduce("dull", Sum, dull)?, terms.sum::<i64>());
    Ok(())
}

fn copies_between_layouts(backend: &Backend) -> Result<()> {
    let check = |context: &Context| {
        let cut = |axis| Layout::builder([7, 5, 11]).splittable([0, 1, 2].map(|n| n == axis));
        let mut u = Field::from_fn(&cut(0).build(context)?, |i| rough(i) as u8)?;
        u.move_to(&cut(2).build(context)?)?;
        assert_cells(&u.try_clone()?, |i| rough(i) as u8)?;
        assert_cells(&u.slice::<2>(1, 3)?, |i| rough(Index([i[0], 3, i[1]])) as u8)?;
        assert!(u.to_global()?.into_iter().eq(u.layout().domain().iter().map(|i| rough(i) as u8)));
        Ok(())
    };
    [1, 3].into_iter().try_for_each(|ranks| backend.on_ranks(ranks, check).map(drop))
}

fn plain_arrays(device: &Device) -> Result<()> {
    let bytes = Vec::from_iter((0..1001).map(|n| rough(Index([n])) as u8));
    let on_device = DeviceArray::from_slice(device, [bytes.len()], &bytes)?;
    let mut is_greater = vec![true; bytes.len()];
    let odd = RangePolicy::from(IndexBox::new([1], [1001])?.strided([2])?).on(device);
    parallel_for("compare", odd, kernel!(|i| is_greater[i] = bytes[i] > on_device[i - 1]))?;
    let expected = (0..1001).map(|n| n % 2 == 0 || bytes[n] > bytes[n - 1]);
    assert!(is_greater.into_iter().eq(expected));
    assert_eq!(on_device.to_vec()?, bytes);
    Ok(())
}

fn steps_look_up_a_rule(context: &Context) -> Result<()> {
    let device = context.device().clone().with_forced_passes(3, 1 << 12);
    let context = Context::new(Communicator::single(), device)?;
    let layout = Layout::builder([20, 300]).periodic([true; 2]).build(&context)?;
    let mut u = Field::from_fn(&layout, |i| rough(i) as u8)?;
    let mut next = u.zeros_like()?;
    let rules = Vec::from_iter((0..256).map(|n| (n * 5) as u8));
    let rule = DeviceArray::from_slice(context.device(), [256], &rules)?;
    stencil_steps("rule", 5, &mut u, &mut next, |u, next| {
        kernel!(|i| next[i] = rule[u[i.up(1)] as usize] ^ u[i.down(0)])
    })?;
    fn after(steps: usize, i: Index<2>) -> u8 {
        match steps {
            0 => rough(Index([i[0].rem_euclid(20), i[1].rem_euclid(300)])) as u8,
            _ => after(steps - 1, i.up(1)).wrapping_mul(5) ^ after(steps - 1, i.down(0)),
        }
    }
    assert_cells(&u, |i| after(5, i))
}

/// On a GPU each of these takes a word.
fn scratch_is_right_or_too_large(device: &Device) -> Result<()> {
    for length in [1000, 30_000] {
        let (mut tile, mut out) = (Scratch::<u8>::new([length as usize]), vec![0u32; 64]);
        let policy = TeamPolicy::tiled(IndexBox::from_shape([64])?, [64])?.on(device);
        let reverse = team_kernel!(|team| {
            team.threads(0..length).for_each(|j| tile[j] = (j % 200) as u8);
            team.threads(0..64).for_each(|j| out[j] = tile[length - 1 - j] as u32);
        });
        match parallel_for("reverse", policy, reverse) {
            Ok(()) => assert!(out.into_iter().eq((1..=64).map(|j| ((length - j) % 200) as u32))),
            Err(error) => assert!(error.to_string().contains("120000 bytes of scratch"), "{error}"),
        }
    }
    Ok(())
}
