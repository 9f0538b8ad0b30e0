use halofield::prelude::*;

fn during_a_halo_fill(mut u: Field<f64, 2>) -> halofield::Result<()> {
    let pending = Halo::of(&u).start()?;
    u.fill(1.0)?;
    pending.finish()
}

fn dropped_during_a_halo_fill(u: Field<f64, 2>) -> halofield::Result<()> {
    let pending = Halo::of(&u).start()?;
    drop(u);
    pending.finish()
}

fn before_its_kernel_is_launched(mut u: Field<f64, 2>) -> halofield::Result<f64> {
    let read = kernel!(|i| u[i]);
    u.fill(1.0)?;
    stencil_reduce("late", Sum, read)
}

fn under_a_view_of_its_ghosts(mut u: Field<f64, 2>) -> halofield::Result<f64> {
    let ghosts = u.view_with_ghosts()?;
    u.fill(1.0)?;
    Ok(ghosts.view()[[0, 0]])
}

fn main() {}
