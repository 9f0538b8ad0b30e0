//! `#[kernel_fn]`: the function, and a type of the same name that describes it.
//!
//! A type lives in another namespace than a function, so one `use` brings both, and its generic
//! parameters let a call site infer which instance it needs.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::{
    Attribute, Error, FnArg, GenericParam, Generics, Ident, ItemFn, Result, Signature, Type,
};

use crate::translate::{Owner, Translator, check_attributes, support};

pub(crate) fn expand(mut function: ItemFn) -> Result<TokenStream> {
    check(&function.sig)?;
    if let Some(receiver) = function.sig.receiver() {
        return Err(Error::new_spanned(
            receiver,
            "for a method, mark its whole `impl` with `#[kernel_fn]`",
        ));
    }
    let ItemFn { sig, block, .. } = &function;
    check_attributes(quote!(#sig #block))?;
    let name = function.sig.ident.clone();
    let mut translator = Translator::new(Owner::Helper(name.clone()));
    translator.note_signature(&function.sig.inputs);
    let mut types = Vec::new();
    let mut patterns = Vec::new();
    for input in &mut function.sig.inputs {
        if let FnArg::Typed(input) = input {
            types.push(input.ty.clone());
            patterns.push(&mut *input.pat);
        }
    }
    let syntax = translator.function(&name.to_string(), patterns, &mut function.block)?;
    let (declare_probes, probes) = translator.probes();
    let (declare_constants, constants) = translator.constants()?;

    let support = support();
    let ItemFn { attrs, vis, sig, block, .. } = &function;
    let Signature { generics, inputs, output, .. } = sig;
    let (impl_generics, type_generics, where_clause) = generics.split_for_impl();
    let turbofish = type_generics.as_turbofish();
    let bounds = where_clause.map(|clause| clause.predicates.iter()).into_iter().flatten();
    let type_parameters: Vec<_> =
        generics.type_params().map(|parameter| &parameter.ident).collect();
    let bare_parameters = bare_parameters(generics);
    let arguments: Vec<Ident> = (0..types.len())
        .map(|n| format_ident!("argument_{n}", span = Span::mixed_site()))
        .collect();
    let conditions: Vec<_> = attrs.iter().filter(|attr| attr.path().is_ident("cfg")).collect();
    let inline = inline_unless_marked(attrs);
    let statements = &block.stmts;
    Ok(quote! {
        #(#attrs)*
        #inline
        // The language has few iterators.
        #[allow(clippy::needless_range_loop)]
        #vis #sig {
            #declare_probes
            #declare_constants
            #(#statements)*
        }

        #(#conditions)*
        #[doc(hidden)]
        #[allow(non_camel_case_types, dead_code)]
        #vis struct #name<#(#bare_parameters),*> {
            types: ::core::marker::PhantomData<(#(#type_parameters,)*)>,
        }

        #(#conditions)*
        #[allow(dead_code, clippy::too_many_arguments)]
        impl #impl_generics #name #type_generics #where_clause {
            #[doc(hidden)]
            #[inline(always)]
            #vis fn call(_: #support::Probe<#support::Called<Self>>, #(#arguments: #types),*) #output {
                #name #turbofish(#(#arguments),*)
            }
        }

        #(#conditions)*
        // SAFETY: the description and the function above are made from the same tokens.
        unsafe impl #impl_generics #support::Helper for #name #type_generics
        where
            #(#type_parameters: 'static,)*
            #(#bounds,)*
        {
            #[allow(warnings, clippy::all)]
            fn describe() -> #support::Description {
                #declare_probes
                #declare_constants
                // Never called: it is here for rustc to infer the types of the probes.
                let _ = |#inputs| #output #block;
                static __HALOFIELD_FUNCTION: #support::syntax::Function = #syntax;
                #support::Description::new(&__HALOFIELD_FUNCTION, #probes, #constants)
            }
        }
    })
}

/// Generic parameters without their bounds.
pub(crate) fn bare_parameters(generics: &Generics) -> Vec<TokenStream> {
    let bare = generics.params.iter().map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) => quote!(#ident),
        other => quote!(#other),
    });
    bare.collect()
}

pub(crate) fn inline_unless_marked(attributes: &[Attribute]) -> Option<Attribute> {
    let is_marked = attributes.iter().any(|attr| attr.path().is_ident("inline"));
    (!is_marked).then(|| syn::parse_quote!(#[inline(always)]))
}

pub(crate) fn check(signature: &Signature) -> Result<()> {
    let refuse = |tokens: &dyn quote::ToTokens, what: &str| {
        Err(Error::new_spanned(tokens, format!("a `#[kernel_fn]` cannot {what}")))
    };
    if signature.asyncness.is_some() || signature.constness.is_some() || signature.abi.is_some() {
        return refuse(&signature.ident, "be `async`, `const` or `extern`");
    }
    if let syn::Safety::Unsafe(keyword) = &signature.safety {
        return refuse(keyword, "be `unsafe`");
    }
    if let Some(lifetime) = signature.generics.lifetimes().next() {
        return refuse(lifetime, "name a lifetime; leave it out");
    }
    signature.inputs.iter().try_for_each(|input| match input {
        FnArg::Typed(input) if matches!(*input.ty, Type::ImplTrait(_)) => {
            refuse(&input.ty, "take `impl Trait`; name a type parameter")
        }
        _ => Ok(()),
    })
}
