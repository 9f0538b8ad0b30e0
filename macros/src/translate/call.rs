//! Methods, constructors and calls of helper functions.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident, Result};

use super::capture::{Access, At, is_named_like_a_constant};
use super::control::bare;
use super::{Owner, Translator, generated_at, node, refuse, support};

/// Methods that become calls into the library, because the reach analysis relies on them.
const BUILTIN_METHODS: &[&str] = &["up", "down", "shifted", "min", "max", "clamp", "abs"];
const COMPONENTWISE_METHODS: &[&str] = &["min", "max", "abs"];
const ARRAY_METHODS: &[&str] = &["len", "map", "swap", "iter"];
pub(super) const INDEX_METHODS: &[&str] = &["up", "down", "shifted"];

#[rustfmt::skip]
const METHODS: &[&str] = &[
    // Floats
    "sqrt", "cbrt", "recip", "powi", "powf", "hypot", "mul_add", "copysign", "signum",
    "exp2", "exp_m1", "ln", "log2", "log10", "ln_1p", "erf",
    "sin", "cos", "tan", "sin_cos", "asin", "acos", "atan", "atan2", "to_degrees", "to_radians",
    "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
    "floor", "ceil", "round", "round_ties_even", "trunc", "fract", "rem_euclid", "div_euclid",
    "is_nan", "is_finite", "is_infinite", "is_sign_negative", "is_sign_positive", "to_bits",
    // Integers
    "pow", "wrapping_add", "wrapping_sub", "wrapping_mul", "rotate_left", "rotate_right",
    "count_ones", "leading_zeros", "trailing_zeros",
    ];

/// The methods that vectors or complex numbers have.
const WIDE_METHODS: &[&str] = &["dot", "cross", "sum", "norm", "norm_sqr", "conj", "arg", "exp"];

/// Methods that change an array at any index.
#[rustfmt::skip]
const UPDATES: &[&str] = &[
    "atomic_add", "atomic_sub", "atomic_min", "atomic_max", "atomic_and", "atomic_or", "atomic_xor",
    "atomic_swap", "atomic_compare_exchange", "atomic_load", "atomic_store", "contribute",
    "deposit",
];

/// Those that users would most likely try.
#[rustfmt::skip]
const ITERATOR_METHODS: &[&str] = &[
    "iter_mut", "into_iter", "zip", "enumerate", "fold", "product", "filter", "for_each", "collect",
    "copied", "cloned", "all", "any",
];

/// Whether a kernel gives a method of this name a meaning of its own.
pub(crate) fn is_language_method(name: &str) -> bool {
    let others = [&["get", "at", "of"][..], ARRAY_METHODS, ITERATOR_METHODS, UPDATES];
    is_method_of_numbers(name) || others.iter().any(|names| names.contains(&name))
}

fn is_method_of_numbers(name: &str) -> bool {
    [BUILTIN_METHODS, METHODS, WIDE_METHODS].iter().any(|names| names.contains(&name))
}

/// The name under which kernels call a function of a `#[kernel_fn] impl`, as a method or by its path.
pub(crate) fn twin_of(function: &Ident, is_method: bool) -> Ident {
    let kind = if is_method { "method" } else { "function" };
    format_ident!("{function}_as_kernel_{kind}", span = generated_at(function))
}

