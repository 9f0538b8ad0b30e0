//! The layout of a raking grid in a group's shared memory.

use crate::error::{Result, bail};

/// Where a group's threads put their values so that a few of them can rake them together, each
/// through a segment of its own, with few conflicts between the memory's banks.
///
/// ```
/// use halofield::RakingLayout;
///
/// let layout = RakingLayout::new(128, 32, 32)?;
/// assert_eq!((layout.segment_length(), layout.raking_threads()), (4, 32));
/// assert_eq!((layout.placement(6), layout.raking_offset(1)), (7, 5));
/// # Ok::<(), halofield::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RakingLayout {
    threads: usize,
    subgroup_width: usize,
    banks: usize,
}

impl RakingLayout {
    /// The layout for so many threads, in subgroups of this width, on a memory with these banks.
    ///
    /// # Errors
    /// If one of them is 0, or above 2^20.
    pub fn new(threads: usize, subgroup_width: usize, banks: usize) -> Result<Self> {
        if [threads, subgroup_width, banks].iter().any(|count| !(1..=1 << 20).contains(count)) {
            bail!(
                InvalidInput,
                "a raking layout for {threads} threads, subgroups of {subgroup_width} and {banks} \
                 banks: each must be from 1 to 2^20"
            );
        }
        Ok(Self { threads, subgroup_width, banks })
    }

    fn most_raking_threads(&self) -> usize {
        self.threads.min(self.subgroup_width)
    }

    /// The values that one raking thread goes through.
    pub fn segment_length(&self) -> usize {
        self.threads.div_ceil(self.most_raking_threads())
    }

    /// The threads that rake.
    pub fn raking_threads(&self) -> usize {
        self.threads.div_ceil(self.segment_length())
    }

    /// Whether raking threads would meet in a bank without padding.
    pub fn has_conflicts(&self) -> bool {
        self.banks.is_multiple_of(self.segment_length())
    }

    /// How many raking threads would share a bank without padding; 1 means none do.
    pub fn conflict_degree(&self) -> usize {
        let degree = self.most_raking_threads() * self.segment_length() / self.banks;
        if self.has_conflicts() { degree.max(1) } else { 1 }
    }

    /// The unused cells after each segment: one, if the segment is even and longer than 2.
    pub fn padding(&self) -> usize {
        usize::from(self.segment_length() > 2 && self.segment_length().is_multiple_of(2))
    }

    /// The cells of the whole grid.
    pub fn grid_cells(&self) -> usize {
        self.raking_offset(self.raking_threads())
    }

    /// Whether the last segment is not full, so that raking must test for its end.
    pub fn needs_guards(&self) -> bool {
        !self.threads.is_multiple_of(self.raking_threads())
    }

    /// The cell in which `thread` puts its value.
    pub fn placement(&self, thread: usize) -> usize {
        thread + thread / self.segment_length() * self.padding()
    }

    /// The first cell of the segment that `thread` rakes.
    pub fn raking_offset(&self, thread: usize) -> usize {
        thread * (self.segment_length() + self.padding())
    }
}
