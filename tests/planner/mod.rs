//! Time queries as people write them: the plans that they get, and that their rows never change.

mod differential;
mod plans;
mod random;
mod rights;
