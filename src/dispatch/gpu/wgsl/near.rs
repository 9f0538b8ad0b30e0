//! Lets a kernel's body take the stepped field from variables, and leave its result in others.

use std::collections::BTreeMap;

use super::function::{FunctionWriter, emit};
use super::{Shader, joined, type_name};
use crate::dispatch::plan::fusion::Fusion;
use crate::dispatch::plan::launch::Launch;
use crate::kernel::program::{Access, ArrayType, Operand, Variable};
use crate::kernel::reach::loads_of;
use crate::layout::{AXES, WideIndex};

/// A load whose offset depends on data chooses among at most so many cells.
const MOST_CHOICES: usize = 9;

#[derive(Clone)]
pub(in crate::dispatch::gpu) struct NearReads {
    pub(super) dimensions: usize,
    /// One of the arrays that stand for the stepped field, and the kernel's output.
    pub(super) arrays: [(usize, ArrayType); 2],
    pub(super) may_stop: bool,
    /// Each offset and component that is read.
    pub(super) numbers: Vec<(WideIndex, usize)>,
    /// By the first variable of a load, the offsets that it may have.
    loads: BTreeMap<Variable, Vec<WideIndex>>,
}

impl NearReads {
    pub(in crate::dispatch::gpu) fn of(launch: &Launch, fusion: &Fusion) -> Option<Self> {
        let program = &launch.typed.as_ref()?.program;
        let input = *fusion.stepped.first()?;
        let output = launch.arrays().iter().position(|array| array.ty.access == Access::Own)?;
        let components = program.arrays[input].element.components().1;
        let (mut numbers, mut loads) = (Vec::new(), BTreeMap::new());
        for (array, first, read) in loads_of(program, &launch.arguments.parameters) {
            if fusion.stepped.contains(&array) {
                let offsets = read.offsets().filter(|offsets| offsets.len() <= MOST_CHOICES)?;
                let used =
                    (0..components).filter(|&n| read.components.unbounded_shr(n as u32) & 1 == 1);
                numbers.extend(used.flat_map(|n| offsets.iter().map(move |offset| (offset, n))));
                loads.insert(first, offsets.iter().collect());
            }
        }
        numbers.sort_by_key(|(offset, component)| (offset.0, *component));
        numbers.dedup();
        let arrays = [input, output].map(|array| (array, program.arrays[array]));
        let (dimensions, may_stop) = (launch.dimensions, program.may_stop());
        Some(Self { dimensions, arrays, may_stop, numbers, loads })
    }

    /// All that the shader has built in of them.
    pub(super) fn settings(&self) -> impl Iterator<Item = usize> {
        let offsets = self.loads.values().flat_map(|offsets| {
            let numbers = offsets.iter().flat_map(|offset| offset.0).map(|along| along as usize);
            [offsets.len()].into_iter().chain(numbers)
        });
        self.loads.keys().copied().chain(offsets)
    }
}

impl Shader {
    /// The kernel is to read `near_{n}` for each of the `numbers`, and to set `result_{n}`.
    pub(in crate::dispatch::gpu) fn take_from_variables(&mut self, reads: &NearReads) {
        let (scalar, components) = reads.arrays[0].1.element.components();
        let near = (0..reads.numbers.len()).map(|n| format!("near_{n}"));
        let names = near.chain((0..components).map(|n| format!("result_{n}")));
        self.add(joined(
            names.map(|name| format!("var<private> {name}: {};", type_name(scalar))),
            "\n",
        ));
        self.near_reads = Some(reads.clone());
    }
}

impl FunctionWriter<'_> {
    /// Writes a load if it is of the stepped field, and tells whether it is.
    pub(super) fn load_near(&mut self, index: &[Operand], components: &[Variable]) -> bool {
        let Some(reads) = self.shader.near_reads.clone() else { return false };
        let Some(offsets) = components.first().and_then(|first| reads.loads.get(first)) else {
            return false;
        };
        for (component, &variable) in components.iter().enumerate() {
            if !self.is_live[variable] {
                continue;
            }
            let near = |offset| {
                let number = reads.numbers.iter().position(|&known| known == (offset, component));
                format!("near_{}", number.expect("all that is used has a variable"))
            };
            let value = offsets[1..].iter().fold(near(offsets[0]), |other, &offset| {
                let is_at = (AXES - index.len()..).zip(index).map(|(axis, &along)| {
                    format!("({} - at[{axis}] == {}li)", self.operand(along), offset[axis])
                });
                format!("select({other}, {}, {})", near(offset), joined(is_at, " & "))
            });
            emit!(self, "let v{variable} = {value};");
        }
        true
    }
}
