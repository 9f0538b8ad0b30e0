//! Turns the faults that a loop has reported into errors.

use super::binding::Needs;
use super::container::Species;
use super::migrate::Status;
use crate::dispatch::capture::arguments::Arguments;
use crate::dispatch::plan::particles::status;
use crate::error::{Result, bail};

impl Species {
    /// The error for the first of the faults in `status`, while its particle is still in its slot.
    pub(super) fn first_fault(
        &mut self,
        label: &str,
        arguments: &Arguments,
        needs: &Needs,
        status: &Status,
    ) -> Result<()> {
        let Some(word) = (status::NOT_FINITE..status::WORDS).find(|&word| status[word] != 0) else {
            return Ok(());
        };
        let mut row = Vec::<u64>::new();
        let slot = !status[word] as usize;
        self.workspace.rows.read(&self.columns, slot, 1, &mut |read| row.extend(read))?;
        let position = self.position_in(&row);
        let particle =
            format!("kernel `{label}`: particle {}, which is now at {position:?},", row[0]);
        let Some(number) =
            (0..needs.stencils.len()).rfind(|&number| status::outside(number) <= word)
        else {
            bail!(
                KernelFault,
                "{particle} has a position that is not finite; it is kept, so set it or remove it"
            );
        };
        let port = &arguments.ports[needs.stencils[number].port];
        let mesh = self.layout.mesh();
        let name = port.name;
        let origin = &mesh.origin[self.layout.axes()];
        let size = &mesh.size()[self.layout.axes()];
        let stencil = &needs.stencils[number];
        match port.bound() {
            Some(_) if stencil.is_current() && stencil.first_component == 1 => bail!(
                KernelFault,
                "{particle} deposits to `{name}` a path that is not finite, or longer than a cell of {:?}; take a shorter time step",
                &mesh.spacing[self.layout.axes()]
            ),
            Some(bound) if word == status::above_bound(number) => bail!(
                KernelFault,
                "{particle} deposits to `{name}` an amount that is NaN or above its bound of {bound}; give a bound that holds for all"
            ),
            Some(_) if stencil.is_current() => bail!(
                KernelFault,
                "{particle} deposits to `{name}` a path that starts beyond its rank's cells {}, or leaves through an open face; \
                 start at the position that it had, and make the faces reflecting or absorbing",
                self.layout.shown(self.layout.owned())
            ),
            Some(_) => bail!(
                KernelFault,
                "{particle} deposits to `{name}` at a point that is not finite, or outside the domain of size {size:?} from \
                 {origin:?}; make the faces reflecting or absorbing"
            ),
            None => bail!(
                KernelFault,
                "{particle} gathers from `{name}` at a point that is not finite, or beyond the ghosts of its rank's cells {}; \
                 gather before it moves, widen the ghosts, or keep it in the domain",
                self.layout.shown(self.layout.owned())
            ),
        }
    }
}
