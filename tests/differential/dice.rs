use fastrand::Rng;

/// The choices that the generator makes all the time.
pub trait Dice {
    fn one_in(&mut self, times: u32) -> bool;
    fn pick<T: Clone>(&mut self, items: &[T]) -> T;
    /// Between `least` and `most` results of `make`, joined by commas.
    fn list(&mut self, least: usize, most: usize, make: impl FnMut(&mut Self) -> String) -> String;
}

impl Dice for Rng {
    fn one_in(&mut self, times: u32) -> bool {
        self.u32(..times) == 0
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.usize(..items.len())].clone()
    }

    fn list(&mut self, least: usize, most: usize, mut make: impl FnMut(&mut Self) -> String) -> String {
        (0..self.usize(least..=most)).map(|_| make(self)).collect::<Vec<_>>().join(", ")
    }
}
