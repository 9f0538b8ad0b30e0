//! `Debug` shows this rank's values as ndarray would.

use halofield::Result;
use halofield::prelude::*;

use crate::harness::Backend;
use crate::samples::{field_of, sample, sample_field};

cases!(
    small_fields_print_as_in_ndarray,
    long_axes_are_elided,
    eight_dimensions_stay_short,
    each_rank_prints_its_own_cells_alone,
);
cases!([gpu]: a_fault_is_shown_and_not_lost);

fn below_the_header(text: String) -> String {
    text.split_once('\n').expect("values follow the header").1.into()
}

fn small_fields_print_as_in_ndarray(context: &Context) -> Result<()> {
    let layout = Layout::builder([2, 3, 9]).build(context)?;
    let u = field_of(&layout, &|i| sample::<f64, 3>(i, 1) / 7.0)?;
    let expected = format!("Field<f64> on {layout:?}\n{:.3}", u.to_local()?);
    assert_eq!(format!("{u:.3?}"), expected);
    Ok(())
}

fn long_axes_are_elided(context: &Context) -> Result<()> {
    let u = field_of(&Layout::builder([7, 90]).build(context)?, &|i| 100 * i[0] + i[1])?;
    let expected = "\
[[  0,   1,   2, ...,  87,  88,  89],
 [100, 101, 102, ..., 187, 188, 189],
 [200, 201, 202, ..., 287, 288, 289],
 ...,
 [400, 401, 402, ..., 487, 488, 489],
 [500, 501, 502, ..., 587, 588, 589],
 [600, 601, 602, ..., 687, 688, 689]]";
    assert_eq!(below_the_header(format!("{u:3?}")), expected);
    Ok(())
}

fn eight_dimensions_stay_short(context: &Context) -> Result<()> {
    let layout = Layout::builder([3, 3, 3, 3, 3, 3, 3, 7]).ghost_width(0).build(context)?;
    let u = sample_field::<u32, 8>(&layout, 1)?;
    let text = below_the_header(format!("{u:?}"));
    let shown: Vec<u32> = text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
    let corners = layout.domain().strided([2, 2, 2, 2, 2, 2, 2, 6])?.iter();
    assert_eq!(shown, corners.map(|i| sample(i, 1)).collect::<Vec<u32>>());
    Ok(())
}

fn each_rank_prints_its_own_cells_alone(backend: &Backend) -> Result<()> {
    let texts = backend.on_ranks(4, |context| {
        let u = field_of(&Layout::builder([3]).build(context)?, &|i| 7 * i[0])?;
        Ok((context.rank() >= 2).then(|| below_the_header(format!("{u:?}"))))
    })?;
    let texts: Vec<_> = texts.into_iter().flatten().collect();
    assert_eq!(texts, ["rank 2 owns [2..3]:\n[14]", "rank 3 owns no cells"]);
    Ok(())
}

#[cfg(feature = "gpu")]
fn a_fault_is_shown_and_not_lost(backend: &Backend) -> Result<()> {
    let context = backend.private_context()?;
    let u = sample_field::<i64, 1>(&Layout::builder([3]).build(&context)?, 1)?;
    super::refusals::leave_a_fault(&context)?;
    let text = below_the_header(format!("{u:?}"));
    assert!(text.starts_with("the values cannot be read: kernel `divide`"), "{text}");
    assert_eq!(u.to_local().unwrap_err().kind(), halofield::ErrorKind::KernelFault);
    u.to_local().map(drop)
}
