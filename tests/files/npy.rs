//! Fields in `.npy` files, against files that are made and read byte by byte.

use std::fs;
use std::path::Path;

use halofield::io::{NpyFile, write_npy};
use halofield::prelude::*;
use halofield::{Element, Result};
use tempfile::tempdir;

use crate::npy_bytes as npy;
use crate::support::{assert_refused, job};

fn position<const D: usize>(shape: [usize; D], cell: Index<D>) -> usize {
    (0..D).fold(0, |position, axis| position * shape[axis] + cell[axis] as usize)
}

/// The values in C order, or the error, which every rank must have got.
fn read_file<T: Element, const D: usize>(path: &Path, job: &Job) -> Result<Vec<T>> {
    let read_own = |context: &Context| {
        let file = NpyFile::open(context, path)?;
        let layout = Layout::<D>::builder(file.shape()[..D].try_into().unwrap()).build(context)?;
        let mut values = vec![T::zeroed(); layout.owned().len()];
        file.read::<T, D>(&layout)?.copy_to_slice(layout.owned(), &mut values)?;
        Ok((layout.domain(), layout.owned(), values))
    };
    let parts: Vec<Result<_>> = job.try_run(|context| Ok(read_own(context)))?;
    assert!(parts.iter().all(|part| part.as_ref().err() == parts[0].as_ref().err()));
    let mut whole = Vec::new();
    for part in parts {
        let (domain, owned, values) = part?;
        whole.resize(domain.len(), T::zeroed());
        for (cell, value) in owned.iter().zip(values) {
            whole[position(domain.shape(), cell)] = value;
        }
    }
    Ok(whole)
}

fn read<T: Element, const D: usize>(bytes: &[u8], job: &Job) -> Result<Vec<T>> {
    let folder = tempdir()?;
    fs::write(folder.path().join("in.npy"), bytes)?;
    read_file::<T, D>(&folder.path().join("in.npy"), job)
}

#[test]
fn every_type_loads_in_either_byte_order_and_every_version() {
    let cases: [(&str, &[u8], f64); 13] = [
        ("b1", &[1], 1.0),
        ("i1", &(-100i8).to_le_bytes(), -100.0),
        ("u1", &[200], 200.0),
        ("i2", &(-300i16).to_le_bytes(), -300.0),
        ("u2", &40_000u16.to_le_bytes(), 4e4),
        ("i4", &(-70_000i32).to_le_bytes(), -7e4),
        ("u4", &3_000_000_000u32.to_le_bytes(), 3e9),
        ("i8", &(-5_000_000_000i64).to_le_bytes(), -5e9),
        ("u8", &10_000_000_000_000_000_000u64.to_le_bytes(), 1e19),
        ("f2", &0xc100u16.to_le_bytes(), -2.5),
        ("f2", &1u16.to_le_bytes(), 1.0 / f64::from(1 << 24)),
        ("f4", &0.1f32.to_le_bytes(), 0.1f32.into()),
        ("f8", &0.1f64.to_le_bytes(), 0.1),
    ];
    for (name, little, expected) in cases {
        let big: Vec<_> = little.iter().rev().copied().collect();
        for (version, order, number) in [(1, '<', little), (2, '>', &big), (3, '<', little)] {
            let text = npy::dictionary(&format!("{order}{name}"), false, &[3]);
            let data = [number, &vec![0; number.len()], number].concat();
            let values = read::<f64, 1>(&npy::with_header(version, &text, &data), &job(2));
            assert_eq!(values.unwrap(), [expected, 0.0, expected], "{order}{name}");
        }
    }
}

