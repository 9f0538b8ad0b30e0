//! The procedural macros of halofield. They handle syntax only; use them through that crate,
//! which documents them.

// Their documentation is at the re-exports, where its examples can run.
#![allow(missing_docs)]

mod helper;
mod kernel;
mod methods;
mod particle;
mod particle_kernel;
mod reducer;
mod translate;
mod value;

use proc_macro::TokenStream;

use crate::kernel::Kind;

#[proc_macro]
pub fn kernel(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(|closure| kernel::expand(closure, Kind::Indices)))
}

#[proc_macro]
pub fn in_place_kernel(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(|closure| kernel::expand(closure, Kind::InPlace)))
}

#[proc_macro]
pub fn team_kernel(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(|closure| kernel::expand(closure, Kind::Teams)))
}

#[proc_macro]
pub fn particle_kernel(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(particle_kernel::expand))
}

#[proc_macro_derive(Particle, attributes(particle))]
pub fn derive_particle(item: TokenStream) -> TokenStream {
    expression(syn::parse(item).and_then(particle::expand))
}

#[proc_macro_derive(Value)]
pub fn derive_value(item: TokenStream) -> TokenStream {
    expression(syn::parse(item).and_then(|input| value::expand_value(&input, false)))
}

#[proc_macro_derive(Element)]
pub fn derive_element(item: TokenStream) -> TokenStream {
    expression(syn::parse(item).and_then(|input| value::expand_element(&input)))
}

#[proc_macro_attribute]
pub fn kernel_fn(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let item = syn::parse::<syn::parse::Nothing>(arguments).and_then(|_| syn::parse(item));
    expression(item.and_then(|item| match item {
        syn::Item::Fn(function) => helper::expand(function),
        syn::Item::Impl(block) => methods::expand(block),
        other => {
            Err(syn::Error::new_spanned(other, "`#[kernel_fn]` marks a function or an `impl`"))
        }
    }))
}

#[proc_macro]
pub fn reducer(input: TokenStream) -> TokenStream {
    expression(syn::parse(input).and_then(reducer::expand))
}

fn expression(expansion: syn::Result<proc_macro2::TokenStream>) -> TokenStream {
    expansion.unwrap_or_else(syn::Error::into_compile_error).into()
}
