//! Bad arguments are refused on all ranks alike, and change nothing.

use std::fmt::Debug;

use halofield::prelude::*;
use halofield::{ErrorKind, Result};

use crate::harness::{Backend, assert_error};
use crate::samples::{assert_cells, field_of, sample, sample_field};

cases!([serial]:
    copies_need_matching_points_and_boxes_within_the_domains,
    parts_must_exist,
    ranks_must_give_the_same_arguments,
    layouts_must_share_a_communicator,
);
cases!(bad_weights_are_named, a_refused_move_changes_nothing);
cases!([gpu]: a_fault_on_one_rank_stops_a_move_on_all);

#[track_caller]
fn assert_refused<T: Debug>(outcome: Result<T>, parts: &[&str]) {
    assert_error(outcome, ErrorKind::InvalidInput, parts);
}

/// Runs `body` on three ranks with a field of 6 by 4 cells, which must be the same afterwards.
fn with_field(
    backend: &Backend,
    body: impl Fn(&Context, &mut Field<i64, 2>) -> Result<()> + Sync,
) -> Result<()> {
    let checked = backend.on_ranks(3, |context| {
        let layout = Layout::builder([6, 4]).build(context)?;
        let mut u = sample_field(&layout, 1)?;
        body(context, &mut u)?;
        assert_eq!(u.layout().partition(), layout.partition());
        assert_cells(&u, &|i| sample(i, 1))
    });
    checked.map(drop)
}

fn columns(context: &Context) -> Result<Layout<2>> {
    Layout::builder([6, 4]).splittable([false, true]).build(context)
}

fn copies_need_matching_points_and_boxes_within_the_domains(backend: &Backend) -> Result<()> {
    with_field(backend, |context, u| {
        let v = Field::zeros(&Layout::builder([5, 3]).build(context)?)?;
        let both = [u.layout(), v.layout()].map(|layout| format!("{layout:?}"));
        assert_refused(u.copy_from(&v), &["different shapes", &both[0], &both[1]]);
        let nodes = Field::zeros(&v.layout().with_centring(Centring::NODE))?;
        assert_refused(u.copy_from(&nodes), &["different centrings", "at nodes", &both[0]]);

        let beyond = IndexBox::new([-1, 0], [2, 2])?;
        assert_refused(u.copy_box_from([0, 0], &v, beyond), &["[-1..2, 0..2]", "[0..5, 0..3]"]);
        for at in [2, -1, i64::MAX, i64::MIN] {
            let outcome = u.copy_box_from([1, at], &v, v.layout().domain());
            assert_refused(outcome, &["shape [5, 3]", "[0..6, 0..4]", "axis 1"]);
        }
        Ok(())
    })
}

fn parts_must_exist(backend: &Backend) -> Result<()> {
    with_field(backend, |_, u| {
        assert_refused(
            u.sub_field(IndexBox::new([0, 0], [7, 4])?),
            &["[0..7, 0..4] is not within"],
        );
        assert_refused(u.sub_field(IndexBox::new([2, 0], [2, 4])?), &["[2..2, 0..4] is empty"]);
        let faces = Field::<i64, 2>::zeros(&u.layout().with_centring(Centring::face(1)))?;
        let wall = IndexBox::new([0, 4], [6, 5])?;
        assert_refused(faces.sub_field(wall), &["nodal axis 1", "`slice`"]);

        assert_refused(u.slice::<1>(2, 0), &["no axis 2", "0 to 1"]);
        assert_refused(u.slice::<1>(1, 4), &["no plane 4 on axis 1", "0 to 3"]);
        let row = u.slice::<1>(0, 5)?;
        assert_refused(u.set_slice(usize::MAX, 0, &row), &["no axis"]);
        assert_refused(u.set_slice(0, -1, &row), &["no plane -1"]);
        assert_refused(u.set_slice(1, 0, &row), &["[0..4] on 3 ranks", "shape [6]"]);
        let nodes = faces.slice::<1>(0, 0)?.sub_field(IndexBox::new(0, 4)?)?;
        assert_refused(u.set_slice(0, 0, &nodes), &["at nodes", "shape [4] at cell centres"]);
        Ok(())
    })
}

