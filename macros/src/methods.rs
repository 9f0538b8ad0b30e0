//! `#[kernel_fn]` on an `impl` block: each function, a twin that takes a probe, and its description.

use proc_macro2::{Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::{Error, FnArg, ImplItem, ImplItemFn, ItemImpl, PatType, Result};

use crate::helper::{bare_parameters, check, inline_unless_marked};
use crate::translate::{
    Owner, Translator, check_attributes, is_language_method, own_value, support, twin_of,
};

pub(crate) fn expand(mut block: ItemImpl) -> Result<TokenStream> {
    if block.trait_.is_some() {
        let message = "a kernel cannot call a trait's methods; mark the type's own `impl`";
        return Err(Error::new_spanned(&block.self_ty, message));
    }
    let mut items = std::mem::take(&mut block.items);
    let mut twins = TokenStream::new();
    for item in &mut items {
        if let ImplItem::Fn(function) = item {
            twins.extend(translate(&block, function)?);
        }
    }
    block.items = items;
    Ok(quote!(#block #twins))
}

/// Rewrites `function`, and gives what kernels need to call it.
fn translate(owner: &ItemImpl, function: &mut ImplItemFn) -> Result<TokenStream> {
    let ImplItemFn { attrs, vis, sig, block, .. } = function;
    check(sig)?;
    check_attributes(quote!(#sig #block))?;
    let name = sig.ident.clone();
    if is_language_method(&name.to_string()) {
        let message =
            format!("`{name}` is a method of the kernel language; give this one another name");
        return Err(Error::new_spanned(&name, message));
    }
    // A closure, through which rustc infers the probes, cannot take `self`.
    *block = syn::parse2(with_self_renamed(block.to_token_stream()))?;
    let receiver = sig.receiver().map(Receiver::of).transpose()?;
    let typed =
        |input: &FnArg| if let FnArg::Typed(input) = input { Some(input.clone()) } else { None };
    let others = Vec::from_iter(sig.inputs.iter().filter_map(typed));
    let mut inputs = Vec::from_iter(receiver.iter().map(Receiver::renamed).chain(others.clone()));

    let mut translator = Translator::new(Owner::Method);
    translator.note_signature(&sig.inputs);
    translator.changes_receiver = receiver.as_ref().is_some_and(|own| own.is_changed);
    let patterns = inputs.iter_mut().map(|input| &mut *input.pat);
    let syntax = translator.function(&name.to_string(), patterns, block)?;
    let (declare_probes, probes) = translator.probes();
    let (declare_constants, constants) = translator.constants()?;

    let support = support();
    let (twin, describe) = (twin_of(&name, false), format_ident!("__halofield_describe_{name}"));
    let (own_generics, own_arguments, own_bounds) = sig.generics.split_for_impl();
    let (outer_generics, _, outer_bounds) = owner.generics.split_for_impl();
    let turbofish = own_arguments.as_turbofish();
    let mut all = owner.generics.clone();
    all.params.extend(sig.generics.params.clone());
    let predicates =
        [outer_bounds, own_bounds].into_iter().flatten().flat_map(|all| &all.predicates);
    let type_parameters = all.type_params().map(|parameter| &parameter.ident);
    let all_bounds = quote!(where #(#type_parameters: 'static,)* #(#predicates,)*);
    let all_generics = all.split_for_impl().0;
    let bare = bare_parameters(&sig.generics);
    let own_types = sig.generics.type_params().map(|parameter| &parameter.ident);
    let own_names = sig.generics.params.iter().map(|parameter| match parameter {
        syn::GenericParam::Const(constant) => constant.ident.to_token_stream(),
        syn::GenericParam::Type(ty) => ty.ident.to_token_stream(),
        lifetime => lifetime.to_token_stream(),
    });
    let self_type = &owner.self_ty;
    let marker = quote!(Marker<#self_type, #(#own_names),*>);
    let types = Vec::from_iter(others.iter().map(|input| &input.ty));
    let arguments = Vec::from_iter(
        (0..others.len()).map(|n| format_ident!("argument_{n}", span = Span::mixed_site())),
    );
    let output = &sig.output;
    let probe = quote!(_: #support::Probe<#support::Called<#marker>>);
    let own = Vec::from_iter(receiver.iter().map(|receiver| receiver.renamed().ty));
    let passed = Vec::from_iter(own.iter().map(|_| own_value(Span::mixed_site())));
    // It never takes `self` by value, so that it comes before the method that reports its absence.
    let as_method = receiver.as_ref().map(|receiver| {
        let (takes, passes) = match receiver {
            Receiver { is_changed: true, .. } => (quote!(&mut self), quote!(self)),
            Receiver { is_borrowed: true, .. } => (quote!(&self), quote!(self)),
            _ => (quote!(&self), quote!(*self)),
        };
        let twin = twin_of(&name, true);
        quote! {
            #[doc(hidden)]
            #[inline(always)]
            #vis fn #twin #own_generics(#takes, #probe, #(#arguments: #types),*) #output #own_bounds {
                Self::#name #turbofish(#passes, #(#arguments),*)
            }
        }
    });
    let conditions = attrs.iter().filter(|attr| attr.path().is_ident("cfg"));
    let twins = quote! {
        #(#conditions)*
        #[allow(warnings, clippy::all)]
        const _: () = {
            pub struct Marker<Owner, #(#bare),*>(::core::marker::PhantomData<(Owner, #(#own_types,)*)>);

            impl #outer_generics #self_type #outer_bounds {
                #[doc(hidden)]
                #[inline(always)]
                #vis fn #twin #own_generics(
                    #probe, #(#passed: #own,)* #(#arguments: #types),*
                ) #output #own_bounds {
                    Self::#name #turbofish(#(#passed,)* #(#arguments),*)
                }

                #as_method

                fn #describe #own_generics() -> #support::Description #all_bounds {
                    #declare_probes
                    #declare_constants
                    let _ = |#(#inputs),*| #output #block;
                    static __HALOFIELD_FUNCTION: #support::syntax::Function = #syntax;
                    #support::Description::new(&__HALOFIELD_FUNCTION, #probes, #constants)
                }
            }

            // SAFETY: the description and the function are made from the same tokens.
            unsafe impl #all_generics #support::Helper for #marker #all_bounds {
                fn describe() -> #support::Description {
                    <#self_type>::#describe #turbofish()
                }
            }
        };
    };

    let rename = receiver.map(|Receiver { token, is_variable, .. }| {
        let (mutable, name) = (is_variable.then(|| quote!(mut)), own_value(token.span));
        if is_variable {
            sig.inputs[0] = syn::parse_quote!(#token);
        }
        quote!(#[allow(unused_variables)] let #mutable #name = #token;)
    });
    let statements = &block.stmts;
    *block = syn::parse2(quote!({ #rename #declare_probes #declare_constants #(#statements)* }))?;
    let inline = inline_unless_marked(attrs);
    attrs.extend(
        inline.into_iter().chain([syn::parse_quote!(#[allow(clippy::needless_range_loop)])]),
    );
    Ok(twins)
}

struct Receiver {
    token: syn::Token![self],
    is_borrowed: bool,
    is_changed: bool,
    /// `mut self`
    is_variable: bool,
}

impl Receiver {
    fn of(receiver: &syn::Receiver) -> Result<Self> {
        let (is_borrowed, is_changed) = match &receiver.kind {
            syn::ReceiverKind::Value => (false, false),
            syn::ReceiverKind::Reference(_, _, mutability) => (true, mutability.is_some()),
            _ => return Err(Error::new_spanned(receiver, "write `self`, `&self` or `&mut self`")),
        };
        let is_variable = !is_borrowed && receiver.mutability.is_some();
        Ok(Self { token: receiver.self_token, is_borrowed, is_changed, is_variable })
    }

    fn renamed(&self) -> PatType {
        let name = own_value(self.token.span);
        let input: FnArg = match self {
            Self { is_changed: true, .. } => syn::parse_quote!(#name: &mut Self),
            Self { is_borrowed: true, .. } => syn::parse_quote!(#name: &Self),
            Self { is_variable: true, .. } => syn::parse_quote!(mut #name: Self),
            _ => syn::parse_quote!(#name: Self),
        };
        let FnArg::Typed(input) = input else { unreachable!("it has a type") };
        input
    }
}

fn with_self_renamed(tokens: TokenStream) -> TokenStream {
    let mut tokens = tokens.into_iter().peekable();
    let mut renamed = TokenStream::new();
    while let Some(token) = tokens.next() {
        let is_path =
            matches!(tokens.peek(), Some(TokenTree::Punct(mark)) if mark.as_char() == ':');
        renamed.extend([match token {
            TokenTree::Ident(name) if name == "self" && !is_path => own_value(name.span()).into(),
            TokenTree::Group(group) => {
                let mut inner = Group::new(group.delimiter(), with_self_renamed(group.stream()));
                inner.set_span(group.span());
                inner.into()
            }
            other => other,
        }]);
    }
    renamed
}
