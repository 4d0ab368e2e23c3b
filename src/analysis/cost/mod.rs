//! What a run's use of models cost, as recorded or at list prices.

mod entries;
mod misses;
mod names;
mod price;
mod prices;

pub use self::entries::{Cost, costs, of_calls};
pub use self::misses::{CacheMiss, misses};
pub use self::price::Price;
pub use self::prices::Prices;

/// To millionths of a dollar, so that the order of a sum does not show.
pub fn rounded(dollars: f64) -> f64 {
    (dollars * 1e6).round() / 1e6
}
