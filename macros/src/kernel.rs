//! `kernel!`: captures, the body for the CPU, and the description.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, ExprClosure, Ident, Result};

use crate::translate::{Access, Capture, Owner, Translator, support};

pub(crate) fn expand(mut closure: ExprClosure) -> Result<TokenStream> {
    if closure.inputs.len() != 1 {
        let message = "a kernel takes one argument, its index: `kernel!(|i| ...)`";
        return Err(Error::new_spanned(&closure.inputs, message));
    }
    let mut translator = Translator::new(Owner::Kernel);
    let function = translator.closure("kernel", &mut closure)?;
    let (declare_probes, probes) = translator.probes();
    let captures = translator.into_captures()?;

    let support = support();
    let [arguments, cursor, body] = ["arguments", "cursor", "body"].map(hidden);
    let take = captures.iter().map(|capture| take(capture, &arguments));
    let open = captures.iter().map(|capture| open(capture, &cursor));
    let (index, output, block) = (&closure.inputs[0], &closure.output, &closure.body);
    Ok(quote! {{
        #[allow(unused_imports)]
        use #support::{IndexedInKernel as _, WrittenInKernel as _};
        #declare_probes
        #[allow(unused_mut)]
        let mut #arguments = #support::Arguments::default();
        #(#take)*
        let #body = #support::body(#[inline(always)] move |#cursor| #output {
            #(#open)*
            let #index = #cursor.index();
            #block
        });
        static __HALOFIELD_SITE: #support::Site = #support::Site::new(#function);
        // SAFETY: the site describes this body, whose handles come from these arguments.
        unsafe { #support::portable(&__HALOFIELD_SITE, #probes, #arguments, #body) }
    }})
}

fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// The statement that takes a capture from the surroundings.
fn take(capture: &Capture, arguments: &Ident) -> TokenStream {
    let Capture { source, name, handle, is_constant, .. } = capture;
    let span = Span::call_site().located_at(source.span());
    let source = match source {
        syn::Expr::Unary(_) => quote_spanned!(span=> (#source)),
        _ => quote!(#source),
    };
    match capture.access() {
        Access::Value => {
            quote_spanned!(span=> let #handle = #arguments.value(#source, #is_constant);)
        }
        Access::Indexed => quote_spanned! {span=>
            let #handle = #source.__indexed_in_kernel(#name, #is_constant, &mut #arguments);
        },
        Access::Written => quote_spanned! {span=>
            let #handle = #source.__written_in_kernel(#name, &mut #arguments);
        },
    }
}

/// The statement that makes a capture usable for one index.
fn open(capture: &Capture, cursor: &Ident) -> TokenStream {
    let (handle, support) = (&capture.handle, support());
    match capture.access() {
        Access::Value => quote!(let #handle = &#handle;),
        Access::Indexed | Access::Written => quote! {
            #[allow(unused_mut)]
            // SAFETY: the handle comes from the arguments of the launch that made the cursor.
            let mut #handle = unsafe { #support::Handle::open(&#handle, #cursor) };
        },
    }
}
