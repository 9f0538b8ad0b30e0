//! The procedural macros of halofield. They handle syntax only; use them through that crate,
//! which documents them.

// Their documentation is at the re-exports, where its examples can run.
#![allow(missing_docs)]

mod helper;
mod kernel;
mod reducer;
mod translate;

use proc_macro::TokenStream;

use crate::translate::Owner;

#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(|closure| kernel::expand(closure, Owner::Kernel)))
}

#[proc_macro]
pub fn team_kernel(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(|closure| kernel::expand(closure, Owner::TeamKernel)))
}

#[proc_macro_attribute]
pub fn kernel_fn(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let function = syn::parse::<syn::parse::Nothing>(arguments).and_then(|_| syn::parse(item));
    function.and_then(helper::expand).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[proc_macro]
pub fn reducer(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(reducer::expand))
}

fn expression(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
