//! Expressions, their reductions and their derivatives, against plain loops and theory.

mod centring;
mod derivatives;
mod mistakes;
mod pointwise;
mod reductions;
mod staggered;
mod support;
