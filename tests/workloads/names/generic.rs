use std::ops::Add;

/// Debian 12's Rust has no `std::hint::black_box`.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn hot<T: Add<Output = T> + Copy>(step: T) -> T {
    let mut sum = step;
    for _ in 0..1_000_000 {
        sum = black_box(sum + step);
    }
    sum
}

fn main() {
    let work = |step: u64| hot(step) + 1;
    for _ in 0..150 {
        black_box(work(black_box(1)));
    }
}
