// Counts and sorts words in two threads.
use std::collections::HashMap;

fn work() -> usize {
    let mut total = 0;
    for _ in 0..100 {
        let mut words: Vec<String> = (0..50_000u64)
            .map(|i| (i * 7919 % 100_003).to_string())
            .collect();
        words.sort();
        let lengths: HashMap<_, _> = words.iter().map(|word| (word, word.len())).collect();
        total += lengths.len();
    }
    total
}

fn main() {
    let other = std::thread::spawn(work);
    assert_eq!(work(), other.join().unwrap());
}
