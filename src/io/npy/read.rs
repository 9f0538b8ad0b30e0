//! Reading a field, each rank its own cells.

use std::any::type_name;
use std::fs::File;
use std::path::{Path, PathBuf};

use ndarray::{ArrayViewD, ArrayViewMutD, Axis, Slice};

use super::element::{Cell, Misfit};
use super::header::Header;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result, bail, error};
use crate::field::{Field, Layout};
use crate::io::input::{cannot_read, open_regular, rank_0_first};
use crate::io::slab::{StoredArray, slabs};
use crate::kernel::value::CellValue;
use crate::layout::{Index, IndexBox};

/// A Fortran file's slowest axis is a field's fastest. With this many cells of it in a slab, whole
/// cache lines of the field are written.
const FORTRAN_DEPTH: usize = 32;

/// The cells that are transposed at once, so that both sides stay in the cache.
const TILE_CELLS: usize = 4096;

/// A `.npy` file that is open on every rank.
///
/// It may have 1 to 6 dimensions, either byte order, and C or Fortran order. Its numbers may be
/// booleans, integers, or real or complex floats of up to 64 bits a part.
///
/// ```
/// use halofield::io::{NpyFile, write_npy};
/// use halofield::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("heights.npy");
/// Job::new().ranks(2).try_run(|context| {
///     let layout = Layout::builder([4, 6]).build(context)?;
///     write_npy(&path, &Field::from_fn(&layout, |i| i[0] * i[1])?)?;
///
///     let file = NpyFile::open(context, &path)?;
///     assert_eq!(file.shape(), [4, 6]);
///     let heights: Field<f64, 2> = file.read(&layout)?;
///     assert_eq!(heights.max()?, 15.0);
///     Ok(())
/// })?;
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Debug)]
pub struct NpyFile {
    path: PathBuf,
    file: File,
    header: Header,
}

impl NpyFile {
    /// Opens the file and checks its header against its size. Collective.
    ///
    /// # Errors
    /// [`InvalidInput`](ErrorKind::InvalidInput) on all ranks if one cannot open the file, or if it
    /// is not a whole `.npy` file of numbers with 1 to 6 dimensions and at least one cell.
    pub fn open(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let opened = rank_0_first(context.communicator(), || Self::open_here(path))
            .map_err(|cause| cannot_read(path, Error::new(ErrorKind::InvalidInput, cause)));
        context.communicator().agree(opened)
    }

    fn open_here(path: &Path) -> Result<Self> {
        let file = open_regular(path, "a .npy file")?;
        Ok(Self { path: path.to_owned(), header: Header::read(&file)?, file })
    }

    /// The cells along each axis, as NumPy gives them, whatever their order in the file.
    pub fn shape(&self) -> &[usize] {
        &self.header.shape
    }

    /// Whether the numbers are complex, so that only a complex field can take them.
    pub fn is_complex(&self) -> bool {
        self.header.stored_type.is_complex
    }

    /// A new field with the file's values. Collective.
    ///
    /// Each rank reads its own cells, a few megabytes at a time. Numbers are rounded to a float
    /// type, and must fit an integer type exactly. The last axes of the file are those of `T`, if it
    /// is a vector or an array.
    ///
    /// # Errors
    /// The same on all ranks: [`InvalidInput`](ErrorKind::InvalidInput) if the layout has another
    /// shape, the file is complex and `T` is not, or a value does not fit `T`;
    /// [`Io`](ErrorKind::Io) if reading fails; and those of [`Field::zeros`].
    pub fn read<T: CellValue, const D: usize>(&self, layout: &Layout<D>) -> Result<Field<T, D>> {
        let field = self.read_here(layout).map_err(|error| cannot_read(&self.path, error));
        layout.context().communicator().agree(field)
    }

    fn read_here<T: CellValue, const D: usize>(&self, layout: &Layout<D>) -> Result<Field<T, D>> {
        self.check_fits::<T>(&layout.domain().shape())?;
        let mut field = Field::zeros(layout)?;
        let Header { stored_type, is_fortran, bytes: offset, .. } = self.header;
        let shape = self.swap_box_axes(layout.domain()).shape();
        let axes = Cell::of::<T>().axes;
        let cell_bytes = axes.iter().product::<usize>() * stored_type.bytes;
        let element_bytes = if is_fortran { stored_type.bytes } else { cell_bytes };
        let stored = StoredArray { offset, shape, element_bytes };
        let owned = self.swap_box_axes(layout.owned());
        let depth = if is_fortran { FORTRAN_DEPTH } else { 1 };
        let widest = cell_bytes.max(size_of::<T>());

        let (mut bytes, mut decoded, mut arranged) = (Vec::new(), Vec::new(), Vec::new());
        for slab in slabs(stored.with_small_gaps(owned), widest, depth) {
            bytes.resize(slab.len() * cell_bytes, 0);
            if element_bytes == cell_bytes {
                stored.read(&self.file, slab, &mut bytes)?;
            } else {
                self.interleave(stored, slab, &axes, &mut bytes)?;
            }
            decoded.resize(slab.len(), T::zeroed());
            stored_type.decode(&bytes, &mut decoded).map_err(|misfit| {
                misfit_error::<T, D>(self.swap_axes(slab.nth(misfit.position)), misfit)
            })?;
            let wanted = slab.intersection(&owned);
            if wanted == slab && !is_fortran {
                field.copy_from_slice(slab, &decoded)?;
            } else if !wanted.is_empty() {
                self.arrange(&decoded, slab, wanted, &mut arranged)?;
                field.copy_from_slice(self.swap_box_axes(wanted), &arranged)?;
            }
        }
        Ok(field)
    }

