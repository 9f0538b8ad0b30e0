//! Copies between layouts, balancing, comparing and printing, on every back end.

mod balance;
mod compare;
mod copies;
mod print;
mod refusals;
