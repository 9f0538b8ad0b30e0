use halofield::prelude::*;

fn main() {
    let _ = parallel_reduce("root", 4, Sum, kernel!(|i| Complex::new(i[0] as f64, 1.0).sqrt()));
}