/// Reads both orders of an array that counts its cells, and writes one.
fn check_counting_array<const D: usize>(shape: [usize; D], job: &Job) {
    let counting: Vec<i64> = (0..shape.iter().product::<usize>() as i64).collect();
    let c_data: Vec<_> = counting.iter().flat_map(|n| n.to_le_bytes()).collect();
    assert!(read::<i64, D>(&npy::file("<i8", &shape, &c_data), job).unwrap() == counting);

    let data: Vec<_> = npy::fortran_order(&shape).flat_map(|n| (n as u32).to_be_bytes()).collect();
    let fortran = npy::with_header(1, &npy::dictionary(">u4", true, &shape), &data);
    assert!(read::<i64, D>(&fortran, job).unwrap() == counting, "{shape:?}, {job:?}");

    let folder = tempdir().unwrap();
    let path = folder.path().join("out.npy");
    let write = |context: &Context| {
        let layout = Layout::builder(shape).build(context)?;
        write_npy(&path, &Field::from_fn(&layout, |i| position(shape, i) as i64)?)
    };
    job.try_run(write).unwrap();
    assert!(npy::data_of(&path, "<i8", &shape) == c_data, "{shape:?}, {job:?}");
    assert_eq!(npy::names_in(folder.path()), ["out.npy"]);
}

#[test]
fn every_cell_finds_its_place_in_any_dimension_on_any_ranks() {
    for job in [1, 2, 3, 7, 12].map(job) {
        check_counting_array([3], &job);
        check_counting_array([5, 3001], &job);
        check_counting_array([3001, 5], &job);
        check_counting_array([9, 8, 7], &job);
        check_counting_array([3, 1, 4, 5], &job);
        check_counting_array([2, 3, 4, 3, 2], &job);
        check_counting_array([4, 3, 2, 3, 2, 5], &job);
    }
}

#[test]
fn arrays_of_several_slabs_keep_their_order() {
    check_counting_array([2, 1_100_000], &job(1));
    check_counting_array([250, 260, 37], &job(2));
}

#[test]
#[cfg(feature = "gpu")]
fn fields_on_a_gpu_are_read_and_written() {
    check_counting_array([9, 8, 7], &job(3).device(DeviceKind::Gpu));
}

#[test]
fn complex_files_need_complex_fields() {
    let data: Vec<_> = [1.0f32, -2.0, 3.5, 4.0].iter().flat_map(|x| x.to_be_bytes()).collect();
    let file = npy::file(">c8", &[2], &data);
    let expected = [Complex::new(1.0, -2.0), Complex::new(3.5, 4.0)];
    assert_eq!(read::<Complex<f64>, 1>(&file, &job(1)).unwrap(), expected);
    assert_refused(read::<f64, 1>(&file, &job(2)), "imaginary parts");
    let real = read::<Complex<f32>, 1>(&npy::file("|u1", &[2], &[7, 9]), &job(1));
    assert_eq!(real.unwrap(), [Complex::new(7.0, 0.0), Complex::new(9.0, 0.0)]);
}

#[test]
fn a_field_is_written_in_its_own_type() {
    fn check<T: Element>(value: T, descriptor: &str, bytes: &[u8]) {
        let folder = tempdir().unwrap();
        let path = folder.path().join("out.npy");
        let write = |context: &Context| {
            write_npy(&path, &Field::from_fn(&Layout::builder([2]).build(context)?, |_| value)?)
        };
        job(1).try_run(write).unwrap();
        assert_eq!(npy::data_of(&path, descriptor, &[2]), bytes.repeat(2));
    }
    check(0.1f32, "<f4", &0.1f32.to_le_bytes());
    check(-3i32, "<i4", &(-3i32).to_le_bytes());
    check(5usize, "<u8", &5u64.to_le_bytes());
    check(Complex::new(1.0, 2.0), "<c16", &[1f64.to_le_bytes(), 2f64.to_le_bytes()].concat());
}

