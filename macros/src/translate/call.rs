//! Methods, constructors and calls of helper functions.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, ExprCall, ExprMethodCall, Ident, Result};

use super::capture::{Access, At};
use super::{Owner, Translator, generated_at, node, refuse, support};

/// Methods that become calls into the library, because the reach analysis relies on them.
const BUILTIN_METHODS: &[&str] = &["up", "down", "shifted", "min", "max", "clamp", "abs"];
const INDEX_METHODS: &[&str] = &["up", "down", "shifted"];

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

impl Translator {
    pub(super) fn method(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        if let Some(described) = self.launch_method(expr)? {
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
        let is_builtin = BUILTIN_METHODS.contains(&name.as_str());
        let is_wide = WIDE_METHODS.contains(&name.as_str());
        if !is_builtin && !is_wide && !METHODS.contains(&name.as_str()) {
            let remedy = "call it before the kernel and use its result, or write a `#[kernel_fn]`";
            return refuse(&method, &format!("the method `{name}`"), remedy);
        }
        let operands = [vec![self.expression(receiver)?], self.operands(&mut *args)?].concat();
        let described = node(quote!(Method(#name, &[#(#operands),*])));
        let (span, support) = (generated_at(method), support());
        let receiver = super::control::bare(receiver);
        let receiver = match is_wide || INDEX_METHODS.contains(&name.as_str()) {
            true => quote_spanned!(span=> *&(#receiver)),
            false => quote_spanned!(span=> (#receiver).__as_plain_number()),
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

    pub(super) fn call(&mut self, expr: &mut Expr) -> Result<TokenStream> {
        let (span, support) = (generated_at(expr), support());
        let Expr::Call(ExprCall { func, args, .. }) = expr else { unreachable!() };
        let mut function = &**func;
        while let Expr::Group(group) = function {
            function = &group.expr;
        }
        let Expr::Path(function) = function.clone() else {
            return refuse(func, "calling a value", "name a `#[kernel_fn]`");
        };
        let arguments = self.expressions(&mut *args)?;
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
            ([.., owner, _], _) if owner.starts_with(char::is_uppercase) || is_primitive(owner) => {
                let remedy =
                    "call it before the kernel, use the method form, or write a `#[kernel_fn]`";
                return refuse(function, "this associated function", remedy);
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

fn is_primitive(name: &str) -> bool {
    ["f32", "f64", "i32", "u32", "i64", "u64", "isize", "usize"].contains(&name)
}
