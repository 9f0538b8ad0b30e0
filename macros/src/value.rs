//! `#[derive(Value)]` and `#[derive(Element)]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DataEnum, DeriveInput, Error, Fields, FieldsNamed, Result};

use crate::translate::support;

pub(crate) fn expand_value(input: &DeriveInput, is_cell: bool) -> Result<TokenStream> {
    let (items, first_variant) = match &input.data {
        Data::Enum(all) => (of_enum(all, is_cell)?, all.variants.first().map(|first| &first.ident)),
        _ => (of_struct(input, members(input)?, is_cell), None),
    };
    let (support, name) = (support(), &input.ident);
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    // The description takes `==` to be the derived one, and only such a type's constant can be a pattern.
    let comparable = first_variant.map(|first| {
        quote! {
            const VARIANT: #name = #name::#first;
            let _ = ::core::matches!(VARIANT, VARIANT);
        }
    });
    Ok(quote! {
        const _: () = {
            // SAFETY: the type below lists all members, in the order of the words.
            unsafe impl #generics #support::Sealed for #name #arguments #bounds {}

            impl #generics ::halofield::Value for #name #arguments #bounds { #items }

            #comparable

            // A kernel's description takes `*value` and `value.member` to be the value's own.
            #[allow(dead_code)]
            trait KernelValuesCannotImplementDeref {}
            impl<T: ::core::ops::Deref> KernelValuesCannotImplementDeref for T {}
            impl #generics KernelValuesCannotImplementDeref for #name #arguments #bounds {}
        };
    })
}

fn members(input: &DeriveInput) -> Result<&FieldsNamed> {
    match &input.data {
        Data::Struct(syn::DataStruct { fields: Fields::Named(fields), .. })
            if !fields.named.is_empty() =>
        {
            Ok(fields)
        }
        _ => Err(Error::new_spanned(&input.ident, "a kernel's struct needs named members")),
    }
}