    /// Reads the cells of a Fortran file that has a whole array for each component.
    fn interleave<const D: usize>(
        &self,
        first: StoredArray<D>,
        slab: IndexBox<D>,
        axes: &[usize],
        bytes: &mut [u8],
    ) -> Result<()> {
        let (width, count) = (first.element_bytes, axes.iter().product::<usize>());
        let mut numbers = vec![0; slab.len() * width];
        for stored in 0..count {
            let offset =
                first.offset + (stored * first.shape.iter().product::<usize>() * width) as u64;
            StoredArray { offset, ..first }.read(&self.file, slab, &mut numbers)?;
            let (component, _) =
                axes.iter().fold((0, stored), |(at, rest), n| (at * n + rest % n, rest / n));
            for (cell, number) in bytes.chunks_mut(count * width).zip(numbers.chunks(width)) {
                cell[component * width..][..width].copy_from_slice(number);
            }
        }
        Ok(())
    }

    fn check_fits<T: CellValue>(&self, grid: &[usize]) -> Result<()> {
        let cell = Cell::of::<T>();
        if self.shape() != [grid, &cell.axes].concat() {
            let then = match &cell.axes[..] {
                [] => String::new(),
                axes => format!(", followed by {axes:?} for the components"),
            };
            bail!(
                InvalidInput,
                "its shape is {:?} and the layout's is {grid:?}{then}; build the layout from its \
                 shape",
                self.shape()
            );
        }
        if self.is_complex() && !cell.is_complex {
            bail!(
                InvalidInput,
                "it holds complex numbers, whose imaginary parts a field of {} would lose; read \
                 it into a complex field, or save its real part",
                type_name::<T>()
            );
        }
        Ok(())
    }

    /// Picks the cells `wanted` from the `values` of `slab`, and puts them in a field's order.
    fn arrange<T: CellValue, const D: usize>(
        &self,
        values: &[T],
        slab: IndexBox<D>,
        wanted: IndexBox<D>,
        arranged: &mut Vec<T>,
    ) -> Result<()> {
        let within = wanted.shifted(-slab.begin());
        let range =
            |axis: usize| Slice::from(within.begin()[axis] as usize..within.end()[axis] as usize);
        let mut from = ArrayViewD::from_shape(&slab.shape()[..], values).map_err(Error::other)?;
        from.slice_each_axis_inplace(|axis| range(axis.axis.index()));
        let from = if self.header.is_fortran { from.reversed_axes() } else { from };
        arranged.resize(wanted.len(), T::zeroed());
        let to = ArrayViewMutD::from_shape(from.shape(), arranged).map_err(Error::other)?;
        copy_in_tiles(from, to);
        Ok(())
    }

    /// Goes from a field's axes to the file's, or back: a Fortran array is the row-major array
    /// with its axes reversed.
    fn swap_axes<const D: usize>(&self, mut cell: Index<D>) -> Index<D> {
        if self.header.is_fortran {
            cell.0.reverse();
        }
        cell
    }

    fn swap_box_axes<const D: usize>(&self, cells: IndexBox<D>) -> IndexBox<D> {
        IndexBox::between(self.swap_axes(cells.begin()), self.swap_axes(cells.end()))
    }
}

fn copy_in_tiles<T: Copy>(from: ArrayViewD<T>, mut to: ArrayViewMutD<T>) {
    let longest = (0..from.ndim()).map(Axis).rev().max_by_key(|&axis| from.len_of(axis));
    let Some(axis) = longest.filter(|_| from.len() > TILE_CELLS) else { return to.assign(&from) };
    let middle = from.len_of(axis) / 2;
    let (from, to) = (from.split_at(axis, middle), to.split_at(axis, middle));
    copy_in_tiles(from.0, to.0);
    copy_in_tiles(from.1, to.1);
}

fn misfit_error<T: CellValue, const D: usize>(cell: Index<D>, misfit: Misfit) -> Error {
    let (value, name) = (misfit.value, type_name::<T>());
    error!(InvalidInput, "cell {cell} is {value}, which {name} cannot hold; read it as f64")
}