impl Translator {
    /// A method of a user's type may have this `access` to its receiver.
    pub(super) fn method(&mut self, expr: &mut Expr, access: Access) -> Result<TokenStream> {
        if let Some(described) = self.launch_method(expr)? {
            return Ok(described);
        }
        if super::control::is_call(expr, "sum", 0)
            && let Some(described) = self.sum(expr)?
        {
            return Ok(described);
        }
        let Expr::MethodCall(ExprMethodCall { receiver, method, args, .. }) = expr else {
            unreachable!()
        };
        let name = method.to_string();
        // Of a value on the device, and of a field that particles gather from.
        let is_read = matches!((name.as_str(), args.len()), ("get", 0) | ("at", 1));
        if (is_read || UPDATES.contains(&name.as_str()))
            && self.is_kernel()
            && self.is_outside(receiver)
        {
            let access = if is_read { Access::Indexed } else { Access::Updated };
            let (array, arguments) =
                (self.capture(receiver, access, At::default()), self.operands(args)?);
            return Ok(node(quote!(Method(#name, &[#array, #(#arguments),*]))));
        }
        // A gather or a deposit that was passed to a function.
        if matches!((name.as_str(), args.len()), ("at", 1) | ("deposit", 2 | 4)) {
            let operands = [vec![self.expression(receiver)?], self.operands(&mut *args)?].concat();
            let (span, support) = (generated_at(method), support());
            let call = quote_spanned!(span=> #support::port(&#receiver).#method(#args));
            *expr = Expr::Verbatim(call);
            return Ok(node(quote!(Method(#name, &[#(#operands),*]))));
        }
        let is_builtin = BUILTIN_METHODS.contains(&name.as_str());
        let is_wide = WIDE_METHODS.contains(&name.as_str());
        if !is_method_of_numbers(&name) {
            return match (name.as_str(), args.len()) {
                ("len", 0) | ("map", 1) | ("swap", 2) => self.array_method(expr),
                (name, _) if name == "iter" || ITERATOR_METHODS.contains(&name) => {
                    let remedy = "an iterator can be mapped and summed, and `for` does the rest";
                    refuse(&method, &format!("this use of `{name}`"), remedy)
                }
                _ => self.own_method(expr, access),
            };
        }
        let operands = [vec![self.expression(receiver)?], self.operands(&mut *args)?].concat();
        let described = node(quote!(Method(#name, &[#(#operands),*])));
        let (span, support) = (generated_at(method), support());
        let receiver = bare(receiver);
        let receiver = match name.as_str() {
            name if is_wide || INDEX_METHODS.contains(&name) => {
                quote_spanned!(span=> *&(#receiver))
            }
            name if COMPONENTWISE_METHODS.contains(&name) => {
                quote_spanned!(span=> (#receiver).__as_numbers())
            }
            _ => quote_spanned!(span=> (#receiver).__as_plain_number()),
        };
        if is_builtin {
            *expr =
                Expr::Verbatim(quote_spanned!(span=> #support::builtin::#method(#receiver, #args)));
            return Ok(described);
        }
        // It may be a user's own method. So it can change nothing, and its type is checked.
        let args = args.iter();
        *expr = Expr::Verbatim(
            quote_spanned!(span=> (#receiver).#method(#(#support::builtin::value(#args)),*)),
        );
        let probe = self.tie(expr);
        Ok(node(quote!(Typed { method: #name, value: &#described, probe: #probe })))
    }

    fn array_method(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let Expr::MethodCall(ExprMethodCall { receiver, method, args, .. }) = expr else {
            unreachable!()
        };
        let (span, support) = (generated_at(method), support());
        let mut borrow = quote_spanned!(span=> &);
        let described = match method.to_string().as_str() {
            // It may be a slice, whose length only the host knows.
            "len"
                if self.is_kernel()
                    && self.is_outside(receiver)
                    && !is_named_like_a_constant(receiver) =>
            {
                return Ok(self.capture(expr, Access::Value, At::default()));
            }
            "len" => self.expression(receiver).map(|array| quote!(Method("len", &[#array])))?,
            "map" => {
                let (array, change) =
                    (self.expression(receiver)?, self.function_argument(&mut args[0])?);
                quote!(Map(&#array, &#change))
            }
            _ => {
                borrow = quote_spanned!(span=> &mut);
                let array = self.borrowed(receiver, Access::Written)?;
                let (array, positions) =
                    (node(quote!(BorrowMut(&#array))), self.operands(&mut *args)?);
                quote!(Swap(&[#array, #(#positions),*]))
            }
        };
        *expr = Expr::Verbatim(
            quote_spanned!(span=> #support::builtin::#method(#borrow (#receiver), #args)),
        );
        Ok(node(described))
    }

    /// One of a `#[kernel_fn] impl`.
    fn own_method(&mut self, expr: &mut Expr, access: Access) -> Result<TokenStream> {
        let Expr::MethodCall(ExprMethodCall { receiver, method, turbofish, args, .. }) = expr
        else {
            unreachable!()
        };
        let span = generated_at(method);
        // Whichever comes later than the twin, among the borrows that rustc tries.
        let takes =
            if self.scope.is_fixed(bare(receiver)) { quote!(&self,) } else { quote!(&mut self,) };
        let access = if self.is_outside(receiver) { Access::Value } else { access };
        let may_be_cell = self.may_be_shared_cell(receiver);
        let arguments = self.as_arguments(|this| {
            Ok([vec![this.place(receiver, access)?], this.operands(&mut *args)?].concat())
        })?;
        if may_be_cell {
            self.give_room(receiver);
        }
        let (probe, variable) = self.probe(span);
        let (twin, absent) = (twin_of(method, true), absent_twin(method, &takes, args.len()));
        let call = quote_spanned!(span=> (#receiver).#twin #turbofish(#variable, #args));
        *expr = Expr::Verbatim(quote_spanned!(span=> ({ #absent #call })));
        Ok(node(quote!(Call { probe: #probe, arguments: &[#(#arguments),*] })))
    }

    /// The functions that are not described as calls, if `function` is one of them.
    fn library_call(
        &mut self,
        expr: &mut Expr,
        function: &ExprPath,
    ) -> Result<Option<TokenStream>> {
        let (span, support) = (generated_at(expr), support());
        let Expr::Call(ExprCall { func, args, .. }) = expr else { unreachable!() };
        let names =
            Vec::from_iter(function.path.segments.iter().map(|part| part.ident.to_string()));
        let names = Vec::from_iter(names.iter().map(String::as_str));
        let mut owner = function.path.clone();
        let last = owner.segments.pop().expect("a path has a segment").ident;
        owner.segments.pop_punct();
        Ok(Some(match (&names[..], args.len()) {
            ([_], _) if self.scope.is_local(&last) => {
                let (closure, arguments) = (self.expression(func)?, self.expressions(&mut *args)?);
                node(quote!(Apply(&#closure, &[#(#arguments),*])))
            }
            (["from_fn"] | [.., "array", "from_fn"], 1) => {
                let item = self.function_argument(&mut args[0])?;
                let closure = &args[0];
                *expr = Expr::Verbatim(
                    quote_spanned!(span=> #support::builtin::from_fn(#closure, #function)),
                );
                let probe = self.tie(expr);
                node(quote!(FromFn { item: &#item, probe: #probe }))
            }
            ([.., "mem", "swap"], 2) => {
                let places = self.expressions(&mut *args)?;
                *expr = Expr::Verbatim(quote_spanned!(span=> ::core::mem::swap(#args)));
                node(quote!(Swap(&[#(#places),*])))
            }
            (["core", "convert", "identity"], 1) if owner.leading_colon.is_some() => {
                self.expression(&mut args[0])?
            }
            ([ty, "from"], 1) if is_primitive(ty) => {
                let value = self.expression(&mut args[0])?;
                *expr = Expr::Verbatim(
                    quote_spanned!(span=> #support::builtin::from::<#owner, _>(#args)),
                );
                let probe = self.tie(expr);
                node(quote!(Cast { value: &#value, probe: #probe }))
            }
            ([ty, name], 1..) if is_method_of_numbers(name) && is_type(ty) => {
                let (receiver, rest) = (&args[0], args.iter().skip(1));
                let typed = quote_spanned!(span=> ::core::convert::identity::<#owner>(#receiver));
                *expr = syn::parse_quote_spanned!(span=> #typed.#last(#(#rest),*));
                self.expression(expr)?
            }
            _ => return Ok(None),
        }))
    }

    pub(super) fn call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let (span, support) = (generated_at(expr), support());
        let Expr::Call(ExprCall { func, .. }) = expr else { unreachable!() };
        let mut function = &**func;
        while let Expr::Group(group) = function {
            function = &group.expr;
        }
        let Expr::Path(function) = function.clone() else {
            return refuse(
                func,
                "calling a value",
                "name a `#[kernel_fn]` or a closure of the kernel's own",
            );
        };
        if let Some(described) = self.library_call(expr, &function)? {
            return Ok(described);
        }
        let Expr::Call(ExprCall { args, .. }) = expr else { unreachable!() };
        let arguments = self.as_arguments(|this| this.arguments(&mut *args))?;
        let names: Vec<_> =
            function.path.segments.iter().map(|part| part.ident.to_string()).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let constructor = match (&names[..], &arguments[..]) {
            ([.., _, "of"], [_]) => "of",
            ([.., "Index"], [_]) => "index",
            ([.., "Vector"], [_]) => "vector",
            ([.., "Index", "splat"], [_]) => "index_splat",
            ([.., "Vector", "splat"], [_]) => "vector_splat",
            ([.., "Complex", "new"], [_, _]) => "complex",
            ([.., owner, _], _) if is_primitive(owner) => {
                let remedy = "call it before the kernel, or write a `#[kernel_fn]`";
                return refuse(function, "this associated function", remedy);
            }
            ([.., owner, _], _) if is_type(owner) => {
                let (probe, variable) = self.probe(span);
                let mut twin = function.clone();
                let name = &mut twin.path.segments.last_mut().expect("it has two").ident;
                let absent = absent_twin(name, &quote!(), args.len());
                *name = twin_of(name, false);
                *expr =
                    Expr::Verbatim(quote_spanned!(span=> ({ #absent #twin(#variable, #args) })));
                return Ok(node(quote!(Call { probe: #probe, arguments: &[#(#arguments),*] })));
            }
            ([name], _) if matches!(&self.owner, Owner::Helper(own) if own == name) => {
                return refuse(function, "recursion", "write a loop");
            }
            _ => {
                let (probe, variable) = self.probe(span);
                *expr = Expr::Verbatim(quote_spanned!(span=> #function::call(#variable, #args)));
                return Ok(node(quote!(Call { probe: #probe, arguments: &[#(#arguments),*] })));
            }
        };
        let builtin = Ident::new(constructor, span);
        *expr =
            Expr::Verbatim(quote_spanned!(span=> #support::builtin::#builtin(#function, #args)));
        let value = &arguments[0];
        Ok(node(match constructor {
            "index" => quote!(Wrap(#support::Shape::Index, &#value)),
            "vector" => quote!(Wrap(#support::Shape::Vector, &#value)),
            "complex" => quote!(Group(#support::Shape::Complex, &[#(#arguments),*])),
            _ => {
                let probe = self.tie(expr);
                let variant = if constructor == "of" { quote!(Cast) } else { quote!(Splat) };
                quote!(#variant { value: &#value, probe: #probe })
            }
        }))
    }
}

/// Items that make rustc's error a clear one where `function` has no twin.
fn absent_twin(function: &Ident, receiver: &TokenStream, arguments: usize) -> TokenStream {
    let message = format!("`{function}` of `{{Self}}` cannot be used in a kernel");
    let note = "if it is in your own type's `impl`, mark that `#[kernel_fn]`; otherwise write it \
                out, or call it before the kernel";
    let twin = twin_of(function, !receiver.is_empty());
    let types = Vec::from_iter((0..=arguments).map(|number| format_ident!("Argument{number}")));
    quote_spanned! {generated_at(function)=>
        #[diagnostic::on_unimplemented(message = #message, label = "not a kernel's function", note = #note)]
        trait KernelFunction {}
        #[allow(dead_code, clippy::all)]
        trait AnyFunction {
            fn #twin<#(#types),*>(#receiver #(_: #types),*) -> ! where Self: KernelFunction { loop {} }
        }
        impl<T: ::halofield::Value> AnyFunction for T {}
    }
}

fn is_type(name: &str) -> bool {
    name.starts_with(char::is_uppercase) || is_primitive(name)
}

fn is_primitive(name: &str) -> bool {
    ["f32", "f64", "u8", "u16", "i32", "u32", "i64", "u64", "isize", "usize"].contains(&name)
}