fn ranks_must_give_the_same_arguments(backend: &Backend) -> Result<()> {
    with_field(backend, |context, u| {
        let (odd, parts) = (usize::from(context.rank() == 2), ["same arguments", "rank 2"]);
        let layouts = [u.layout().clone(), columns(context)?];
        let (mut v, row) = (Field::zeros(&layouts[odd])?, u.slice::<1>(0, 0)?);
        let (mut w, corner) = (u.zeros_like()?, IndexBox::from_shape([2, 2 + odd])?);
        assert_refused(u.copy_from(&v), &parts);
        assert_refused(u.copy_box_from([0, 0], &w, corner), &["[0..2, 0..2]", "[0..2, 0..3]"]);
        assert_refused(u.copy_box_from([odd as i64, 0], &w, IndexBox::from_shape([1; 2])?), &parts);
        assert_refused(u.sub_field(corner), &parts);
        assert_refused(u.slice::<1>(odd, 1), &parts);
        assert_refused(u.set_slice(0, 9 * odd as i64, &row), &parts);
        assert_refused(layouts[0].balanced(&v), &parts);
        assert_refused(u.move_to(&layouts[odd]), &parts);
        assert_refused(repartition(&layouts[1], &mut [u, &mut v]), &parts);
        let list: &mut [&mut dyn halofield::Movable<2>] = &mut [u, &mut w];
        assert_refused(repartition(&layouts[1], &mut list[odd..]), &parts);
        Ok(())
    })
}

fn layouts_must_share_a_communicator(backend: &Backend) -> Result<()> {
    with_field(backend, |context, u| {
        let backwards = context.communicator().split(0, 9 - context.rank())?;
        let v = Field::zeros(&columns(&Context::new(backwards, Device::serial())?)?)?;
        let parts = ["different communicators"];
        assert_refused(u.copy_from(&v), &parts);
        assert_refused(u.copy_box_from([0, 0], &v, v.layout().domain()), &parts);
        assert_refused(u.set_slice(0, 0, &v.slice::<1>(0, 0)?), &parts);
        assert_refused(u.layout().balanced(&v), &parts);
        assert_refused(u.move_to(v.layout()), &parts);
        Ok(())
    })
}

fn bad_weights_are_named(backend: &Backend) -> Result<()> {
    with_field(backend, |context, u| {
        let (layout, cell) = (u.layout(), Index([5, 2]));
        for bad in [-0.5, f64::NAN, f64::INFINITY] {
            let weight = field_of(layout, &|i| if i == cell { bad } else { 1.0 })?;
            assert_refused(layout.balanced(&weight), &[&format!("cell [5, 2] is {bad}")]);
        }
        let weight = field_of(layout, &|i| if i == cell { -3_i64 } else { 0 })?;
        assert_refused(layout.balanced(&weight), &["cell [5, 2] is -3"]);
        let stretched = Layout::builder([6, 4]).spacing([2.0, 1.0]).build(context)?;
        for other in [stretched, layout.with_centring(Centring::NODE)] {
            let outcome = layout.balanced(&Field::<f64, 2>::zeros(&other)?);
            assert_refused(outcome, &[&format!("{other:?}"), "cell centre of the same mesh"]);
        }
        Ok(())
    })
}

fn a_refused_move_changes_nothing(backend: &Backend) -> Result<()> {
    with_field(backend, |context, u| {
        let shifted = Layout::builder([6, 4]).origin([1.0, 0.0]).build(context)?;
        assert_refused(u.move_to(&shifted), &["origin [1.0, 0.0]", "`copy_from`"]);
        let torus = Layout::builder([6, 4]).periodic([true; 2]).build(context)?;
        assert_refused(u.move_to(&torus), &["periodic on axes [0, 1]", "must be the same"]);

        // The first could move, but the second cannot.
        let mut v = Field::<f64, 2>::zeros(&shifted)?;
        assert_refused(repartition(&columns(context)?, &mut [u, &mut v]), &["cannot move"]);
        Ok(())
    })
}

/// Launches a kernel whose failure a GPU reports at its next read.
#[cfg(feature = "gpu")]
pub(crate) fn leave_a_fault(context: &Context) -> Result<()> {
    let mut u = Field::<i64, 1>::zeros(&Layout::builder([2]).build(context)?)?;
    parallel_for("divide", u.owned(), kernel!(|i| u[i] = 1 / u[i]))
}

#[cfg(feature = "gpu")]
fn a_fault_on_one_rank_stops_a_move_on_all(backend: &Backend) -> Result<()> {
    let checked = backend.job(2).try_run(|context| {
        let rows = Layout::builder([6, 4]).build(context)?;
        let mut u = sample_field::<i64, 2>(&rows, 1)?;
        if context.rank() == 1 {
            leave_a_fault(&Context::new(Communicator::single(), context.device().clone())?)?;
        }
        assert_error(u.move_to(&columns(context)?), ErrorKind::KernelFault, &["`divide`"]);
        assert_eq!(u.owned(), rows.owned());
        assert_cells(&u, &|i| sample(i, 1))
    });
    checked.map(drop)
}