#[test]
fn values_that_a_field_cannot_hold_are_refused_with_their_cell() {
    let ending_in = |last: f64| npy::of_f64(&[2, 3], &[0.0, 1.0, 2.0, 3.0, 4.0, last]);
    assert_eq!(read::<i32, 2>(&ending_in(-5.0), &job(3)).unwrap(), [0, 1, 2, 3, 4, -5]);
    for lossy in [0.5, f64::NAN, f64::INFINITY, 2f64.powi(63), 1e300] {
        assert_refused(read::<i64, 2>(&ending_in(lossy), &job(3)), "cell [1, 2] is ");
    }
    assert_refused(read::<u32, 2>(&ending_in(-1.0), &job(3)), "-1.0, which u32 cannot hold");
    assert_refused(read::<f32, 2>(&ending_in(1e39), &job(3)), "1e39, which f32 cannot hold");
    assert!(read::<f32, 2>(&ending_in(f64::NAN), &job(3)).unwrap()[5].is_nan());
    assert_refused(read::<i64, 1>(&npy::file("<u8", &[1], &[255; 8]), &job(1)), "i64 cannot hold");
    let fortran =
        npy::with_header(1, &npy::dictionary("|i1", true, &[2, 3]), &[0, 0, 0, 0, 255, 0]);
    assert_refused(read::<u64, 2>(&fortran, &job(1)), "cell [0, 2] is -1");
}

#[test]
fn unusable_files_are_refused_on_all_ranks() {
    for (bytes, words) in npy::bad_files() {
        assert_refused(read::<f64, 1>(&bytes, &job(2)), words);
    }
    let folder = tempdir().unwrap();
    assert_refused(read_file::<f64, 1>(folder.path(), &job(2)), "is a folder");
    assert_refused(read_file::<f64, 1>(&folder.path().join("no.npy"), &job(2)), "no such file");
}

#[test]
fn a_layout_of_another_shape_is_refused() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("in.npy");
    fs::write(&path, npy::of_f64(&[2, 3], &[0.0; 6])).unwrap();
    let result = job(2).try_run(|context| {
        NpyFile::open(context, &path)?.read::<f64, 2>(&Layout::builder([3, 2]).build(context)?)
    });
    assert_refused(result, "its shape is [2, 3] and the layout's is [3, 2]");
}

#[test]
fn files_written_by_numpy_load() {
    let example = |name: &str| {
        npy::outside_data(Path::new(env!("CARGO_MANIFEST_DIR")), &format!("example_{name}.npy"))
    };
    let counting: Vec<_> = (0..24).map(f64::from).collect();
    for path in
        ["f64_big_endian_standard", "f64_little_endian_fortran"].iter().flat_map(|n| example(n))
    {
        assert_eq!(read_file::<f64, 3>(&path, &job(3)).unwrap(), counting);
    }
    if let Some(path) = example("c64_little_endian_standard") {
        let values = read_file::<Complex<f64>, 3>(&path, &job(3)).unwrap();
        assert_eq!(values.iter().map(|z| z.re).collect::<Vec<_>>(), counting);
        let bytes = fs::read(&path).unwrap();
        assert_eq!(bytemuck::cast_slice::<_, u8>(&values), &bytes[bytes.len() - 24 * 16..]);
    }
}

#[test]
fn the_axes_of_a_cell_follow_those_of_the_grid() {
    type Cell = [Vector<i32, 3>; 2];
    let (shape, counting) = ([4, 5, 2, 3], Vec::from_iter(0..120i32));
    let cells: &[Cell] = bytemuck::cast_slice(&counting);
    let data = Vec::from_iter(counting.iter().flat_map(|n| n.to_le_bytes()));
    assert_eq!(read::<Cell, 2>(&npy::file("<i4", &shape, &data), &job(3)).unwrap(), cells);
    let reordered = Vec::from_iter(npy::fortran_order(&shape).map(|n| n as u8));
    let fortran = npy::with_header(1, &npy::dictionary("|u1", true, &shape), &reordered);
    assert_eq!(read::<Cell, 2>(&fortran, &job(3)).unwrap(), cells);
    assert_refused(read::<[i32; 6], 2>(&fortran, &job(3)), "followed by [6] for the components");

    let folder = tempdir().unwrap();
    let path = folder.path().join("out.npy");
    let write = |context: &Context| {
        let layout = Layout::builder([4, 5]).build(context)?;
        write_npy(&path, &Field::from_fn(&layout, |i| cells[position([4, 5], i)])?)
    };
    job(3).try_run(write).unwrap();
    assert_eq!(npy::data_of(&path, "<i4", &shape), data);
}
