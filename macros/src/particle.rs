//! `#[derive(Particle)]`: the list of a struct's attributes, and the names that kernels use.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Data, DeriveInput, Error, Field, Fields, Result};

use crate::translate::support;

pub(crate) fn expand(input: DeriveInput) -> Result<TokenStream> {
    let Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. }) = &input.data else {
        return Err(Error::new_spanned(&input.ident, "a particle is a struct with named fields"));
    };
    let named = |name: &str| fields.named.iter().find(|field| is_named(field, name));
    let position = named("position").map(|field| &field.ty).filter(|ty| !is_float(ty));
    let Some(position) = position else {
        let message = "a particle needs a field `position: Vector<f64, D>`, or one of `f32`";
        return Err(Error::new_spanned(&input.ident, message));
    };
    if let Some(id) = named("id") {
        return Err(Error::new_spanned(
            &id.ident,
            "every particle has an `id` already; remove or rename this one",
        ));
    }

    let has_no_velocity = is_marked(&input.attrs, "no_velocity", "a struct")?;

    let (support, name, visibility) = (support(), &input.ident, &input.vis);
    let (names, types): (Vec<_>, Vec<_>) =
        fields.named.iter().map(|field| (&field.ident, &field.ty)).unzip();
    let visibilities = fields.named.iter().map(|field| &field.vis);
    let descriptions = fields.named.iter().map(|field| {
        let (name, ty) = (field.ident.as_ref().map(ToString::to_string), &field.ty);
        let role = match () {
            _ if is_named(field, "position") => quote!(position),
            _ if is_marked(&field.attrs, "velocity", "a field")? || is_named(field, "velocity") => {
                if has_no_velocity {
                    let message = "this is a velocity, but the struct is marked `no_velocity`";
                    return Err(Error::new_spanned(&field.ident, message));
                }
                quote!(velocity)
            }
            _ => quote!(plain),
        };
        Ok(quote_spanned!(ty.span()=> #support::AttributeInfo::#role::<#ty>(#name)))
    });
    let descriptions = descriptions.collect::<Result<Vec<_>>>()?;

    let (generics, mut extended) = (&input.generics, input.generics.clone());
    extended.params.push(syn::parse_quote!(const __D: usize));
    let bounds = &mut extended.make_where_clause().predicates;
    bounds.push(syn::parse_quote_spanned!(position.span()=> #position: #support::Coordinates<__D>));
    let ((impl_generics, _, all_bounds), (_, type_generics, own_bounds)) =
        (extended.split_for_impl(), generics.split_for_impl());
    Ok(quote! {
        const _: () = {
            #[allow(dead_code, missing_docs, unreachable_pub)]
            #visibility struct Attributes #generics #own_bounds {
                pub id: #support::Id,
                #(#visibilities #names: ::halofield::particle::Attribute<#types>,)*
            }

            impl #impl_generics ::halofield::particle::Particle<__D> for #name #type_generics #all_bounds {
                type Real = <#position as #support::Coordinates<__D>>::Real;
                type Attributes = Attributes #type_generics;

                const HAS_NO_VELOCITY: bool = #has_no_velocity;

                fn describe() -> ::std::vec::Vec<#support::AttributeInfo> {
                    ::std::vec![#(#descriptions),*]
                }

                fn attributes(columns: &mut #support::Numbering) -> Self::Attributes {
                    Attributes { id: #support::Id, #(#names: columns.attribute(),)* }
                }

                fn put_words(&self, put: &mut impl ::core::ops::FnMut(u64)) {
                    #(::halofield::Value::put_words(&self.#names, put);)*
                }

                fn take_words(words: &mut impl ::core::iter::Iterator<Item = u64>) -> Self {
                    Self { #(#names: ::halofield::Value::take_words(words),)* }
                }
            }
        };
    })
}

fn is_named(field: &Field, name: &str) -> bool {
    field.ident.as_ref().is_some_and(|own| own == name)
}

/// Whether `#[particle(word)]` is among the `attributes` of `what`, which allows no other word.
fn is_marked(attributes: &[Attribute], word: &str, what: &str) -> Result<bool> {
    let mut marks = attributes.iter().filter(|attr| attr.path().is_ident("particle"));
    marks.try_fold(false, |_, mark| match mark.parse_args::<syn::Ident>() {
        Ok(found) if found == word => Ok(true),
        _ => Err(Error::new_spanned(
            mark,
            format!("the only mark of {what} is `#[particle({word})]`"),
        )),
    })
}

/// A natural slip in one dimension, for which rustc's error names only our hidden traits.
fn is_float(ty: &syn::Type) -> bool {
    matches!(ty, syn::Type::Path(ty) if ty.path.is_ident("f32") || ty.path.is_ident("f64"))
}
