//! Fourier, sine and cosine transforms, on every back end.

mod definitions;
mod direct;
mod ranks;
mod refusals;