fn of_struct(input: &DeriveInput, members: &FieldsNamed, has_arithmetic: bool) -> TokenStream {
    let (support, name) = (support(), input.ident.unraw().to_string());
    let names = Vec::from_iter(members.named.iter().filter_map(|member| member.ident.as_ref()));
    let texts = names.iter().map(|name| name.unraw().to_string());
    let types = members.named.iter().map(|member| &member.ty);
    let types = types.map(|ty| quote_spanned!(ty.span()=> <#ty as ::halofield::Value>::TYPE));
    quote! {
        const TYPE: #support::Type = #support::Type::Members(
            #support::Shape::Struct(&#support::StructShape {
                name: #name,
                members: &[#(#texts),*],
                has_arithmetic: #has_arithmetic,
            }),
            &[#(#types),*],
        );

        fn put_words(&self, put: &mut impl ::core::ops::FnMut(u64)) {
            #(::halofield::Value::put_words(&self.#names, put);)*
        }

        fn take_words(words: &mut impl ::core::iter::Iterator<Item = u64>) -> Self {
            Self { #(#names: ::halofield::Value::take_words(words),)* }
        }
    }
}

fn of_enum(DataEnum { variants, enum_token, .. }: &DataEnum, is_cell: bool) -> Result<TokenStream> {
    if let Some(variant) = variants.iter().find(|variant| !matches!(variant.fields, Fields::Unit)) {
        let message = "a kernel's enum has no fields; keep them beside it in a struct";
        return Err(Error::new_spanned(&variant.fields, message));
    }
    let names = Vec::from_iter(variants.iter().map(|variant| &variant.ident));
    let first = names.first().ok_or(Error::new_spanned(enum_token, "this enum has no variant"))?;
    let texts = names.iter().map(|name| name.unraw().to_string());
    let (support, stored) = (support(), if is_cell { quote!(u8) } else { quote!(i32) });
    Ok(quote! {
        const TYPE: #support::Type = {
            #(::core::assert!(Self::#names as i128 == Self::#names as i32 as i128, "a discriminant must fit an i32");)*
            let shape = #support::Shape::Enum(&[#((#texts, Self::#names as i32)),*]);
            #support::Type::Repeated(shape, &<#stored as ::halofield::Value>::TYPE, 1)
        };

        fn put_words(&self, put: &mut impl ::core::ops::FnMut(u64)) {
            ::halofield::Value::put_words(&(*self as i32), put);
        }

        fn take_words(words: &mut impl ::core::iter::Iterator<Item = u64>) -> Self {
            let discriminant = <i32 as ::halofield::Value>::take_words(words);
            let mut all = [#(Self::#names),*].into_iter();
            all.find(|&variant| variant as i32 == discriminant).unwrap_or(Self::#first)
        }
    })
}

/// Refuses `input` with this `message` unless it has just this `repr`.
fn check_repr(input: &DeriveInput, repr: &str, message: &str) -> Result<()> {
    let mut layouts = input.attrs.iter().filter(|attr| attr.path().is_ident("repr")).peekable();
    let is_it =
        |attr: &syn::Attribute| attr.parse_args::<syn::Ident>().is_ok_and(|name| name == repr);
    match layouts.peek().is_some() && layouts.all(is_it) {
        true => Ok(()),
        false => Err(Error::new_spanned(&input.ident, message)),
    }
}

fn enum_as_cell(input: &DeriveInput, all: &DataEnum) -> Result<TokenStream> {
    check_repr(input, "u8", "an enum in a field needs `#[repr(u8)]` and no other")?;
    let (value, name) = (expand_value(input, true)?, &input.ident);
    let variants = all.variants.iter().map(|variant| &variant.ident);
    Ok(quote! {
        #value

        const _: () = {
            ::core::assert!(
                #(#name::#variants as u8 == 0)||*,
                "a new field holds zeros, so one variant must have the discriminant 0",
            );

            // SAFETY: it is one byte, and has such a variant.
            unsafe impl ::halofield::bytemuck::Zeroable for #name {}

            // SAFETY: as above.
            unsafe impl ::halofield::bytemuck::NoUninit for #name {}

            impl ::halofield::CellValue for #name {
                type Bits = u8;
            }
        };
    })
}

pub(crate) fn expand_element(input: &DeriveInput) -> Result<TokenStream> {
    if let Data::Enum(all) = &input.data {
        return enum_as_cell(input, all);
    }
    let types = Vec::from_iter(members(input)?.named.iter().map(|member| &member.ty));
    let message =
        "an element needs `#[repr(C)]` and no other, so that its members keep their order";
    check_repr(input, "C", message)?;
    let (value, support, name, first) =
        (expand_value(input, true)?, support(), &input.ident, types[0]);
    let checks = types
        .iter()
        .map(|ty| quote_spanned!(ty.span()=> #support::builtin::same_numbers::<#first, #ty>();));
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    let own = quote!(#name #arguments);
    let number = quote!(<#first as ::halofield::Element>::Component);
    // A parameter for the number, since rustc cannot tell a projection from a user's own operand.
    let predicates = Vec::from_iter(bounds.iter().flat_map(|bounds| &bounds.predicates));
    let mut with_number = input.generics.clone();
    with_number.params.push(syn::parse_quote!(__Number: ::halofield::Scalar));
    let with_number = with_number.split_for_impl().0;
    let number_bounds =
        quote!(where #(#predicates,)* Self: ::halofield::Element<Component = __Number>);
    let zip = quote!(#support::builtin::zip);
    let operators = [
        (quote!(Add), quote!(add), quote!(AddAssign), quote!(add_assign), true),
        (quote!(Sub), quote!(sub), quote!(SubAssign), quote!(sub_assign), true),
        (quote!(Mul), quote!(mul), quote!(MulAssign), quote!(mul_assign), false),
        (quote!(Div), quote!(div), quote!(DivAssign), quote!(div_assign), false),
    ];
    let operators = operators.map(|(operator, method, assigning, assign, takes_self)| {
        let apply = quote!(::core::ops::#operator::#method);
        let (other, result) = match takes_self {
            true => (own.clone(), quote!(#zip(self, other, #apply))),
            false => (quote!(__Number), quote!(#zip(self, self, |own, _| #apply(own, other)))),
        };
        let (generics, bounds) = match takes_self {
            true => (&generics, quote!(#bounds)),
            false => (&with_number, number_bounds.clone()),
        };
        quote! {
            impl #generics ::core::ops::#operator<#other> for #own #bounds {
                type Output = Self;

                #[inline(always)]
                fn #method(self, other: #other) -> Self { #result }
            }

            impl #generics ::core::ops::#assigning<#other> for #own #bounds {
                #[inline(always)]
                fn #assign(&mut self, other: #other) { *self = ::core::ops::#operator::#method(*self, other) }
            }
        }
    });
    // With a lifetime, a bound that does not hold for this struct is no error.
    let from_the_left = [quote!(f32), quote!(f64)].map(|float| {
        quote! {
            impl #generics ::core::ops::Mul<#own> for #float
            where
                #(#predicates,)*
                for<'any> #own: ::core::ops::Mul<#float, Output = #own>,
            {
                type Output = #own;

                #[inline(always)]
                fn mul(self, element: #own) -> #own { element * self }
            }
        }
    });
    Ok(quote! {
        #value

        const _: () = {
            // SAFETY: it is `repr(C)` and its members are plain data with one alignment, so it has no padding.
            unsafe impl #generics ::halofield::bytemuck::Zeroable for #own #bounds {
                fn zeroed() -> Self {
                    #(#checks)*
                    // SAFETY: its members are numbers.
                    unsafe { ::core::mem::zeroed() }
                }
            }

            // SAFETY: as above.
            unsafe impl #generics ::halofield::bytemuck::Pod for #own #bounds {}

            impl #generics ::halofield::CellValue for #own #bounds {
                type Bits = <#first as ::halofield::CellValue>::Bits;
            }

            impl #generics ::halofield::Element for #own #bounds {
                type Component = #number;
            }

            #(#operators)*
            #(#from_the_left)*

            impl #with_number ::core::ops::Neg for #own
            #number_bounds,
                __Number: ::core::ops::Neg<Output = __Number>,
            {
                type Output = Self;

                #[inline(always)]
                fn neg(self) -> Self { #zip(self, self, |own, _| -own) }
            }
        };
    })
}
