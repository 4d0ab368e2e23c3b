//! What a run's use of models cost, as recorded or at list prices.

mod names;
mod price;
mod prices;

pub use self::price::Price;
pub use self::prices::Prices;
